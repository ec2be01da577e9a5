//! All that passes between a front end and a conversation.

use std::path::PathBuf;
use std::time::Duration;

use pando_base::{Error, Result};
use pando_ledger::{Saving, Usage};

use crate::chart::Chart;
use crate::goal::{Goal, NewGoal};
use crate::rewind::Point;

#[derive(Debug, Clone)]
pub enum Command {
    /// What the person typed: a prompt, a slash command, or `!` and a command line. A prompt that
    /// comes during a turn reaches the model after the current tool call.
    Submit(String),
    /// Something to go with the next prompt or objective.
    Attach(Attachment),
    StartGoal(NewGoal),
    /// Carries on from a goal of this conversation that has ended, as a new goal.
    ResumeGoal {
        earlier: Box<Goal>,
        message: Option<String>,
    },
    /// Has the model forget all so far, for a front end that cannot start another conversation.
    ClearContext,
    /// Ends the running turn or goal.
    Interrupt,
    Answer {
        question: u64,
        decision: Decision,
    },
    /// Takes effect at the next tool call.
    SetMode(Mode),
}

#[derive(Debug, Clone)]
pub enum Attachment {
    /// An image, by its absolute path.
    File(PathBuf),
    /// The bytes of an image file.
    Pasted(Vec<u8>),
    /// What the prompt refers to. It is never taken for a command or an objective.
    Text(String),
    /// What a skill or a Markdown command stands for. The model gets it in place of what was typed.
    Expansion(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Ask,
    AcceptEdits,
    /// Read-only.
    Plan,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Ask, Self::AcceptEdits, Self::Plan];

    /// As programs name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::AcceptEdits => "accept_edits",
            Self::Plan => "plan",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Ask => "Ask",
            Self::AcceptEdits => "Accept edits",
            Self::Plan => "Plan",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::invalid(format!("the mode must be one of {}", Self::ALL.map(Self::name).join(", "))))
    }

    pub fn next(self) -> Self {
        match self {
            Self::Ask => Self::AcceptEdits,
            Self::AcceptEdits => Self::Plan,
            Self::Plan => Self::Ask,
        }
    }
}

/// A tool call that waits for `Command::Answer`.
#[derive(Debug, Clone, Default)]
pub struct Question {
    pub id: u64,
    /// `None` for a sub-agent's call, of which the front end has not heard.
    pub call_id: Option<String>,
    pub tool: String,
    /// The whole command line, or the path.
    pub title: String,
    /// What an edit would change, as a patch.
    pub diff: Option<String>,
    pub change: Option<Change>,
    /// What `Decision::Conversation` and `Decision::Always` would allow from now on.
    pub rule: String,
}

/// A file's whole text on both sides of an edit, for front ends that compare them by themselves.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: PathBuf,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    Once,
    Conversation,
    /// In this project.
    Always,
    Refuse {
        reason: Option<String>,
    },
}

impl Decision {
    /// What a person can answer, each with its name for programs and its label.
    pub const CHOICES: [(&str, &str, Self); 4] = [
        ("once", "Yes, once", Self::Once),
        ("conversation", "For this conversation", Self::Conversation),
        ("always", "Always in this project", Self::Always),
        ("refuse", "No", Self::Refuse { reason: None }),
    ];

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::CHOICES.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let names = || Self::CHOICES.map(|(name, ..)| name).join(", ");
        found
            .map(|(.., decision)| decision)
            .ok_or_else(|| Error::invalid(format!("the decision must be one of {}", names())))
    }
}

/// A place in the stream of events, for a front end that must know when something has been dealt with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark(pub u64);

/// A resumed conversation that is attended starts with the events of its past.
#[derive(Debug, Clone)]
pub enum Event {
    /// Work has begun, and will end with `Finished`. Commands that are answered at once have neither.
    Started,
    /// The person's words have entered the conversation.
    Prompted(String),
    /// What has been submitted and waits for the work before it to end, in place of any earlier list.
    Queued(Vec<String>),
    /// The person has given the conversation this name.
    Named(String),
    Text(String),
    Reasoning(String),
    /// A reply is whole. Its text stands for all that was streamed since the last one.
    Replied {
        text: String,
        usage: Usage,
    },
    /// The text streamed since the last `Replied` is void.
    Retrying {
        reason: String,
        wait: Duration,
    },
    ToolStarted {
        call_id: String,
        tool: String,
        title: String,
    },
    /// Sub-agents can ask several at once.
    Permission(Question),
    /// The question with this id has its answer, or needs none any more.
    Answered(u64),
    /// The latest lines of the command that is running, in place of any before.
    ToolOutput(String),
    ToolFinished(Finished),
    Saved(Saving),
    Totals(Totals),
    /// The goal's record has changed, or was asked for.
    Goal(Box<Goal>),
    /// The answer to a slash command, or news of the conversation.
    Info(String),
    /// The answer to `/diff`, as a patch.
    Diff(String),
    /// The answer to `/context` or `/cost`.
    Chart(Chart),
    /// The answer to a bare `/rewind`, oldest first.
    Points(Vec<Point>),
    /// The conversation is on another line. `past` takes the place of all that has been shown.
    Rewound {
        past: Vec<Event>,
        /// The message that was taken back, for the person to edit.
        draft: Option<String>,
    },
    /// The person asked for something that only a front end can show or do.
    Open(Screen),
    Warning(String),
    Finished(Outcome),
    /// With how the work before the mark ended.
    Reached(Mark, Outcome),
}

/// `Event::Retrying` in words.
pub fn retry_notice(reason: &str, wait: Duration) -> String {
    match wait.is_zero() {
        true => format!("{reason}; trying again"),
        false => format!("{reason}; trying again in {:.1} s", wait.as_secs_f64()),
    }
}

#[derive(Debug, Clone, Default)]
pub struct Finished {
    pub call_id: String,
    /// What the model gets.
    pub text: String,
    pub failed: bool,
    /// The original is in the recall store under this id.
    pub recall_id: Option<String>,
    /// How `text` was shortened.
    pub saving: Option<Saving>,
    /// What an edit changed, as a patch.
    pub diff: Option<String>,
    /// Not in the events of a resumed conversation's past.
    pub change: Option<Change>,
}

/// What a status bar shows. Use and savings are those of the whole conversation.
#[derive(Debug, Clone, Default)]
pub struct Totals {
    pub model: String,
    /// The reasoning effort, if the person has chosen one for this conversation.
    pub effort: Option<String>,
    pub context_tokens: usize,
    pub context_window: usize,
    pub used: Usage,
    /// Tokens cut, each counted once.
    pub saved: i64,
    /// Of the cost without Pando, as `pando gain` gives it.
    pub percent_saved: f64,
    /// In USD; `None` if the model's prices are unknown.
    pub cost: Option<f64>,
}

/// Each with the words that followed its command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Screen {
    Models(String),
    Sessions(String),
    New,
    Settings,
    Gain,
    Help,
    Quit,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    /// With the closing reply.
    Done(String),
    Goal(Box<Goal>),
    Interrupted,
    Failed(String),
    /// The model or its provider would not do it.
    Refused(String),
    /// The replies kept reaching the limit of output tokens.
    CutOff(String),
}

impl Outcome {
    /// The message, if the work ended in an error.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Failed(error) | Self::Refused(error) | Self::CutOff(error) => Some(error),
            Self::Done(_) | Self::Goal(_) | Self::Interrupted => None,
        }
    }
}
