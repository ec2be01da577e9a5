//! One conversation: its unanswered prompts, and the task that relays its events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::Result;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    ContentBlock, LoadSessionResponse, PromptResponse, SessionId, SessionMode, SessionModeState, StopReason,
};
use pando_protocol::goal::{Status, StopReason as GoalStop};
use pando_protocol::slash::{self, Input};
use pando_protocol::{Command, Event, Mark, Mode, Outcome, Remote, Screen, Session};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::options::ModelChoice;
use crate::outbox::Outbox;
use crate::updates::Updates;
use crate::{Editor, failure, goal, prompt, refusal};
use pando_base::markdown::escaped;

pub(crate) struct Conversation {
    pub remote: Remote,
    pub models: ModelChoice,
    outbox: Outbox,
    waiting: Arc<Mutex<HashMap<Mark, Waiting>>>,
    relay: JoinHandle<()>,
}

struct Waiting {
    responder: Responder<PromptResponse>,
    /// The editor has cancelled it, so the answer must be `cancelled` however the work ended.
    is_cancelled: bool,
    /// It is `/goal-cancel`, for which a cancelled goal is success.
    cancels: bool,
}

impl Conversation {
    /// A request to load it is answered once its history has been replayed.
    pub(crate) fn relay(
        mut session: Session,
        cwd: PathBuf,
        models: ModelChoice,
        editor: Editor,
        mut loading: Option<Responder<LoadSessionResponse>>,
    ) -> Self {
        let (remote, outbox) = (session.remote(), Outbox { editor, id: SessionId::new(session.id()) });
        let (mut updates, replayed) =
            (Updates::new(outbox.clone(), remote.clone(), cwd, models.clone()), session.mark());
        let waiting: Arc<Mutex<HashMap<Mark, Waiting>>> = Arc::default();
        let (prompts, choice) = (waiting.clone(), models.clone());
        // An answer can fail only when the editor has gone, and then the conversation is closed.
        let relay = tokio::spawn(async move {
            while let Some(event) = session.next_event().await {
                match event {
                    Event::Reached(mark, _) if mark == replayed => {
                        let loaded = LoadSessionResponse::new().modes(modes(&session));
                        let _ = loading
                            .take()
                            .map(|load| load.respond(loaded.config_options(choice.options(session.mode()))));
                        updates.go_live();
                    }
                    Event::Reached(mark, outcome) => {
                        _ = prompts.lock().remove(&mark).map(|prompt| prompt.answer(outcome))
                    }
                    event => updates.tell(event),
                }
            }
            for (_, prompt) in prompts.lock().drain() {
                let _ =
                    prompt.answer(Outcome::Failed("the conversation stopped unexpectedly; load it again".to_owned()));
            }
        });
        Self { remote, models, outbox, waiting, relay }
    }

    pub(crate) fn prompt(&self, blocks: Vec<ContentBlock>, responder: Responder<PromptResponse>) -> Result<()> {
        let (text, attached) = match prompt::read(blocks) {
            Ok(prompt) => prompt,
            Err(error) => return responder.respond_with_error(refusal(error)),
        };
        let input = slash::parse(&text, true);
        // Only the editor can start another session, so this one forgets.
        if input == Input::Open(Screen::New) {
            let mut waiting = self.waiting.lock();
            self.remote.send(Command::ClearContext);
            waiting.insert(self.remote.mark(), Waiting { responder, is_cancelled: false, cancels: false });
            return Ok(());
        }
        let advice = match &input {
            Input::Wrong(advice) => Some(advice.clone()),
            Input::Custom { name, arguments } => {
                self.remote.check_command(name, arguments).err().map(|error| escaped(&error.to_string()))
            }
            Input::Open(_) => Some(format!("`{}` works only in Pando's TUI and web UI.", text.trim())),
            _ => None,
        };
        if let Some(advice) = advice {
            self.outbox.note(&advice);
            return responder.respond(PromptResponse::new(StopReason::EndTurn));
        }
        if matches!(input, Input::GoalStatus | Input::GoalCancel) && self.remote.goal().is_none() {
            self.outbox.send(goal::meta(None));
        }
        let prompt = Waiting { responder, is_cancelled: false, cancels: input == Input::GoalCancel };
        self.waiting.lock().insert(self.remote.submit(text, attached), prompt);
        Ok(())
    }

    pub(crate) fn cancel(&self) {
        self.waiting.lock().values_mut().for_each(|prompt| prompt.is_cancelled = true);
        self.remote.send(Command::Interrupt);
    }

    /// Waits until its work and jobs have ended.
    pub(crate) async fn close(self) {
        self.cancel();
        self.remote.end();
        // If the relay panicked, the panic is already reported and there is nothing left to wait for.
        let _ = self.relay.await;
    }
}

impl Waiting {
    fn answer(self, outcome: Outcome) -> Result<()> {
        let reason = match outcome {
            _ if self.is_cancelled => StopReason::Cancelled,
            Outcome::Failed(error) => return self.responder.respond_with_error(failure(error)),
            Outcome::Interrupted => StopReason::Cancelled,
            Outcome::Refused(_) => StopReason::Refusal,
            Outcome::CutOff(_) => StopReason::MaxTokens,
            Outcome::Goal(goal) if goal.status == Status::Cancelled && !self.cancels => StopReason::Cancelled,
            Outcome::Goal(goal) => match goal.stop_reason {
                Some(GoalStop::Refused) => StopReason::Refusal,
                Some(GoalStop::MaxTokens) => StopReason::MaxTokens,
                Some(GoalStop::MaxIterations) => StopReason::MaxTurnRequests,
                _ => StopReason::EndTurn,
            },
            Outcome::Done(_) => StopReason::EndTurn,
        };
        self.responder.respond(PromptResponse::new(reason))
    }
}

pub(crate) fn modes(session: &Session) -> SessionModeState {
    SessionModeState::new(
        session.mode().name(),
        Mode::ALL.map(|mode| SessionMode::new(mode.name(), mode.label())).into(),
    )
}
