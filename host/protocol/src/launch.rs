//! What a front end asks of the rest of Pando outside a conversation. The `pando` crate implements it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use pando_base::{Result, Secrets};
use pando_config::{Config, ServerConfig};
use pando_ledger::{Report, Saving};

use crate::goal::Goal;
use crate::paste::PasteCost;
use crate::{CommandHelp, Controls, Options, Session};

pub trait Launcher: Send + Sync {
    /// Reads the config afresh. Neither this nor the project may print anything.
    fn open(&self, overrides: &Overrides) -> Result<Arc<dyn Project>>;

    fn providers(&self) -> Vec<Provider>;
}

/// A working directory under its config as that was when it was read. Any call may wait for the disk or a plugin.
pub trait Project: Send + Sync {
    fn config(&self) -> &Config;

    fn secrets(&self) -> &Secrets;

    /// The warnings that no conversation has shown.
    fn take_warnings(&self) -> Vec<String>;

    /// Fails if a setting names something that is not there, such as a read mode.
    fn check_settings(&self) -> Result<()>;

    /// The name of the model in use, or why none can be used.
    fn model(&self) -> Result<String>;

    /// Full names to choose from. Others may work too.
    fn models(&self) -> Vec<String>;

    fn start(&self, options: Options) -> Result<Session>;

    /// Has a conversation go on with this config and model once its work so far has ended. Jobs and edits are kept.
    fn take_over(&self, conversation: &dyn Controls) -> Result<()>;

    /// The conversations here whose names, prompts and replies hold all of `words`, last used first. Headless runs come
    /// after the others.
    fn conversations(&self, words: &str) -> Result<Vec<Past>>;

    /// A conversation is stored with its first prompt, or its name.
    fn has_conversation(&self, id: &str) -> bool;

    /// Gives the name as it is stored.
    fn rename_conversation(&self, id: &str, name: &str) -> Result<String>;

    fn export_conversation(&self, id: &str, format: ExportFormat) -> Result<String>;

    /// With all that only it used. Fails if it is open, or if a worktree of it has changes left to apply.
    fn delete_conversation(&self, id: &str) -> Result<()>;

    /// What has been submitted in this folder, oldest first.
    fn input_history(&self) -> Result<Vec<String>>;

    /// Stores nothing.
    fn weigh_paste(&self, text: &str) -> PasteCost;

    /// As if a command had printed it. The original is kept for recall.
    fn shorten_paste(&self, text: &str) -> String;

    fn latest_goal(&self, conversation_id: &str) -> Option<Goal>;

    /// The ledger's totals for the last `days` days, or for all time. `only_here` leaves out other projects, and
    /// `session` all but the conversation whose id starts so.
    fn savings(&self, days: Option<u32>, only_here: bool, session: Option<String>) -> Result<Report>;

    /// The original of something that was cut, for a screen.
    fn original(&self, recall_id: &str) -> Result<String>;

    /// Shortens an output as if this command had printed it. Nothing is run, and nothing enters the ledger.
    fn try_filters(&self, command: &str, exit_code: i32, output: &str) -> FilterTrial;

    /// The skills and Markdown commands that can be typed.
    fn custom_commands(&self) -> Vec<CommandHelp>;

    /// Every mode that a read may ask for.
    fn read_modes(&self) -> Vec<String>;
}

/// What wins over the config and the command line, for one conversation.
#[derive(Clone, Default)]
pub struct Overrides {
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    /// MCP servers, in place of the config's of the same name.
    pub servers: Vec<ServerConfig>,
    pub buffers: Option<Arc<dyn Buffers>>,
}

/// The files as the editor that Pando runs in has them. Both calls wait for the editor, for a bounded time.
pub trait Buffers: Send + Sync {
    /// `None` if the editor cannot say.
    fn read(&self, path: &Path) -> Option<String>;

    /// False if the editor takes no writes.
    fn write(&self, path: &Path, text: &str) -> Result<bool>;
}

/// A stored conversation.
#[derive(Debug, Clone, Default)]
pub struct Past {
    pub id: String,
    /// Its name, or else the start of its first prompt.
    pub title: String,
    pub is_named: bool,
    /// No person has attended any of its turns.
    pub is_headless: bool,
    /// The folder that it was started in.
    pub cwd: PathBuf,
    pub started_at: Timestamp,
    pub used_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    Markdown,
    Json,
}

pub struct FilterTrial {
    /// What the model would get.
    pub text: String,
    /// What the filters saved, or why they saved nothing.
    pub saving: Result<Saving, String>,
}

/// What setting up a provider has to ask for.
#[derive(Debug, Clone, Default)]
pub struct Provider {
    pub name: String,
    pub needs_base_url: bool,
    pub needs_key: bool,
    /// What works in place of typing a key, as in "set ACME_API_KEY".
    pub instead_of_key: Option<String>,
    /// An id, without the provider's name.
    pub default_model: Option<String>,
}
