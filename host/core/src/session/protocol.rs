//! All that passes between a front end and a conversation.

use std::time::Duration;

use crate::goal::Goal;
use crate::ledger::Saving;
use crate::provider::Usage;

#[derive(Debug, Clone)]
pub enum Command {
    /// What the person typed: a prompt or a slash command.
    Submit(String),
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
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Refuse { reason: Option<String> },
}

#[derive(Debug, Clone)]
pub enum Event {
    Text(String),
    Reasoning(String),
    /// A reply is whole.
    Replied {
        text: String,
        usage: Usage,
    },
    /// The text streamed since the last `Replied` is void.
    Retrying {
        reason: String,
        wait: Duration,
    },
    /// Waits for `Command::Answer`.
    Permission {
        question: u64,
        tool: String,
        title: String,
    },
    ToolStarted {
        call_id: String,
        tool: String,
        title: String,
    },
    /// `text` is what the model gets.
    ToolFinished {
        call_id: String,
        text: String,
        failed: bool,
        recall_id: Option<String>,
    },
    Saved(Saving),
    /// The goal's record has changed, or was asked for.
    Goal(Box<Goal>),
    /// The answer to a slash command, or news of the conversation.
    Info(String),
    Warning(String),
    /// Each `Submit`, `StartGoal` and `ResumeGoal` ends with one, but for the slash commands
    /// that are answered while other work runs.
    Finished(Outcome),
}

#[derive(Debug, Clone)]
pub enum Outcome {
    /// With the closing reply.
    Done(String),
    Goal(Box<Goal>),
    Interrupted,
    Failed(String),
}
