//! `pando` on a terminal.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use pando_core::provider::Model;
use pando_core::session::{Options, Resume};
use pando_core::{Host, Notices};
use pando_tui::{Launcher, Provider};

use super::{Setup, block_on};
use crate::args::{AgentArgs, Format};
use crate::signals::StopSignals;
use crate::{terminal, wiring};

pub(super) fn run(setup: &Setup, agent: &AgentArgs, resume: Resume) -> Result<ExitCode> {
    if agent.output_format != Format::Text {
        bail!("--output-format needs --prompt or --goal");
    }
    if !agent.images.is_empty() {
        bail!("--image needs --prompt or --goal; in the TUI, write @FILE in a prompt");
    }
    if setup.places.variable("TERM") == Some("dumb") {
        bail!("this terminal cannot show the TUI, as TERM is dumb; use `pando -p \"…\"` or `pando --goal \"…\"`");
    }
    block_on(async {
        let (mut signals, mut code) = (StopSignals::catch()?, ExitCode::SUCCESS);
        let stop = async {
            signals.next().await;
            code = ExitCode::from(130);
        };
        let options = Options { resume, yolo: agent.yolo, attended: true };
        if let Some(id) = pando_tui::run(&Wired { setup, agent }, options, stop).await? {
            terminal::note(&format!("To carry on: pando --resume {id}"));
        }
        Ok(code)
    })
}

struct Wired<'a> {
    setup: &'a Setup,
    agent: &'a AgentArgs,
}

impl Launcher for Wired<'_> {
    fn host(&self, model: Option<&str>) -> pando_core::Result<Host> {
        let agent = AgentArgs { model: model.map(str::to_owned).or(self.agent.model.clone()), ..self.agent.clone() };
        // They wait until the conversation shows them.
        let notices = Notices::default();
        let (config, listener) = (self.setup.config(&agent, &notices)?, notices.clone());
        let mut host = wiring::host_that_tells(config, notices, move |news| listener.warn(news));
        host.shows_logs = self.setup.debug;
        Ok(host)
    }

    fn connect(&self, host: &Host) -> pando_core::Result<Arc<dyn Model>> {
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
