//! What `[Lua] Capabilities` lets a script's tools do beyond computing. What they get is without secrets, as all that a
//! plugin sees is.

use std::sync::Arc;

use pando_base::{Error, Result, Secrets, encoding, files};
use pando_config::Config;
use pando_plugin::external::{Capability, Granted};
use pando_session::check_unattended;
use pando_session::tool::Access;
use pando_shell::{LazyLine, Shell, ShellParser};
use pando_workspace::Gate;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Capabilities {
    pub config: Arc<Config>,
    pub secrets: Secrets,
    pub gate: Arc<Gate>,
    pub shell: Shell,
    pub parser: Arc<dyn ShellParser>,
}

impl Capabilities {
    pub(crate) fn granted(&self, stop: &CancellationToken) -> Vec<Capability> {
        let capability = |word: &String| {
            let (this, stop, runtime) = (self.clone(), stop.clone(), Handle::current());
            let (name, function): (_, Granted) = match word.as_str() {
                "read" => ("pando_read_file", Box::new(move |path| this.read(path))),
                "env" => ("pando_getenv", Box::new(move |name| Ok(this.variable(name).into()))),
                "shell" => ("pando_shell", Box::new(move |line| runtime.block_on(this.run(line, &stop)))),
                _ => return None,
            };
            Some(Capability { name, function })
        };
        self.config.lua.capabilities.iter().filter_map(capability).collect()
    }

    fn read(&self, typed: &str) -> Result<Value> {
        let path = self.gate.resolve(typed);
        if !files::real_path(&path).starts_with(&self.config.project_root) {
            return Err(Error::denied(format!("{typed} is outside the project")));
        }
        let file = self.gate.read(&path).map_err(|reason| reason.context(format!("cannot read {typed}")))?;
        Ok(self.secrets.redact(&encoding::with_lf(&file.decoded.text)).into())
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.config.places.variable(name).map(|value| self.secrets.redact(value))
    }

    async fn run(&self, line: &str, stop: &CancellationToken) -> Result<Value> {
        let line = LazyLine::new(line, self.parser.clone());
        check_unattended(&self.config, &Access::Command(line.clone()))?;
        let ended = tokio::time::timeout(self.config.lua.timeout, self.shell.run_to_end(&line, stop)).await;
        let ended = ended.ok().transpose()?.flatten().ok_or_else(|| Error::cancelled("the command was stopped"))?;
        Ok(
            json!({ "output": self.secrets.redact(&String::from_utf8_lossy(&ended.output)), "exit_code": ended.exit_code }),
        )
    }
}
