//! A conversation in a shape that every provider takes, whichever models wrote it.

use std::borrow::Cow;
use std::collections::HashSet;

use pando_protocol::model::{Image, Message, Reply, Request, ToolCall};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::draft::{DROPS_PAST, Piece};
use super::{Dialect, Format, Options, Past};

/// The least that any provider allows.
const LONGEST_ID: usize = 40;
const MISTRAL_ID: usize = 9;

/// They alternate, and none is empty.
pub(super) enum Turn<'a> {
    User(Vec<Input<'a>>),
    Assistant(Vec<Part<'a>>),
}

pub(super) struct Input<'a> {
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
    /// `None` for what was said, rather than returned by a tool.
    pub answers: Option<Answered<'a>>,
}

pub(super) struct Answered<'a> {
    pub id: String,
    pub tool: &'a str,
    pub failed: bool,
}

/// With the fields that came with it, where it goes back to its own model.
pub(super) enum Part<'a> {
    Thought(Value),
    Text(&'a str, Map<String, Value>),
    Call(Call<'a>, Map<String, Value>),
}

pub(super) struct Call<'a> {
    pub id: String,
    pub name: &'a str,
    written: &'a ToolCall,
}

impl Call<'_> {
    pub(super) fn arguments(&self) -> Map<String, Value> {
        serde_json::from_str(&self.written.arguments).unwrap_or_default()
    }

    /// Servers parse these, and one malformed call would fail every later request.
    pub(super) fn arguments_text(&self) -> &str {
        let text = &self.written.arguments;
        if serde_json::from_str::<Map<_, _>>(text).is_ok() { text } else { "{}" }
    }
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

/// `object`, with `fields` added.
pub(super) fn with(mut object: Value, fields: &Map<String, Value>) -> Value {
    fields.iter().for_each(|(name, value)| object[name] = value.clone());
    object
}

fn own<'a>(message: &Message<'a>, options: &Options) -> Option<&'a Value> {
    let Message::Assistant(reply) = message else { return None };
    reply.reasoning.iter().find(|reasoning| reasoning.issuer == options.issuer).map(|reasoning| &reasoning.data)
}

pub(crate) fn has_own_past(request: &Request, options: &Options) -> bool {
    request.messages.iter().any(|message| own(message, options).is_some())
}

pub(super) fn of<'a>(request: &Request<'a>, options: &Options, format: Format, past: Past) -> Vec<Turn<'a>> {
    let drops_past = |message: &Message| own(message, options).is_some_and(|data| data[DROPS_PAST] == true);
    let kept_from = match past {
        Past::Kept => request.messages.iter().rposition(drops_past).unwrap_or(0),
        Past::Dropped => usize::MAX,
    };
    // Open models read their own ids, such as `functions.bash:0`; the big providers refuse those.
    let takes_any_id = format == Format::Chat && !["claude", "gpt-"].iter().any(|family| options.id.contains(family));
    // Mistral's chat templates take only ids of nine letters and digits, on any server.
    let is_mistral =
        format == Format::Chat && (options.dialect == Dialect::Mistral || options.id.to_lowercase().contains("stral"));
    let (mut turns, mut used_ids) = (Vec::new(), HashSet::new());
    let mut open: Vec<(&ToolCall, String)> = Vec::new();
    for (at, message) in request.messages.iter().enumerate() {
        let input = match *message {
            Message::Assistant(reply) => {
                let id = |(nth, call): (usize, &'a ToolCall)| {
                    if is_mistral {
                        let is_fine = call.id.len() == MISTRAL_ID && call.id.chars().all(|c| c.is_ascii_alphanumeric());
                        return (call, if is_fine { call.id.clone() } else { format!("p{at:05x}{nth:03x}") });
                    }
                    let is_fine = takes_any_id || is_plain(&call.id) && used_ids.insert(call.id.as_str());
                    (call, if is_fine { call.id.clone() } else { format!("pando_{at}_{nth}") })
                };
                open = reply.calls.iter().enumerate().map(id).collect();
                // The provider would refuse it, and with it the whole request.
                let is_void = options.facts.binds_reasoning && request.outdated.binary_search(&at).is_ok();
                let layout =
                    own(message, options).filter(|_| at >= kept_from && !is_void).map(|data| &data[format.name()]);
                let parts = parts(reply, &open, layout.and_then(|it| Vec::deserialize(it).ok()).unwrap_or_default());
                match turns.last_mut() {
                    Some(Turn::Assistant(earlier)) => earlier.extend(parts),
                    _ if parts.is_empty() => {}
                    _ => turns.push(Turn::Assistant(parts)),
                }
                continue;
            }
            Message::User { text, images } if text.trim().is_empty() && images.is_empty() => continue,
            Message::User { text, images } => input(text, images, None, options),
            Message::ToolResult { call_id, text, images, failed } => {
                let call = open.iter().find(|(call, _)| call.id == call_id);
                let answers = call.map(|(call, id)| Answered { id: id.clone(), tool: tool_name(call), failed });
                input(text, images, answers, options)
            }
        };
        match turns.last_mut() {
            Some(Turn::User(earlier)) => earlier.push(input),
            _ => turns.push(Turn::User(vec![input])),
        }
    }
    turns
}

fn input<'a>(text: &'a str, images: &'a [Image], answers: Option<Answered<'a>>, options: &Options) -> Input<'a> {
    if images.is_empty() || options.sees_images() {
        return Input { text: text.into(), images, answers };
    }
    Input { text: format!("{text}\n[An image is left out, as this model takes none.]").into(), images: &[], answers }
}

fn is_plain(id: &str) -> bool {
    (1..=LONGEST_ID).contains(&id.len()) && is_word(id)
}

fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

/// A name that a model made up may be one that providers reject in later requests.
fn tool_name(call: &ToolCall) -> &str {
    if (1..=64).contains(&call.name.len()) && is_word(&call.name) { &call.name } else { "unknown" }
}

fn parts<'a>(reply: &'a Reply, calls: &[(&'a ToolCall, String)], layout: Vec<Piece>) -> Vec<Part<'a>> {
    let mut calls = calls.iter().map(|(call, id)| Call { id: id.clone(), name: tool_name(call), written: call });
    let last_text = layout.iter().rposition(|piece| matches!(piece, Piece::Text(1.., _)));
    let (mut parts, mut text) = (Vec::new(), reply.text.as_str());
    for (at, piece) in layout.into_iter().enumerate() {
        match piece {
            Piece::Thought(block) => parts.push(Part::Thought(block)),
            Piece::Call(fields) => parts.extend(calls.next().map(|call| Part::Call(call, fields))),
            Piece::Text(length, fields) => {
                // The last takes what is left, since redaction changes lengths.
                let end = if Some(at) == last_text { text.len() } else { text.floor_char_boundary(length) };
                let (own, rest) = text.split_at(end);
                parts.push(Part::Text(own, fields));
                text = rest;
            }
        }
    }
    parts.push(Part::Text(text, Map::new()));
    parts.extend(calls.map(|call| Part::Call(call, Map::new())));
    // Providers refuse blank text, and reasoning that leads to nothing, as when a reply was cut off.
    parts.retain(|part| !matches!(part, Part::Text(text, fields) if text.trim().is_empty() && fields.is_empty()));
    while matches!(parts.last(), Some(Part::Thought(_))) {
        parts.pop();
    }
    if parts.iter().all(|part| matches!(part, Part::Thought(_) | Part::Text("", _))) {
        parts.clear();
    }
    parts
}

/// The turns that end with a cache breakpoint: the last, and the one that ended the request before.
/// Anthropic looks only 20 blocks back from a breakpoint, and one step can add more than that.
pub(super) fn breakpoints(turns: &[Turn]) -> Vec<usize> {
    (0..turns.len()).rev().filter(|at| matches!(turns[*at], Turn::User(_))).take(2).collect()
}
