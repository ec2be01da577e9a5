//! The loop between the terminal, the view and the conversation.

mod actions;
mod editor;
mod keyboard;
mod opening;
mod switching;
mod terminal;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use pando_base::{Error, Result};
use pando_protocol::paste::PasteCost;
use pando_protocol::{Launcher, Options, Overrides, Project, Resume, Session};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

pub use self::opening::Opening;
use self::terminal::Terminal;
use crate::View;
use crate::screens::{Overlay, SetUp};

/// A flood of events or keys is drawn no more often than this.
const FRAME: Duration = Duration::from_millis(16);

struct App<'a> {
    launcher: &'a dyn Launcher,
    project: Arc<dyn Project>,
    /// `None` until a model is set up.
    session: Option<Session>,
    /// The model that the person has chosen since the start.
    overrides: Overrides,
    view: View,
    terminal: Terminal,
    file_listing: JoinSet<Vec<String>>,
    /// Each gives a paste's label and cost.
    weighing: JoinSet<(String, PasteCost)>,
    is_leaving: bool,
}

/// Runs until the person leaves or `stop` is ready. Gives the conversation's id if it can be resumed.
pub async fn run(
    launcher: &dyn Launcher,
    options: Options,
    opening: Opening,
    stop: impl Future<Output = ()>,
) -> Result<Option<String>> {
    let project = launcher.open(&Overrides::default())?;
    let config = project.config();
    let mut view = View::new(&config.places.cwd_from_home());
    view.is_yolo = options.yolo;
    view.has_colour = config.places.variable("NO_COLOR").is_none_or(str::is_empty);
    let session = match project.model() {
        // It has a model of its own.
        _ if options.resume != Resume::Nothing => Some(project.start(options)?),
        Ok(model) => {
            view.state.totals.model = model;
            Some(project.start(options)?)
        }
        Err(_) if config.agent.model.is_none() => {
            view.overlay = Some(Overlay::SetUp(SetUp::new(launcher.providers())));
            None
        }
        Err(error) => return Err(error),
    };
    view.mode = session.as_ref().map(|session| session.mode()).unwrap_or_default();
    let (terminal, file_listing) = (Terminal::open().map_err(unusable)?, JoinSet::new());
    let mut app = App {
        launcher,
        project,
        session,
        overrides: Overrides::default(),
        view,
        terminal,
        file_listing,
        weighing: JoinSet::new(),
        is_leaving: false,
    };
    if let Err(error) = app.begin(opening).await {
        app.view.complain(error.to_string());
    }
    let ended = app.serve(stop).await;
    drop(app.terminal);
    let Some(session) = app.session else { return ended.map(|()| None) };
    let id = session.id().to_owned();
    session.close().await;
    ended.map(|()| app.project.has_conversation(&id).then_some(id))
}

impl App<'_> {
    async fn serve(&mut self, stop: impl Future<Output = ()>) -> Result<()> {
        let (mut stop, mut drawn_at) = (pin!(stop), Instant::now());
        // With no frame due, nothing wakes the process but input and events.
        let mut frame_due = Some(drawn_at);
        while !self.is_leaving && (self.session.is_some() || self.view.overlay.is_some()) {
            let event = async {
                match &mut self.session {
                    Some(session) => session.next_event().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = sleep_until(frame_due.unwrap_or(drawn_at)), if frame_due.is_some() => {
                    self.terminal.draw(&mut self.view).map_err(unusable)?;
                    drawn_at = Instant::now();
                    frame_due = self.view.next_tick().map(|tick| drawn_at + tick);
                    continue;
                }
                input = self.terminal.next_input() => match input {
                    Some(input) => self.view.input(input),
                    None => break,
                },
                Some(files) = self.file_listing.join_next() => self.view.composer.set_files(files.unwrap_or_default()),
                Some(Ok((label, cost))) = self.weighing.join_next() => self.view.composer.set_paste_cost(&label, cost),
                event = event => self.view.apply(event.ok_or_else(|| self.crash())?),
            }
            for action in std::mem::take(&mut self.view.actions) {
                if let Err(error) = self.perform(action).await {
                    self.view.complain(error.to_string());
                }
            }
            for (label, text) in self.view.composer.take_unweighed_pastes() {
                let project = self.project.clone();
                self.weighing.spawn_blocking(move || (label, project.weigh_paste(&text)));
            }
            frame_due = Some(drawn_at + FRAME);
        }
        Ok(())
    }

    fn crash(&self) -> Error {
        let cause = self.terminal.panic().map(|panic| format!(" ({panic})")).unwrap_or_default();
        Error::system(format!("the conversation stopped unexpectedly{cause}; `pando --continue` resumes it"))
    }
}

fn unusable(cause: std::io::Error) -> Error {
    Error::system(format!("cannot use the terminal: {cause}"))
}
