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
    /// It tells the model that plan mode is now on, or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_mode: Option<bool>,
}

impl UserMessage {
    /// What the person typed to send it.
    pub(crate) fn as_typed(&self) -> String {
        self.objective.as_deref().map_or_else(|| self.text.clone(), pando_protocol::slash::goal_command)
    }
}

/// The fixed start of every request, stored so that a resumed conversation sends the same bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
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
}
