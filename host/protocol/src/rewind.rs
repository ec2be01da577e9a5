//! Going back to an earlier message: what the person can choose, and how that is typed.

use pando_base::text;

const MOST_NAMED_FILES: usize = 3;

/// What goes back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Extent {
    #[default]
    Both,
    Conversation,
    Files,
}

impl Extent {
    pub const ALL: [Self; 3] = [Self::Both, Self::Conversation, Self::Files];

    /// As it is typed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Both => "both",
            Self::Conversation => "conversation",
            Self::Files => "files",
        }
    }

    pub fn has_conversation(self) -> bool {
        self != Self::Files
    }

    pub fn has_files(self) -> bool {
        self != Self::Conversation
    }
}

/// The moment just before one of the person's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Target {
    /// Counted from 1. `None` is the last message.
    pub number: Option<usize>,
    pub extent: Extent,
}

impl Target {
    /// From a number or `last`, and perhaps an extent.
    pub(crate) fn parse(words: &str) -> Option<Self> {
        let words = words.to_lowercase();
        let mut words = words.split_whitespace();
        let number = match words.next()? {
            "last" => None,
            number => Some(number.parse().ok()?),
        };
        let extent = match words.next() {
            Some(name) => Extent::ALL.into_iter().find(|extent| extent.name() == name)?,
            None => Extent::default(),
        };
        words.next().is_none().then_some(Self { number, extent })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rewind {
    /// Answered with the points to go back to.
    List,
    To(Target),
    Undo,
}

/// A message of the person's that the conversation can go back to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Point {
    pub number: usize,
    /// Its start, on one line.
    pub text: String,
    /// What the agent has changed since. `None` if the message is older than the record of that.
    pub changed_files: Option<Vec<String>>,
}

/// One way of going back to a point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    pub label: &'static str,
    pub help: String,
    /// What to submit.
    pub command: String,
}

impl Point {
    /// As in "2 files changed since".
    pub fn changes(&self) -> String {
        match &self.changed_files {
            Some(files) if files.is_empty() => "no changes".to_owned(),
            Some(files) => format!("{} changed since", text::plural(files.len(), "file")),
            None => "changes unknown".to_owned(),
        }
    }

    /// The usual one first.
    pub fn choices(&self) -> Vec<Choice> {
        let choice = |label, help: &str, command, extent: Extent| Choice {
            label,
            help: help.to_owned(),
            command: format!("{command} {} {}", self.number, extent.name()),
        };
        let fork = |extent| choice("Fork", "Keeps a copy to resume, then goes back", "/fork", extent);
        let conversation = choice("Conversation only", "The files stay as they are", "/rewind", Extent::Conversation);
        let Some(files) = self.changed_files.as_ref().filter(|files| !files.is_empty()) else {
            return vec![conversation, fork(Extent::Conversation)];
        };
        let mut restores = format!("Takes back {}", files[..files.len().min(MOST_NAMED_FILES)].join(", "));
        if files.len() > MOST_NAMED_FILES {
            restores += &format!(" and {} more", files.len() - MOST_NAMED_FILES);
        }
        vec![
            choice("Conversation and files", &restores, "/rewind", Extent::Both),
            conversation,
            choice("Files only", "The conversation stays as it is", "/rewind", Extent::Files),
            fork(Extent::Both),
        ]
    }
}

/// For a front end that has no picker.
pub fn points_as_text(points: &[Point]) -> String {
    let row = |point: &Point| format!("{:>3}  {}  ({})\n", point.number, text::brief(&point.text, 70), point.changes());
    points.iter().map(row).collect::<String>()
        + "\n/rewind N goes back to before message N. Add `conversation` or `files` to take back only that."
}
