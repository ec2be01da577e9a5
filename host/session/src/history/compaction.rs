//! What a summary replaces, and the text that the model summarises.

use pando_base::text;
use pando_protocol::model::Message;

use super::{History, size_of};

pub(crate) const INSTRUCTIONS: &str = "You summarise a coding agent's work so that it can carry on from your summary alone. \
Give: what the person asked for, with every constraint; what was done and which files changed; what was learnt, with exact \
paths, names and commands; what fails now, with its error; and the next steps. Be exact and brief.";

/// What the person is told.
pub(crate) const COMPACTED: &str = "The conversation was compacted.";

/// Stands in for a summary where the person wanted none.
pub(crate) const CLEARED: &str = "[The person cleared the earlier conversation.]";

/// The share of the window at which room is made whatever it costs.
pub(crate) const FULL: f64 = 0.8;
/// The share of the window that the newest steps keep through a compaction.
pub(crate) const KEPT: f64 = 0.2;
/// A result's gist is at its ends, and the summary need not hold the rest.
const RESULT_BYTES: usize = 1500;

/// The position from which messages stay: the newest whole steps that fit in `room` tokens.
/// `None` if that is all of them.
pub(crate) fn kept_from(history: &History, room: usize) -> Option<usize> {
    let (mut size, mut from) = (0, history.items().len());
    for (position, message) in history.messages().rev() {
        size += size_of(&message);
        if size > room {
            return Some(from);
        }
        if !matches!(message, Message::ToolResult { .. }) {
            from = position;
        }
    }
    None
}

/// New texts for the results that stay but refer to one before `kept_from`.
pub(crate) fn orphaned(history: &History, kept_from: usize) -> Vec<(usize, String)> {
    let note = "[the earlier text that this refers to is gone; recall gives what was cut]";
    let orphans = history.visible_results().filter(|seen| seen.result.refers_to.iter().any(|base| *base < kept_from));
    orphans.map(|seen| (seen.position, format!("{}\n{note}", seen.result.text.trim_end()))).collect()
}

/// The conversation before `end` as plain text.
pub(crate) fn whole_transcript(history: &History, end: usize) -> String {
    transcript(history, end, usize::MAX)
}

/// The same, but long calls and results lose their middle.
pub(crate) fn brief_transcript(history: &History, end: usize) -> String {
    transcript(history, end, RESULT_BYTES)
}

fn transcript(history: &History, end: usize, longest: usize) -> String {
    let earlier = history.summary().map(|summary| format!("{summary}\n\n"));
    let entries = history.messages().take_while(|(position, _)| *position < end).map(|(_, message)| match message {
        Message::User { text: words, .. } => format!("User: {words}\n\n"),
        Message::Assistant(reply) => {
            let calls = reply
                .calls
                .iter()
                .map(|call| format!("Call: {} {}\n", call.name, text::ends(&call.arguments, longest)));
            let words = (!reply.text.is_empty()).then(|| format!("Agent: {}\n", reply.text));
            words.into_iter().chain(calls).collect()
        }
        Message::ToolResult { text, .. } => format!("Result: {}\n\n", text::ends(text, longest)),
    });
    earlier.into_iter().chain(entries).collect()
}
