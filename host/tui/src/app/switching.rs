//! Changing the conversation, the model or a setting. Each reads the config afresh.

use pando_base::{Error, Result};
use pando_config::edit;
use pando_config::field::{self, Field};
use pando_protocol::{Command, Event, Options, Overrides, Project, Resume, Session, Totals};

use super::App;
use crate::screens::{Answers, Overlay};

impl App<'_> {
    pub(super) fn id(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.id())
    }

    pub(super) async fn switch_to(&mut self, resume: Resume) -> Result<()> {
        if !matches!(&resume, Resume::Id(id) if self.id() == Some(id)) {
            if self.view.is_working() {
                return Err(Error::busy("a turn is running; wait for it to end, or interrupt it with esc"));
            }
            // A new conversation goes on with the model in use, and a resumed one with its own.
            let in_use = Some(self.view.state.totals.model.clone())
                .filter(|name| self.project.model().ok().as_ref() != Some(name));
            let model = self.overrides.model.clone().or(in_use).filter(|_| resume == Resume::Nothing);
            let overrides = Overrides { model, ..self.overrides.clone() };
            let project = self.launcher.open(&overrides)?;
            let session = self.start(&*project, resume)?;
            let totals = Totals { model: self.view.state.totals.model.clone(), ..Totals::default() };
            self.view.clear();
            (self.view.mode, self.view.state.totals) = (session.mode(), totals);
            (self.project, self.overrides) = (project, overrides);
            if let Some(old) = self.session.replace(session) {
                old.close().await;
            }
        }
        self.view.overlay = None;
        Ok(())
    }

    pub(super) fn use_model(&mut self, name: String) -> Result<()> {
        self.reload(Overrides { model: Some(name), ..Overrides::default() })?;
        self.view.overlay = None;
        Ok(())
    }

    pub(super) fn save(&mut self, field: &Field, typed: &str) -> Result<()> {
        let config = self.project.config().clone();
        field.save(&config, typed.into(), || self.reload(self.overrides.clone()))?;
        if let Some(Overlay::Settings(settings)) = &mut self.view.overlay {
            settings.show(field::fields(self.project.config()));
        }
        Ok(())
    }

    pub(super) fn set_up(&mut self, Answers { provider, base_url, key, model }: Answers) -> Result<()> {
        for (name, value) in [("BaseURL", base_url), ("APIKey", key)].iter().filter(|(_, value)| !value.is_empty()) {
            edit::set_for_user(self.project.config(), &["Providers", &provider, name], value)?;
        }
        self.use_model(model.clone())?;
        let file = edit::set_for_user(self.project.config(), &["Agents", "coder", "Model"], &model)?;
        self.view.apply(Event::Info(format!("The set-up is saved in {}", file.display())));
        Ok(())
    }

    /// Continues the same conversation. On an error, nothing changes.
    fn reload(&mut self, overrides: Overrides) -> Result<()> {
        let project = self.launcher.open(&overrides)?;
        match &self.session {
            Some(session) => project.take_over(&**session)?,
            None => self.session = Some(self.start(&*project, Resume::Nothing)?),
        }
        // The conversation says so only when its turn has ended.
        if overrides.model.is_some() {
            self.view.state.totals.model = project.model()?;
        }
        (self.project, self.overrides) = (project, overrides);
        Ok(())
    }

    fn start(&self, project: &dyn Project, resume: Resume) -> Result<Session> {
        let is_new = resume == Resume::Nothing;
        let session = project.start(Options { resume, yolo: self.view.is_yolo, attended: true })?;
        if is_new {
            session.send(Command::SetMode(self.view.mode));
        }
        Ok(session)
    }
}
