//! What a front end needs from the crates that it must not know.

use std::path::PathBuf;
use std::sync::Arc;

use pando_base::Result;
use pando_config::ServerConfig;

use crate::Host;
use crate::editor::Buffers;
use crate::provider::Model;

pub trait Launcher: Send + Sync {
    /// Reads the config afresh. Neither this nor the host may print anything.
    fn host(&self, wishes: &Wishes) -> Result<Host>;

    fn connect(&self, host: &Host) -> Result<Arc<dyn Model>>;

    /// Full names to choose from. Others may work too.
    fn models(&self, host: &Host) -> Vec<String>;

    fn providers(&self) -> Vec<Provider>;

    /// All that a session starts from, or switches to.
    fn launch(&self, wishes: &Wishes) -> Result<(Arc<Host>, Arc<dyn Model>)> {
        let host = Arc::new(self.host(wishes)?);
        let model = self.connect(&host)?;
        Ok((host, model))
    }
}

/// What wins over the config and the command line, for one conversation.
#[derive(Clone, Default)]
pub struct Wishes {
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    /// MCP servers, in place of the config's of the same name.
    pub servers: Vec<ServerConfig>,
    pub buffers: Option<Arc<dyn Buffers>>,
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
