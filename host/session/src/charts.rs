//! What fills the context window, and what the conversation has cost.

use std::collections::BTreeMap;

use pando_base::{text, tokens};
use pando_ledger::{Bill, Usage};
use pando_protocol::chart::{Bar, Chart, Group};
use pando_protocol::model::{Message, Request};
use pando_shorten::Subject;

use crate::history::compaction::FULL;
use crate::history::{Epoch, History, Item, Section, SectionKind, UserMessage, size_of, size_of_request};
use crate::tool::SKILL_TOOL;

const MOST_NAMED: usize = 3;
/// With more, the totals would scroll off a small terminal.
const MOST_PARTS: usize = 5;
const LONGEST_NAME: usize = 40;

/// In the order in which they are drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    SystemPrompt,
    Instructions,
    Skills,
    Tools,
    Summary,
    Messages,
    Notes,
    Files,
    Output,
    OtherResults,
    Replies,
}

impl Content {
    fn label(self) -> &'static str {
        match self {
            Self::SystemPrompt => "System prompt",
            Self::Instructions => "Instructions",
            Self::Skills => "Skills",
            Self::Tools => "Tools",
            Self::Summary => "Summary",
            Self::Messages => "Your messages",
            Self::Notes => "Pando's notes",
            Self::Files => "Files",
            Self::Output => "Command output",
            Self::OtherResults => "Other results",
            Self::Replies => "The model's words",
        }
    }
}

/// Estimated tokens, by the name of the file, command or tool that they came from. The name may be empty.
#[derive(Default)]
struct Sizes(BTreeMap<Content, BTreeMap<String, usize>>);

impl Sizes {
    fn add(&mut self, content: Content, name: &str, tokens: usize) {
        if tokens > 0 {
            *self.0.entry(content).or_default().entry(text::brief(name, LONGEST_NAME)).or_default() += tokens;
        }
    }

    /// Gives the tokens of `text` that are in none of them.
    fn add_sections(&mut self, text: &str, sections: &[Section]) -> usize {
        for Section { kind, name, bytes } in sections {
            let content = if *kind == SectionKind::Tools { Content::Tools } else { Content::Instructions };
            self.add(content, name, tokens::estimate(*bytes));
        }
        tokens::estimate(text.len().saturating_sub(sections.iter().map(|section| section.bytes).sum()))
    }

    fn add_prefix(&mut self, epoch: &Epoch) {
        let own = self.add_sections(&epoch.system, &epoch.sections);
        self.add(Content::SystemPrompt, "", own);
        for tool in &epoch.tools {
            let alone = Request { tools: std::slice::from_ref(tool), ..Request::default() };
            match tool.name.as_str() {
                SKILL_TOOL => self.add(Content::Skills, "their list", size_of_request(&alone)),
                name => self.add(Content::Tools, name, size_of_request(&alone)),
            }
        }
    }

    fn add_message(&mut self, history: &History, position: usize, message: &Message) {
        let size = size_of(message);
        match &history.items()[position] {
            Item::User(message) if message.by_person => self.add(Content::Messages, "", size),
            Item::User(UserMessage { attached_file: Some(name), .. }) => self.add(Content::Files, name, size),
            Item::User(message) if !message.sections.is_empty() => {
                let heading = self.add_sections(&message.text, &message.sections);
                self.add(Content::Notes, "", heading);
            }
            Item::ToolResult(result) if result.is_never_masked => self.add(Content::Skills, "loaded", size),
            Item::Reply(reply) if reply.reasoning.is_empty() => self.add(Content::Replies, "", size),
            // Reasoning goes back in a form whose size only the provider's count gives.
            Item::Reply(reply) => self.add(Content::Replies, "", size.max(reply.usage.output as usize)),
            Item::ToolResult(result) => match (&result.subject, result.subject.reads()) {
                (Subject::Command { line, .. }, _) => self.add(Content::Output, line, size),
                (_, []) => self.add(Content::OtherResults, "", size),
                (_, reads) => reads.iter().for_each(|read| self.add(Content::Files, &read.path, size / reads.len())),
            },
            _ => match history.command_noted_at(position) {
                Some(line) => self.add(Content::Output, line, size),
                None => self.add(Content::Notes, "", size),
            },
        }
    }
}

/// `next_prefix` is the start of the next request, if that is not in the history yet.
pub(crate) fn context(history: &History, next_prefix: Option<&Epoch>, window: usize) -> Chart {
    let mut sizes = Sizes::default();
    if let Some(prefix) = next_prefix.or(history.epoch()) {
        sizes.add_prefix(prefix);
    }
    sizes.add(Content::Summary, "", tokens::estimate(history.summary().map_or(0, str::len)));
    history.messages().for_each(|(position, message)| sizes.add_message(history, position, &message));
    let estimated: usize = sizes.0.values().flat_map(BTreeMap::values).sum();
    let used = if next_prefix.is_some() { estimated } else { history.size() };
    let scaled = |tokens: usize| (tokens as f64 * used as f64 / estimated.max(1) as f64).round() as u64;

    let bar = |(content, by_name): (Content, BTreeMap<String, usize>)| {
        let whole = Bar::of_tokens(content.label(), scaled(by_name.values().sum()), used as u64);
        let mut named: Vec<_> = by_name.into_iter().filter(|(name, _)| !name.is_empty()).collect();
        named.sort_by_key(|(_, tokens)| std::cmp::Reverse(*tokens));
        let largest =
            named.iter().take(MOST_NAMED).map(|(name, size)| format!("{name} ({})", text::count(scaled(*size))));
        let others = (named.len() > MOST_NAMED).then(|| format!("{} more", named.len() - MOST_NAMED));
        Bar { detail: largest.chain(others).collect::<Vec<_>>().join(", "), ..whole }
    };
    let (full, free) = (used * 100 / window.max(1), window.saturating_sub(used));
    Chart {
        title: format!("Context: {} of {} tokens ({full}%)", text::count(used), text::count(window)),
        summary: vec![format!(
            "{} are free. Older messages are summarised from {}.",
            text::count(free),
            text::count((FULL * window as f64) as u64)
        )],
        groups: vec![Group { heading: None, bars: sizes.0.into_iter().map(bar).collect() }],
    }
}

pub(crate) fn cost(bill: &Bill) -> Chart {
    let title = "This conversation's cost".to_owned();
    if bill.requests == 0 {
        return Chart { title, summary: vec!["It has made no request yet.".to_owned()], groups: Vec::new() };
    }
    let Usage { fresh, cache_read, cache_write, output } = bill.tokens;
    let mut summary = bill.headline(text::count);
    let hits = 100.0 * cache_read as f64 / bill.tokens.input().max(1) as f64;
    summary.push(format!("Cache hits: {}% of the input.", hits.floor()));
    summary.extend(bill.notes());
    let kinds = [
        ("Fresh input", fresh),
        ("Read from the cache", cache_read),
        ("Written to the cache", cache_write),
        ("Output", output),
    ];
    let tokens = kinds.into_iter().filter(|(_, tokens)| *tokens > 0);
    let tokens = tokens.map(|(label, tokens)| Bar::of_tokens(label, tokens, bill.tokens.total()));
    let parts = bill.parts().into_iter().take(MOST_PARTS).map(|(part, cost, percent)| Bar {
        label: part.label(),
        amount: bill.usd(cost).map(text::dollars).unwrap_or_default(),
        share: percent / 100.0,
        detail: String::new(),
    });
    let groups = vec![
        Group { heading: Some("Tokens"), bars: tokens.collect() },
        Group { heading: Some("Where most of the cost went"), bars: parts.collect() },
    ];
    Chart { title, summary, groups }
}
