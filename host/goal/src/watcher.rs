//! Runs beside a goal: it takes the person's messages, keeps the stored record current, and notes who changes the config.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use jiff::Timestamp;
use pando_base::{Result, Secrets, text};
use pando_config::{ChangedBy, Config, Places};
use pando_protocol::goal::Goal;
use pando_session::Link;
use pando_shell::Sandbox;
use pando_workspace::journal::Tracker;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::GoalStore;
use crate::steering::Mailbox;

const INTERVAL: Duration = Duration::from_millis(100);

/// The goal as it was last stored. It is locked while it is saved, so that an older state never follows a newer.
pub(crate) type Record = Arc<Mutex<Goal>>;

pub(crate) struct Watcher {
    pub record: Record,
    pub store: GoalStore,
    pub config: Arc<Config>,
    pub link: Arc<Link>,
    pub tracker: Arc<Tracker>,
    /// Brings the record's tokens and cost up to date.
    pub count_usage: Arc<dyn Fn(&mut Goal) + Send + Sync>,
    pub sandbox: Sandbox,
    pub secrets: Secrets,
    pub cancel: CancellationToken,
}

pub(crate) struct Watching(mpsc::Sender<()>, JoinHandle<()>);

impl Watching {
    /// Waits for its last look. Blocks.
    pub(crate) fn end(self) {
        drop(self.0);
        // If it panicked, that has been reported.
        let _ = self.1.join();
    }
}

impl Watcher {
    pub(crate) fn start(self) -> Result<Watching> {
        let (end, ended) = mpsc::channel();
        let mailbox = Mailbox::of(&self.config.data_folder, &self.record.lock().lineage);
        let (mut stamps, mut activity) = (self.config_stamps(), self.tracker.activity());
        let watch = move || {
            let mut is_last = false;
            while !is_last {
                is_last = ended.recv_timeout(INTERVAL) != Err(mpsc::RecvTimeoutError::Timeout);
                mailbox.take_messages(|message| self.link.join_turn(message));
                if mailbox.take_cancel() {
                    self.cancel.cancel();
                }
                // The activity is read on both sides of the files, so that no write of the agent's falls outside it.
                let earlier = std::mem::replace(&mut activity, self.tracker.activity());
                let now = self.config_stamps();
                let was_idle = earlier.is_some() && earlier == self.tracker.activity();
                let changed: Vec<_> = stamps.symmetric_difference(&now).map(|(file, _)| file.clone()).collect();
                stamps = now;
                self.update_record(&changed, was_idle);
            }
        };
        Ok(Watching(end, std::thread::Builder::new().name("goal watcher".into()).spawn(watch)?))
    }

    fn config_stamps(&self) -> BTreeSet<(PathBuf, Option<[i64; 3]>)> {
        let places = Places { cwd: self.record.lock().cwd.clone(), ..self.config.places.clone() };
        let with_stamp = |file: PathBuf| {
            let stamp = file.metadata().ok().map(|stat| [stat.size() as i64, stat.ctime(), stat.ctime_nsec()]);
            (file, stamp)
        };
        places
            .config_files()
            .into_iter()
            .chain(pando_config::other_agents_files(&places))
            .chain(self.config.extra_file.clone())
            .map(with_stamp)
            .collect()
    }

    /// `changed` are config files. `was_idle` if the agent wrote nothing while they changed.
    fn update_record(&self, changed: &[PathBuf], was_idle: bool) {
        let goal = &mut *self.record.lock();
        let shown = (goal.used.total(), goal.activity.take());
        (self.count_usage)(goal);
        goal.activity = self.link.activity().map(|words| text::brief(&self.secrets.redact(&words), 200));
        if let Some(settings) = goal.settings.as_mut().filter(|_| !changed.is_empty()) {
            let by_agent: Vec<_> = changed.iter().filter(|file| !was_idle && self.sandbox.allows(file)).collect();
            if settings.extra_file.as_ref().is_some_and(|file| by_agent.contains(&file)) {
                settings.drop_extra_file();
            }
            let now = self.config.read_again(&goal.cwd, settings.extra_file.as_deref());
            settings.follow(&now, if by_agent.is_empty() { ChangedBy::Person } else { ChangedBy::Agent });
        }
        if !changed.is_empty() || shown != (goal.used.total(), goal.activity.clone()) {
            goal.updated_at = Timestamp::now();
            // The runner warns of a record that cannot be stored.
            let _ = self.store.save(goal);
        }
    }
}
