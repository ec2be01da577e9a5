//! All that passes between a front end and a conversation.

use std::path::PathBuf;
use std::time::Duration;

use crate::goal::Goal;
use crate::ledger::Saving;
use crate::provider::Usage;

#[derive(Debug, Clone)]
pub enum Command {
    /// What the person typed: a prompt, a slash command, or `!` and a command line. A prompt that
    /// comes during a turn reaches the model after the current tool call.
    Submit(String),
    /// An image file, by its absolute path, to go with the next prompt or objective.
    Attach(PathBuf),
    StartGoal {
        objective: String,
        verify: Option<String>,
    },
    /// Carries on from a goal of this conversation that has ended, as a new goal.
    ResumeGoal(Box<Goal>),
    /// Ends the running turn or goal.
    Interrupt,
    Answer {
        question: u64,
        decision: Decision,
    },
    /// Takes effect at the next tool call.
    SetMode(Mode),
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
    pub fn next(self) -> Self {
        match self {
            Self::Ask => Self::AcceptEdits,
            Self::AcceptEdits => Self::Plan,
            Self::Plan => Self::Ask,
        }
    }
}

/// A tool call that waits for `Command::Answer`.
#[derive(Debug, Clone)]
pub struct Question {
    pub id: u64,
    pub tool: String,
    /// The whole command line, or the path.
    pub title: String,
    /// What an edit would change.
    pub diff: Option<String>,
    /// What `Decision::Conversation` and `Decision::Always` would allow from now on.
    pub rule: String,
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

/// A resumed conversation that is attended starts with the events of its past.
#[derive(Debug, Clone)]
pub enum Event {
    /// Work has begun, and will end with `Finished`. Commands that are answered at once have neither.
    Started,
    /// The person's words have entered the conversation.
    Prompted(String),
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
    /// About the call that started last. It is void once that call has finished.
    Permission(Question),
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
    /// The person asked for something that only a front end can show or do.
    Open(Screen),
    Warning(String),
    Finished(Outcome),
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
    /// What an edit changed.
    pub diff: Option<String>,
}

/// What a status bar shows. Use and savings count from when this process took the conversation up.
#[derive(Debug, Clone, Default)]
pub struct Totals {
    pub model: String,
    pub context_tokens: usize,
    pub context_window: usize,
    pub used: Usage,
    pub saved: i64,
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
}
