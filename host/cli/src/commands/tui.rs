//! `pando` on a terminal.

use std::process::ExitCode;

use anyhow::{Result, bail};
use pando_protocol::{Options, Resume};
use pando_tui::Opening;

use super::{Setup, block_on};
use crate::commands::args::{AgentArgs, Format};
use crate::setup::FrontEndLauncher;
use crate::signals::StopSignals;
use crate::terminal;

pub(super) fn run(setup: &Setup, agent: &AgentArgs, resume: Resume, opening: Opening) -> Result<ExitCode> {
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
        let options = Options { resume, yolo: agent.session.yolo, attended: true };
        if let Some(id) = pando_tui::run(
            &FrontEndLauncher { setup: setup.clone(), session: agent.session.clone() },
            options,
            opening,
            stop,
        )
        .await?
        {
            terminal::note(&format!("To resume: pando --resume {id}"));
        }
        Ok(code)
    })
}
