//! What the TUI needs from the crates that it must not know.

use std::sync::Arc;

use pando_core::provider::Model;
use pando_core::{Host, Result};

pub trait Launcher {
    /// Reads the config afresh. `model` wins over it. Neither this nor the host may print anything.
    fn host(&self, model: Option<&str>) -> Result<Host>;

    fn connect(&self, host: &Host) -> Result<Arc<dyn Model>>;

    /// Full names to choose from. Others may work too.
    fn models(&self, host: &Host) -> Vec<String>;

    fn providers(&self) -> Vec<Provider>;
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
