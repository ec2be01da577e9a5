//! The records of a conversation's log, as they are stored. Fields may be added with a default;
//! anything else needs a migration.

use pando_ledger::Saving;
use pando_protocol::model::{Image, Reply, ToolSpec};
use pando_shorten::Subject;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Item {
    Epoch(Epoch),
    User(UserMessage),
    Reply(Reply),
    ToolResult(ToolResult),
    /// From here on, requests hold these stubs in place of the results at these positions.
    Mask {
        stubs: Vec<(usize, String)>,
    },
    /// From here on, requests hold this summary in place of all that came before `kept_from`.
    Compaction {
        summary: String,
        kept_from: usize,
    },
    Shown(Shown),
}

/// What the person saw, and no request holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Shown {
    Reasoning {
        text: String,
    },
    UnfinishedReply {
        text: String,
    },
    /// One that the person ran. The next item tells the model of it.
    Command {
        line: String,
        result: Box<ToolResult>,
    },
    Info {
        text: String,
    },
    Interrupted,
    Error {
        text: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UserMessage {
    pub text: String,
    /// False for what the host says in the person's place.
    pub by_person: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// What the person asked for, where `text` wraps that in instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
    /// The skill, Markdown command or `/goal`, with its arguments, that `text` stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// It tells the model that plan mode is now on, or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_mode: Option<bool>,
    /// It holds this file, which the person named with `@`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attached_file: Option<String>,
    /// Where the journal of changes stood when the person sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub journal_position: Option<i64>,
    /// It started or steered work that went on by itself. A rewind does not stop in the middle of that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_during_autonomy: bool,
    /// The instructions that it holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<Section>,
}

impl UserMessage {
    /// What the person typed to send it, without a goal's options.
    pub(crate) fn as_typed(&self) -> String {
        let goal = self.objective.as_deref().map(pando_protocol::slash::goal_command);
        goal.unwrap_or_else(|| self.command.as_ref().unwrap_or(&self.text).clone())
    }
}

/// The fixed start of every request, stored so that a resumed conversation sends the same bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The parts of `system` that are not Pando's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<Section>,
}

/// A part of a text that `/context` shows apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Section {
    pub kind: SectionKind,
    /// Of its file, if it has one.
    pub name: String,
    pub bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SectionKind {
    Instructions,
    Tools,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolResult {
    pub call_id: String,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub failed: bool,
    pub subject: Subject,
    /// The positions of the earlier items that it has references to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refers_to: Vec<usize>,
    /// Where the original is, if `text` is not all of it.
    pub recall_id: Option<String>,
    /// This and the patch of an edit are for people, and are never sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving: Option<Box<Saving>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_never_masked: bool,
}

impl ToolResult {
    /// For a call that was running when Pando was killed.
    pub(crate) fn of_killed(call_id: String) -> Self {
        let text = "Error: Pando stopped before this call had a result. It may or may not have run.".to_owned();
        Self { call_id, text, failed: true, ..Self::default() }
    }
}
