//! What a conversation shares with all its sub-agents.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Instant;

use pando_config::rules::Rule;
use pando_ledger::Bill;
use parking_lot::Mutex;

use crate::Limits;

#[derive(Default)]
pub(crate) struct SharedAgentState {
    /// Held while any of them edits or runs a command.
    pub workspace: tokio::sync::Mutex<()>,
    /// The id of the person's own conversation.
    pub session_id: OnceLock<String>,
    /// At the prices of the model that each request went to.
    pub bill: Mutex<Bill>,
    /// What the person has allowed beyond the config.
    pub approved: Mutex<Vec<Rule>>,
    /// The reasoning effort that the person has chosen, in place of the config's.
    pub effort: Mutex<Option<String>>,
    pub autonomy: Mutex<Option<Autonomy>>,
    /// An address that has never answered is more likely wrong than down.
    pub provider_has_answered: AtomicBool,
    pub sub_agents_spawned: AtomicU32,
    pub sub_agents_running: AtomicU32,
}

/// The policy for work that goes on without a person's prompts. `DangerousPatterns` apply to it, and a call that needs
/// an approval which nobody can give ends the turn.
#[derive(Debug, Clone)]
pub struct Autonomy {
    /// Calls run without asking.
    pub auto_approve: bool,
    /// An outage of the provider is waited out until then.
    pub deadline: Instant,
    /// Sub-agents keep to these too.
    pub limits: Limits,
}
