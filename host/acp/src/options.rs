//! The options that an editor shows for a conversation: its model and its mode.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption};
use pando_base::Result;
use pando_protocol::{Controls, Launcher, Mode, Overrides};
use parking_lot::Mutex;

pub(crate) const MODEL: &str = "model";
pub(crate) const MODE: &str = "mode";

#[derive(Clone)]
pub(crate) struct ModelChoice {
    /// What the conversation was opened with.
    overrides: Overrides,
    listed: Arc<[String]>,
    current: Arc<Mutex<String>>,
}

impl ModelChoice {
    pub(crate) fn new(overrides: Overrides, listed: Vec<String>, current: String) -> Self {
        Self { overrides, listed: listed.into(), current: Arc::new(current.into()) }
    }

    /// Any name works, listed or not. On an error, nothing changes.
    pub(crate) fn choose(&self, name: String, launcher: &dyn Launcher, conversation: &dyn Controls) -> Result<()> {
        let project = launcher.open(&Overrides { model: Some(name), ..self.overrides.clone() })?;
        project.take_over(conversation)?;
        self.follow(&project.model()?);
        Ok(())
    }

    /// Notes the model that the conversation uses. True if that is news.
    pub(crate) fn follow(&self, name: &str) -> bool {
        std::mem::replace(&mut *self.current.lock(), name.to_owned()) != name
    }

    /// An editor that shows these leaves out the older list of modes, so the mode is among them.
    pub(crate) fn options(&self, mode: Mode) -> Vec<SessionConfigOption> {
        let current = self.current.lock().clone();
        let names = (!self.listed.contains(&current)).then_some(&current).into_iter().chain(&*self.listed);
        let models: Vec<_> = names.map(|name| SessionConfigSelectOption::new(name.clone(), name)).collect();
        let modes = Vec::from(Mode::ALL.map(|mode| SessionConfigSelectOption::new(mode.name(), mode.label())));
        vec![
            SessionConfigOption::select(MODEL, "Model", current, models).category(SessionConfigOptionCategory::Model),
            SessionConfigOption::select(MODE, "Mode", mode.name(), modes).category(SessionConfigOptionCategory::Mode),
        ]
    }
}
