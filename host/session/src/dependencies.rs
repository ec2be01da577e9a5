//! What a conversation is built from.

use std::sync::Arc;

use pando_base::{Notices, Secrets};
use pando_config::Config;
use pando_ledger::Ledger;
use pando_protocol::Options;
use pando_protocol::model::Model;
use pando_shell::{Shell, ShellParser};
use pando_shorten::Pipeline;
use pando_workspace::Gate;
use pando_workspace::journal::{Journal, Tracker};

use crate::shared::SharedAgentState;
use crate::tool::Tools;
use crate::{ConversationStore, Link};

/// Each part of a conversation keeps only what it uses.
#[derive(Clone)]
pub struct Dependencies {
    pub config: Arc<Config>,
    pub notices: Notices,
    pub secrets: Secrets,
    pub store: ConversationStore,
    pub ledger: Ledger,
    pub gate: Arc<Gate>,
    pub journal: Journal,
    pub pipeline: Arc<Pipeline>,
    pub tools: Arc<dyn Tools>,
    /// Hooks run in it, confined as the model's commands are.
    pub shell: Shell,
    pub parser: Arc<dyn ShellParser>,
    pub model: Arc<dyn Model>,
    /// What a model is told of the project with its first prompt. Blocks.
    pub overview: Arc<dyn Fn() -> Option<String> + Send + Sync>,
}

/// Where a conversation stands among the person's and its sub-agents. A new sub-agent inherits it.
#[derive(Clone)]
pub(crate) struct Position {
    /// 0 for the person's own conversation.
    pub depth: u32,
    pub from: Dependencies,
    pub options: Options,
    pub link: Arc<Link>,
    pub shared: Arc<SharedAgentState>,
    /// Writes `from.journal`.
    pub tracker: Arc<Tracker>,
}
