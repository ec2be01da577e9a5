//! From the command line to a host: at once for a command, or whenever a front end asks.

use std::sync::Arc;

use pando_base::{Notices, Result};
use pando_config::{Config, Places};
use pando_core::Host;
use pando_core::editor::Editor;
use pando_core::provider::Model;
use pando_core::session::{Launcher, Provider, Wishes};

use crate::args::SessionArgs;
use crate::{terminal, wiring};

/// The flags that every command takes.
#[derive(Clone)]
pub(crate) struct Setup {
    pub places: Places,
    pub trust: bool,
    pub debug: bool,
}

impl Setup {
    pub(crate) fn host(&self) -> Result<Host> {
        self.host_for(&SessionArgs::default())
    }

    /// Its warnings go to stderr.
    pub(crate) fn host_for(&self, session: &SessionArgs) -> Result<Host> {
        let notices = Notices::default();
        notices.listen(terminal::warn);
        let mut host = wiring::host(self.config(session, &notices)?, notices);
        host.shows_logs = self.debug;
        Ok(host)
    }

    pub(crate) fn config(&self, session: &SessionArgs, notices: &Notices) -> Result<Config> {
        let mut config = Config::load(self.places.clone(), self.trust, notices)?;
        config.agent.model = session.model.clone().or(config.agent.model);
        config.permissions.allow.extend(session.allow.iter().cloned());
        config.sandbox.enabled |= session.sandbox;
        Ok(config)
    }
}

pub(crate) struct Wired {
    pub setup: Setup,
    pub session: SessionArgs,
}

impl Launcher for Wired {
    fn host(&self, wishes: &Wishes) -> Result<Host> {
        let mut setup = self.setup.clone();
        if let Some(cwd) = &wishes.cwd {
            setup.places = Places::of_process(Some(cwd))?;
        }
        // They wait until the conversation shows them.
        let notices = Notices::default();
        let (mut config, listener) = (setup.config(&self.session, &notices)?, notices.clone());
        config.agent.model = wishes.model.clone().or(config.agent.model);
        config.servers.retain(|own| wishes.servers.iter().all(|wished| wished.name != own.name));
        config.servers.extend(wishes.servers.iter().cloned());
        let mut host = wiring::host_that_tells(config, notices, move |news| listener.warn(news));
        (host.shows_logs, host.editor) = (setup.debug, wishes.buffers.clone().map(Editor::new));
        Ok(host)
    }

    fn connect(&self, host: &Host) -> Result<Arc<dyn Model>> {
        pando_providers::connect(&host.config)
    }

    fn models(&self, host: &Host) -> Vec<String> {
        pando_providers::known_models(&host.config)
    }

    fn providers(&self) -> Vec<Provider> {
        let describe = |kind: pando_providers::ProviderType| Provider {
            name: kind.name.to_owned(),
            needs_base_url: kind.needs_base_url,
            needs_key: kind.needs_key,
            instead_of_key: match kind.name {
                "copilot" => Some("run `pando auth login copilot`".to_owned()),
                _ => kind.key_variable.map(|variable| format!("set {variable}")),
            },
            default_model: kind.default_model.map(str::to_owned),
        };
        pando_providers::provider_types().into_iter().map(describe).collect()
    }
}
