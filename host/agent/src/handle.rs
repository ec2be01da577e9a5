//! The front end's side of an agent. It answers what must not wait for running work, and queues the rest.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pando_base::{Error, Result};
use pando_config::Config;
use pando_protocol::chart::Chart;
use pando_protocol::goal::{Goal, Status};
use pando_protocol::slash::{self, Input};
use pando_protocol::{Attachment, Command, CommandHelp, Controls, Event, Mark, Mode, Options, Outcome, Screen};
use pando_session::{Conversation, InputRecorder, Link};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Setup;
use crate::backlog::Backlog;
use crate::lookups::Lookups;
use crate::quick::QuickCommands;

/// What the agent's thread does, one after the other.
pub(crate) enum Work {
    Do(Command, CancellationToken),
    Reach(Mark),
    Switch(Box<Setup>),
    /// Store the mode, which has changed.
    Remember,
    End,
}

/// Sends events to the front end, and remembers the latest goal among them.
pub(crate) struct Reporter {
    pub link: Arc<Link>,
    /// For the person's own config.
    pub lookups: Mutex<Lookups>,
    pub quick: Mutex<QuickCommands>,
    pub backlog: Backlog,
    latest_goal: Mutex<Option<Goal>>,
    /// From when a goal is asked for until it runs: what the person has told it meanwhile.
    starting_goal: Mutex<Option<Vec<String>>>,
}

impl Reporter {
    pub(crate) fn new(link: Arc<Link>, latest_goal: Option<Goal>, lookups: Lookups, quick: QuickCommands) -> Self {
        Self {
            link,
            lookups: Mutex::new(lookups),
            quick: Mutex::new(quick),
            backlog: Backlog::default(),
            latest_goal: Mutex::new(latest_goal),
            starting_goal: Mutex::default(),
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        if let Event::Goal(goal) = &event {
            let mut latest = self.latest_goal.lock();
            *latest = Some((**goal).clone());
            for message in self.starting_goal.lock().take_if(|_| goal.status == Status::Running).unwrap_or_default() {
                self.link.join_turn(&message);
            }
        }
        self.link.emit(event);
    }

    /// A command that was to start a goal is over, whether or not it did.
    pub(crate) fn end_start(&self) {
        *self.starting_goal.lock() = None;
    }

    pub(crate) fn set_latest_goal(&self, goal: Option<Goal>) {
        *self.latest_goal.lock() = goal;
    }

    pub(crate) fn latest_goal(&self) -> Option<Goal> {
        self.latest_goal.lock().clone()
    }
}

pub struct Handle {
    id: String,
    attended: bool,
    data_folder: PathBuf,
    inputs: InputRecorder,
    reporter: Arc<Reporter>,
    work: mpsc::UnboundedSender<Work>,
    /// Cancels all the work that has been sent so far.
    stop: Mutex<CancellationToken>,
    marks: AtomicU64,
    cost: Box<dyn Fn() -> Chart + Send + Sync>,
    /// The model that the config names, and the one in use. They differ if a resumed conversation has kept its own.
    models: Mutex<(Option<String>, String)>,
}

fn models_of(setup: &Setup) -> (Option<String>, String) {
    (setup.conversation.config.agent.model.clone(), setup.conversation.model.info().name)
}

impl Handle {
    pub(crate) fn new(
        conversation: &mut Conversation,
        options: &Options,
        setup: &Setup,
        reporter: Arc<Reporter>,
        work: mpsc::UnboundedSender<Work>,
    ) -> Self {
        Self {
            id: conversation.id().to_owned(),
            inputs: conversation.input_recorder(),
            attended: options.attended,
            data_folder: setup.conversation.config.data_folder.clone(),
            reporter,
            work,
            stop: Mutex::default(),
            marks: AtomicU64::new(0),
            cost: Box::new(conversation.meter().watch_cost()),
            models: Mutex::new(models_of(setup)),
        }
    }

    /// The model in use, if the switch to `config` is for some other setting.
    pub fn model_to_keep(&self, config: &Config) -> Option<String> {
        let (configured, in_use) = self.models.lock().clone();
        (!config.is_model_chosen && config.agent.model == configured).then_some(in_use)
    }

    /// Goes on with another config or model once the work so far has ended. Jobs and edits are kept.
    pub fn switch(&self, setup: Setup) -> Result<()> {
        if setup.conversation.config.data_folder != self.data_folder {
            return Err(Error::invalid("the config names another data folder now; start pando again"));
        }
        *self.models.lock() = models_of(&setup);
        self.queue(Work::Switch(Box::new(setup)));
        Ok(())
    }

    /// True if the text is answered here and in full, which then reaches `mark`.
    fn answer_or_queue(&self, text: String, attached: Vec<Attachment>, mark: Option<Mark>) -> bool {
        // After a restart, the last thing typed is more use than the command that left.
        if self.attended && slash::parse(&text, true) != Input::Open(Screen::Quit) {
            self.inputs.record(self.reporter.quick.lock().redact(&text));
        }
        // Held until the answer is sent, or a goal that ends meanwhile would be reported last as running.
        let latest = self.reporter.latest_goal.lock();
        let running = latest.as_ref().filter(|goal| goal.status == Status::Running);
        let mut starting = self.reporter.starting_goal.lock();
        let answer = match (slash::parse(&text, self.attended), running) {
            (Input::GoalCancel, None) if starting.is_some() => {
                self.send(Command::Interrupt);
                return false;
            }
            (Input::GoalSay(message), None) if let Some(messages) = &mut *starting => {
                messages.push(message.to_owned());
                Event::Info("The goal gets the message as it starts.".to_owned())
            }
            (Input::GoalCancel, Some(_)) => {
                self.send(Command::Interrupt);
                return false;
            }
            (Input::GoalStatus, Some(goal)) => Event::Goal(goal.clone().into()),
            (Input::GoalSay(message), Some(_)) => Event::Info(match self.reporter.link.join_turn(message) {
                true => "The goal gets the message before its next step.".to_owned(),
                false => "The goal is ending, so it did not get the message.".to_owned(),
            }),
            (Input::Diff, Some(goal)) => {
                let (id, goal) = (self.id.clone(), goal.clone());
                return self.look_up(mark, move |lookups| lookups.diff(&id, Some(goal)));
            }
            (Input::Quick(command), _) if self.attended => {
                let quick = self.reporter.quick.lock().clone();
                let answer =
                    move |_| quick.answer(command).map_or_else(|error| Event::Warning(error.to_string()), Event::Info);
                return self.look_up(mark, answer);
            }
            (Input::Plugins, Some(_)) => return self.look_up(mark, |lookups| lookups.plugins()),
            (Input::Open(screen @ (Screen::Gain | Screen::Help)), Some(_)) if self.attended => Event::Open(screen),
            (Input::Cost, _) if running.is_some() || self.reporter.link.is_in_turn() => Event::Chart((self.cost)()),
            (Input::Rewind(_) | Input::Fork(_), None) if self.reporter.link.is_in_turn() => {
                Event::Info("A turn is running; wait for it to end, or interrupt it.".to_owned())
            }
            (Input::Wrong(advice), Some(_)) => Event::Info(advice),
            (Input::Custom { name, arguments }, Some(_)) if let Err(error) = self.check_command(name, arguments) => {
                Event::Info(error.to_string())
            }
            (_, Some(_)) => Event::Info("A goal is running; /goal-say steers it, and /goal-cancel ends it.".to_owned()),
            (Input::Open(screen), _) if self.attended => Event::Open(screen),
            (Input::Prompt(prompt), _) if attached.is_empty() && self.reporter.link.join_turn(prompt) => return false,
            (input, _) => {
                if input.starts_a_goal() {
                    starting.get_or_insert_default();
                }
                attached.into_iter().for_each(|attachment| self.queue_command(Command::Attach(attachment)));
                self.queue_command(Command::Submit(text));
                return false;
            }
        };
        answer_with(&self.reporter.link, answer, mark);
        true
    }

    /// Answers on a thread of its own, as the front end must not wait and the agent's is busy.
    fn look_up(&self, mark: Option<Mark>, find: impl FnOnce(Lookups) -> Event + Send + 'static) -> bool {
        let (link, lookups) = (self.reporter.link.clone(), self.reporter.lookups.lock().clone());
        if let Err(cause) = std::thread::Builder::new().spawn(move || answer_with(&link, find(lookups), mark)) {
            answer_with(&self.reporter.link, Event::Warning(format!("cannot look that up: {cause}")), mark);
        }
        true
    }

    fn queue_command(&self, command: Command) {
        let stop = self.stop.lock().clone();
        self.reporter.backlog.add(&command, &self.reporter.link);
        self.queue(Work::Do(command, stop));
    }

    fn queue(&self, work: Work) {
        // A conversation that has ended says so by the end of its events.
        let _ = self.work.send(work);
    }

    fn new_mark(&self) -> Mark {
        Mark(self.marks.fetch_add(1, Ordering::Relaxed))
    }
}

fn answer_with(link: &Link, answer: Event, mark: Option<Mark>) {
    link.emit(answer);
    if let Some(mark) = mark {
        link.emit(Event::Reached(mark, Outcome::Done(String::new())));
    }
}

impl Controls for Handle {
    fn id(&self) -> &str {
        &self.id
    }

    fn mode(&self) -> Mode {
        self.reporter.link.mode()
    }

    fn goal(&self) -> Option<Goal> {
        self.reporter.latest_goal()
    }

    fn custom_commands(&self) -> Vec<CommandHelp> {
        let library = self.reporter.lookups.lock().library.clone();
        library.commands()
    }

    fn check_command(&self, name: &str, arguments: &str) -> Result<()> {
        let library = self.reporter.lookups.lock().library.clone();
        library.check_command(name, arguments)
    }

    fn send(&self, command: Command) {
        match command {
            Command::Interrupt => std::mem::take(&mut *self.stop.lock()).cancel(),
            Command::SetMode(mode) => {
                self.reporter.link.set_mode(mode);
                self.queue(Work::Remember);
            }
            Command::Answer { question, decision } => self.reporter.link.answer(question, decision),
            Command::Submit(text) => _ = self.answer_or_queue(text, Vec::new(), None),
            command => self.queue_command(command),
        }
    }

    fn submit(&self, text: String, attached: Vec<Attachment>) -> Mark {
        let mark = self.new_mark();
        if !self.answer_or_queue(text, attached, Some(mark)) {
            self.queue(Work::Reach(mark));
        }
        mark
    }

    fn mark(&self) -> Mark {
        let mark = self.new_mark();
        self.queue(Work::Reach(mark));
        mark
    }

    fn end(&self) {
        self.send(Command::Interrupt);
        self.queue(Work::End);
    }
}
