//! Changing the conversation, the model or a setting. Each reads the config afresh.

use std::sync::Arc;

use pando_base::{Error, Result};
use pando_config::edit::{self, Field};
use pando_core::Host;
use pando_core::provider::Model;
use pando_core::session::{Command, Event, Options, Resume, Session, Wishes};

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
            let (host, model) = self.launcher.launch(&self.wishes)?;
            let session = self.start(&host, &model, resume)?;
            self.view.clear();
            self.adopt(host, &*model);
            if let Some(old) = self.session.replace(session) {
                old.close().await;
            }
        }
        self.view.overlay = None;
        Ok(())
    }

    pub(super) fn use_model(&mut self, name: String) -> Result<()> {
        self.reload(Wishes { model: Some(name), ..Wishes::default() })?;
        self.view.overlay = None;
        Ok(())
    }

    pub(super) fn save(&mut self, field: &Field, typed: &str) -> Result<()> {
        let config = self.host.config.clone();
        field.save(&config, typed.into(), || self.reload(self.wishes.clone()))?;
        if let Some(Overlay::Settings(settings)) = &mut self.view.overlay {
            settings.show(edit::fields(&self.host.config));
        }
        Ok(())
    }

    pub(super) fn set_up(&mut self, Answers { provider, base_url, key, model }: Answers) -> Result<()> {
        for (name, value) in [("BaseURL", base_url), ("APIKey", key)].iter().filter(|(_, value)| !value.is_empty()) {
            edit::set_for_user(&self.host.config, &["Providers", &provider, name], value)?;
        }
        self.use_model(model.clone())?;
        let file = edit::set_for_user(&self.host.config, &["Agents", "coder", "Model"], &model)?;
        self.view.apply(Event::Info(format!("The set-up is saved in {}", file.display())));
        Ok(())
    }

    /// Carries on with the same conversation. After an error, it is as before.
    fn reload(&mut self, wishes: Wishes) -> Result<()> {
        let (host, model) = self.launcher.launch(&wishes)?;
        match &self.session {
            Some(session) => session.switch(host.clone(), model.clone())?,
            None => self.session = Some(self.start(&host, &model, Resume::Nothing)?),
        }
        self.wishes = wishes;
        self.adopt(host, &*model);
        Ok(())
    }

    fn start(&self, host: &Arc<Host>, model: &Arc<dyn Model>, resume: Resume) -> Result<Session> {
        let options = Options { resume, yolo: self.view.is_yolo, attended: true };
        let session = Session::start(host.clone(), model.clone(), options)?;
        session.send(Command::SetMode(self.view.mode));
        Ok(session)
    }

    fn adopt(&mut self, host: Arc<Host>, model: &dyn Model) {
        self.view.goals_approve_all = host.config.goal.auto_approve;
        (self.host, self.view.state.totals.model) = (host, model.info().name.clone());
    }
}
