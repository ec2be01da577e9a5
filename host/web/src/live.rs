//! A conversation that is open: it keeps working, and keeps its transcript, even with no client connected.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pando_base::Secrets;
use pando_protocol::slash;
use pando_protocol::transcript::Transcript;
use pando_protocol::{Event, Mark, Remote, Session};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub(crate) struct Live {
    pub remote: Remote,
    pub transcript: watch::Sender<Transcript>,
    /// Cancelled once its last event has been sent.
    pub ended: CancellationToken,
    pub setting: Mutex<Setting>,
    listeners: Mutex<Vec<mpsc::UnboundedSender<Event>>>,
    /// The marks of the goals that were submitted and have not ended.
    goals: Mutex<Vec<Mark>>,
    used_at: Mutex<Instant>,
}

/// What it was last launched with.
#[derive(Clone)]
pub(crate) struct Setting {
    /// The model that was chosen for it, if one was.
    pub model: Option<String>,
    /// How many changes of the config it has applied.
    pub config_version: u64,
    pub secrets: Secrets,
}

impl Live {
    /// Returns once the conversation's history is in the transcript.
    pub(crate) async fn start(mut session: Session, setting: Setting) -> Arc<Self> {
        let (mut transcript, replayed) = (Transcript::default(), session.mark());
        while let Some(event) = session.next_event().await.filter(|event| !reaches(event, replayed)) {
            transcript.apply(event);
        }
        let live = Arc::new(Self {
            remote: session.remote(),
            transcript: watch::Sender::new(transcript),
            ended: CancellationToken::new(),
            setting: Mutex::new(setting),
            listeners: Mutex::default(),
            goals: Mutex::default(),
            used_at: Mutex::new(Instant::now()),
        });
        tokio::spawn(live.clone().relay(session));
        live
    }

    async fn relay(self: Arc<Self>, mut session: Session) {
        while let Some(event) = session.next_event().await {
            self.goals.lock().retain(|mark| !reaches(&event, *mark));
            self.listeners.lock().retain(|listener| listener.send(event.clone()).is_ok());
            self.transcript.send_modify(|transcript| transcript.apply(event));
            self.touch();
        }
        self.listeners.lock().clear();
        self.ended.cancel();
    }

    pub(crate) fn submit(&self, text: String) -> Mark {
        self.transcript.send_modify(|transcript| transcript.typed(&text));
        let is_goal = slash::parse(&text, true).starts_a_goal();
        let mark = self.remote.submit(text, Vec::new());
        self.goals.lock().extend(is_goal.then_some(mark));
        mark
    }

    /// Whether a goal runs, or is about to.
    pub(crate) fn has_goal(&self) -> bool {
        !self.goals.lock().is_empty()
    }

    /// Every event from now on.
    pub(crate) fn listen(&self) -> mpsc::UnboundedReceiver<Event> {
        let (listener, events) = mpsc::unbounded_channel();
        self.listeners.lock().extend((!self.ended.is_cancelled()).then_some(listener));
        events
    }

    pub(crate) fn touch(&self) {
        *self.used_at.lock() = Instant::now();
    }

    /// `None` while it works or a page shows it.
    pub(crate) fn idle_for(&self) -> Option<Duration> {
        if self.transcript.receiver_count() > 0 || self.transcript.borrow().working_since.is_some() {
            self.touch();
            return None;
        }
        Some(self.used_at.lock().elapsed())
    }

    pub(crate) async fn close(&self) {
        self.remote.end();
        self.ended.cancelled().await;
    }

    /// JSON as it may leave the server.
    pub(crate) fn without_secrets(&self, json: &serde_json::Value) -> String {
        self.setting.lock().secrets.redact(&json.to_string())
    }
}

pub(crate) fn reaches(event: &Event, mark: Mark) -> bool {
    matches!(event, Event::Reached(reached, _) if *reached == mark)
}
