//! Changing the conversation, the model or a setting. Each starts a session on a freshly read config.

use std::sync::Arc;

use pando_core::config::edit::{self, Field};
use pando_core::provider::Model;
use pando_core::session::{Command, Event, Options, Resume, Session};
use pando_core::{Error, Host, Result};

use super::{App, is_stored};
use crate::screens::{Answers, Overlay};

impl App<'_> {
    pub(super) fn id(&self) -> Option<&str> {
        self.conversation.as_ref().map(|(session, _)| session.id())
    }

    pub(super) async fn switch_to(&mut self, resume: Resume) -> Result<()> {
        if !matches!(&resume, Resume::Id(id) if self.id() == Some(id)) {
            self.restart(Some(resume), self.chosen_model.clone()).await?;
        }
        self.view.overlay = None;
        Ok(())
    }

    pub(super) async fn use_model(&mut self, name: String) -> Result<()> {
        if name != self.view.totals.model {
            self.restart(None, Some(name)).await?;
        }
        self.view.overlay = None;
        Ok(())
    }

    pub(super) async fn save(&mut self, field: &Field, typed: &str) -> Result<()> {
        self.ensure_idle()?;
        field.save(&self.host.config, typed)?;
        if let Err(error) = self.restart(None, self.chosen_model.clone()).await {
            // A value that Pando cannot start with must not stay in the file.
            field.save(&self.host.config, &field.value)?;
            return Err(error);
        }
        if let Some(Overlay::Settings(settings)) = &mut self.view.overlay {
            settings.show(edit::fields(&self.host.config));
        }
        Ok(())
    }

    pub(super) async fn set_up(&mut self, Answers { provider, base_url, key, model }: Answers) -> Result<()> {
        self.ensure_idle()?;
        for (name, value) in [("BaseURL", base_url), ("APIKey", key)].iter().filter(|(_, value)| !value.is_empty()) {
            edit::set_for_user(&self.host.config, &["Providers", &provider, name], value)?;
        }
        self.restart(None, Some(model.clone())).await?;
        let file = edit::set_for_user(&self.host.config, &["Agents", "coder", "Model"], &model)?;
        self.view.overlay = None;
        self.view.apply(Event::Info(format!("The set-up is saved in {}", file.display())));
        Ok(())
    }

    fn ensure_idle(&self) -> Result<()> {
        match self.view.is_working() {
            true => Err(Error::new("a turn is running; wait for it to end, or interrupt it with esc")),
            false => Ok(()),
        }
    }

    /// Carries on with the same conversation unless `other` names one. After an error, it is as before.
    async fn restart(&mut self, other: Option<Resume>, model_name: Option<String>) -> Result<()> {
        self.ensure_idle()?;
        let host = Arc::new(self.launcher.host(model_name.as_deref())?);
        let model = self.launcher.connect(&host)?;
        let same = self.id().filter(|id| is_stored(&self.host, id)).map_or(Resume::Nothing, |id| Resume::Id(id.into()));
        // Only one session at a time can hold a conversation.
        let closed = self.conversation.take_if(|_| other.is_none());
        let Some((session, old_model)) = closed else {
            self.start(host, model, other.unwrap_or(same)).await?;
            self.chosen_model = model_name;
            return Ok(());
        };
        session.close().await;
        match self.start(host, model, same.clone()).await {
            Ok(()) => self.chosen_model = model_name,
            Err(error) => return self.start(self.host.clone(), old_model, same).await.and(Err(error)),
        }
        Ok(())
    }

    async fn start(&mut self, host: Arc<Host>, model: Arc<dyn Model>, resume: Resume) -> Result<()> {
        let options = Options { resume, yolo: self.view.is_yolo, attended: true };
        let session = Session::start(host.clone(), model.clone(), options)?;
        session.send(Command::SetMode(self.view.mode));
        self.view.clear();
        self.view.goals_approve_all = host.config.goal.auto_approve;
        (self.host, self.view.totals.model) = (host, model.info().name.clone());
        if let Some((old, _)) = self.conversation.replace((session, model)) {
            old.close().await;
        }
        Ok(())
    }
}
