//! The conversations that are open. Each is opened at its first use, and closed once it is long idle.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use pando_protocol::{Command, Launcher, Mode, Options, Overrides, Project, Resume};
use tokio::sync::Mutex;

use crate::failure::{Answer, Failure, blocking};
use crate::live::{Live, Setting};

/// Each has a thread and MCP servers of its own.
const MOST_OPEN: usize = 16;
/// An open conversation is locked against other processes.
const CLOSED_AFTER: Duration = Duration::from_secs(30 * 60);
/// Long enough for work that was just sent to have started.
const IN_USE_FOR: Duration = Duration::from_millis(100);

pub(crate) struct Conversations {
    pub launcher: Arc<dyn Launcher>,
    pub yolo: bool,
    config_version: AtomicU64,
    open: Mutex<HashMap<String, Arc<Live>>>,
    /// The model and mode of each that was closed for being idle, for when it is opened again.
    chosen: parking_lot::Mutex<HashMap<String, (Option<String>, Mode)>>,
}

impl Conversations {
    pub(crate) fn new(launcher: Arc<dyn Launcher>, yolo: bool) -> Self {
        Self { launcher, yolo, config_version: AtomicU64::new(0), open: Mutex::default(), chosen: Default::default() }
    }

    /// Does something with the project under the config as it is now.
    pub(crate) async fn with_project<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Project) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let launcher = self.launcher.clone();
        blocking(move || work(&*launcher.open(&Overrides::default())?)).await
    }

    pub(crate) async fn if_open(&self, id: &str) -> Option<Arc<Live>> {
        self.open.lock().await.get(id).filter(|live| !live.ended.is_cancelled()).cloned()
    }

    /// The conversation with this id, or a new one. `model` is for one that has to be opened.
    pub(crate) async fn get(&self, id: Option<String>, model: Option<String>) -> Answer<Arc<Live>> {
        let mut open = self.open.lock().await;
        open.retain(|_, live| !live.ended.is_cancelled());
        if let Some(live) = id.as_ref().and_then(|id| open.get(id)) {
            live.touch();
            return Ok(live.clone());
        }
        self.make_room(&mut open).await?;
        let (earlier, mode) = id.as_ref().and_then(|id| self.chosen.lock().get(id).cloned()).unzip();
        let model = model.or(earlier.flatten());
        let (launcher, yolo, config_version) =
            (self.launcher.clone(), self.yolo, self.config_version.load(Ordering::Relaxed));
        let (session, setting) = blocking(move || {
            let project = launcher.open(&Overrides { model: model.clone(), ..Overrides::default() })?;
            id.iter().try_for_each(|id| ensure_stored(&*project, id))?;
            let options = Options { resume: id.map_or(Resume::Nothing, Resume::Id), yolo, attended: true };
            let setting = Setting { model, config_version, secrets: project.secrets().clone() };
            Ok((project.start(options)?, setting))
        })
        .await?;
        let live = Live::start(session, setting).await;
        if let Some(mode) = mode {
            live.remote.send(Command::SetMode(mode));
        }
        open.insert(live.remote.id().to_owned(), live.clone());
        Ok(live)
    }

    /// Closes it first if it is open here. No page can open it again meanwhile.
    pub(crate) async fn delete(&self, id: String) -> Answer<()> {
        let mut open = self.open.lock().await;
        if open.get(&id).is_some_and(|live| live.transcript.borrow().working_since.is_some()) {
            return Err(Failure::new(StatusCode::CONFLICT, "this conversation is at work; stop it first"));
        }
        if let Some(live) = open.remove(&id) {
            live.close().await;
        }
        self.with_project(move |project| {
            ensure_stored(project, &id).and_then(|()| Ok(project.delete_conversation(&id)?))
        })
        .await
    }

    /// Each conversation applies the change before its next prompt.
    pub(crate) fn note_config_change(&self) {
        self.config_version.fetch_add(1, Ordering::Relaxed);
    }

    /// Relaunches a conversation with the current config, and with `model` if one is given.
    pub(crate) async fn bring_up_to_date(&self, live: &Arc<Live>, model: Option<String>) -> Answer<()> {
        let (before, config_version) = (live.setting.lock().clone(), self.config_version.load(Ordering::Relaxed));
        let model = model.or(before.model.clone());
        if (&model, config_version) == (&before.model, before.config_version) {
            return Ok(());
        }
        let (launcher, live) = (self.launcher.clone(), live.clone());
        blocking(move || {
            let project = launcher.open(&Overrides { model: model.clone(), ..Overrides::default() })?;
            let secrets = project.secrets().clone();
            project.take_over(&*live.remote)?;
            *live.setting.lock() = Setting { model, config_version, secrets };
            Ok(())
        })
        .await
    }

    /// Never ends.
    pub(crate) async fn close_idle_ones(&self) {
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            let mut open = self.open.lock().await;
            let idle: Vec<_> =
                open.extract_if(|_, live| live.idle_for().is_some_and(|idle| idle > CLOSED_AFTER)).collect();
            futures_util::future::join_all(idle.iter().map(|(_, live)| self.put_away(live))).await;
        }
    }

    pub(crate) async fn close_all(&self) {
        futures_util::future::join_all(self.open.lock().await.values().map(|live| live.close())).await;
    }

    async fn put_away(&self, live: &Live) {
        let chosen = (live.setting.lock().model.clone(), live.remote.mode());
        self.chosen.lock().insert(live.remote.id().to_owned(), chosen);
        live.close().await;
    }

    async fn make_room(&self, open: &mut HashMap<String, Arc<Live>>) -> Answer<()> {
        if open.len() < MOST_OPEN {
            return Ok(());
        }
        let idle =
            open.iter().filter_map(|(id, live)| Some((live.idle_for().filter(|idle| *idle > IN_USE_FOR)?, id.clone())));
        let Some(oldest) = idle.max().and_then(|(_, id)| open.remove(&id)) else {
            let advice =
                format!("{MOST_OPEN} conversations are in use, which is the limit; wait for one, or close its tab");
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, advice));
        };
        self.put_away(&oldest).await;
        Ok(())
    }
}

pub(crate) fn ensure_stored(project: &dyn Project, id: &str) -> Answer<()> {
    match project.has_conversation(id) {
        true => Ok(()),
        false => Err(Failure::missing("this folder has no such conversation")),
    }
}
