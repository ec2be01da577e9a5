//! What the agent does with each command, and with each thing that the person submits.

mod going_back;

use std::sync::Arc;

use pando_base::{ErrorKind, Result, text};
use pando_config::Config;
use pando_goal::{GoalRunner, Placed, Report};
use pando_protocol::goal::{Goal, NewGoal};
use pando_protocol::model::{EFFORTS, ModelErrorKind};
use pando_protocol::slash::{self, Input, QuickCommand};
use pando_protocol::transcript::DROPPED;
use pando_protocol::{Attachment, Command, Event, Outcome};
use pando_session::blocking::off_thread;
use pando_session::{Conversation, Dependencies, Keep, Stop};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::handle::{Reporter, Work};
use crate::lookups::Lookups;
use crate::quick::QuickCommands;
use crate::{Rebuild, Setup};

/// A formatter may have changed thousands of files, and the model need not read all their names.
const LONGEST_NOTE: usize = 2000;

pub(crate) struct Agent {
    conversation: Conversation,
    goals: GoalRunner,
    rebuild: Rebuild,
    /// The person's own config, while the conversation is under a goal's.
    own_config: Option<Arc<Config>>,
    reporter: Arc<Reporter>,
    /// What goes with the next prompt or objective.
    attached: Vec<Attachment>,
    attended: bool,
    /// No turn has followed the latest goal.
    is_goal_last: bool,
}

impl Agent {
    pub(crate) fn new(conversation: Conversation, setup: Setup, reporter: Arc<Reporter>, attended: bool) -> Self {
        connect(&setup.conversation, &reporter);
        let Setup { goals, rebuild, .. } = setup;
        Self {
            conversation,
            goals,
            rebuild,
            own_config: None,
            reporter,
            attached: Vec::new(),
            attended,
            is_goal_last: false,
        }
    }

    pub(crate) async fn serve(mut self, mut queue: mpsc::UnboundedReceiver<Work>) {
        self.reporter.quick.lock().clone().report_name();
        self.conversation.report_change_of_model();
        self.conversation.report_totals();
        let mut outcome = Outcome::Done(String::new());
        while let Some(work) = queue.recv().await {
            match work {
                Work::Do(Command::Attach(attachment), _) => self.attached.push(attachment),
                Work::Do(command, stop) => outcome = self.carry_out(command, &stop).await,
                Work::Reach(mark) => self.reporter.emit(Event::Reached(mark, outcome.clone())),
                Work::Switch(setup) => {
                    *self.reporter.lookups.lock() = Lookups::new(&setup.goals);
                    *self.reporter.quick.lock() =
                        QuickCommands::new(self.conversation.id(), &setup, self.reporter.link.clone());
                    self.own_config = None;
                    self.switch(*setup).await;
                    self.conversation.remember();
                }
                Work::Remember => self.conversation.remember(),
                Work::End => break,
            }
        }
        self.conversation.close().await;
    }

    async fn switch(&mut self, setup: Setup) {
        self.goals = setup.goals;
        self.rebuild = setup.rebuild;
        self.conversation.switch(setup.conversation.clone()).await;
        connect(&setup.conversation, &self.reporter);
        self.conversation.report_totals();
    }

    async fn switch_to(&mut self, config: Config) -> Result<()> {
        let rebuild = self.rebuild.clone();
        let setup = off_thread(move || rebuild(config)).await?;
        // Jobs would run on in the other tree, or under the other rules.
        self.conversation.end_background().await;
        self.switch(setup).await;
        Ok(())
    }

    /// Leaves a goal's config only when there is more to do, as a switch starts the MCP servers again.
    async fn return_to_own_config(&mut self) -> Result<()> {
        if let Some(own) = self.own_config.clone() {
            self.switch_to((*own).clone()).await?;
            self.own_config = None;
        }
        Ok(())
    }

    async fn carry_out(&mut self, command: Command, stop: &CancellationToken) -> Outcome {
        self.reporter.emit(Event::Started);
        // What this command has no use for must not go with a later prompt.
        let attached = std::mem::take(&mut self.attached);
        let starts_a_goal =
            matches!(&command, Command::Submit(text) if slash::parse(text, self.attended).starts_a_goal());
        let (returned, length) = (self.return_to_own_config().await, self.conversation.length());
        let outcome = match command {
            _ if let Err(error) = returned => Outcome::Failed(error.to_string()),
            Command::Submit(typed) if stop.is_cancelled() => {
                let typed = self.reporter.quick.lock().redact(&typed);
                self.reporter.emit(Event::Info(format!("{DROPPED}{}", text::brief(&typed, 80))));
                Outcome::Interrupted
            }
            Command::Submit(text) => self.submit(&text, attached, stop).await,
            Command::StartGoal(goal) => self.start_goal(goal, attached, stop).await,
            Command::ResumeGoal { earlier, message } => self.resume_goal(*earlier, message, attached, stop).await,
            Command::ClearContext => {
                self.conversation.clear_context();
                Outcome::Done(String::new())
            }
            Command::Attach(_) | Command::Interrupt | Command::Answer { .. } | Command::SetMode(_) => {
                Outcome::Done(String::new())
            }
        };
        if starts_a_goal {
            self.reporter.end_start();
        }
        if stop.is_cancelled() {
            self.conversation.end_sub_agents().await;
        }
        // A mistyped command is no part of the conversation.
        if self.conversation.length() > length {
            self.conversation.keep_outcome(&outcome);
        }
        self.conversation.remember();
        self.conversation.flush(stop).await;
        self.conversation.report_totals();
        self.reporter.backlog.finish_first(&self.reporter.link);
        self.reporter.emit(Event::Finished(outcome.clone()));
        outcome
    }

    async fn submit(&mut self, typed: &str, attached: Vec<Attachment>, stop: &CancellationToken) -> Outcome {
        let answer = match slash::parse(typed, self.attended) {
            Input::Prompt(prompt) => {
                self.is_goal_last = false;
                return outcome(self.conversation.chat(prompt, attached, stop).await);
            }
            Input::Custom { name, arguments } => {
                return match self.expand(name, arguments).await {
                    Ok(expansion) => {
                        self.is_goal_last = false;
                        let attached = attached.into_iter().chain(expansion.map(Attachment::Expansion)).collect();
                        outcome(self.conversation.chat(typed, attached, stop).await)
                    }
                    Err(error) => Outcome::Failed(error.to_string()),
                };
            }
            Input::Shell(line) => {
                self.conversation.run_for_person(line, stop).await;
                return if stop.is_cancelled() { Outcome::Interrupted } else { Outcome::Done(String::new()) };
            }
            Input::Goal(goal) => return self.start_goal(goal, attached, stop).await,
            Input::GoalResume(message) => {
                let message = Some(message.to_owned()).filter(|message| !message.is_empty());
                match self.goal_to_resume().await {
                    Ok(earlier) => return self.resume_goal(earlier, message, attached, stop).await,
                    Err(error) if error.kind() == ErrorKind::Io => return Outcome::Failed(error.to_string()),
                    Err(_) => Event::Info("This conversation has no goal that is left to do.".to_owned()),
                }
            }
            Input::Compact(wish) => {
                return outcome(
                    self.conversation
                        .compact(Keep { room: 0, request: false, wish }, stop)
                        .await
                        .map(|_| String::new()),
                );
            }
            Input::Quick(command) => {
                let quick = self.reporter.quick.lock().clone();
                if let Some(tools) = quick.tools.upgrade().filter(|_| matches!(command, QuickCommand::Servers(_))) {
                    stop.run_until_cancelled(tools.ready()).await;
                }
                match off_thread(move || quick.answer(command)).await {
                    Ok(answer) => Event::Info(answer),
                    Err(error) => return Outcome::Failed(error.to_string()),
                }
            }
            Input::Wrong(advice) => return Outcome::Failed(advice),
            Input::Open(_) => {
                return Outcome::Failed(format!("{} works only in the TUI and the browser", typed.trim()));
            }
            Input::Undo => return self.undo().await,
            Input::Redo => return self.redo().await,
            Input::Rewind(rewind) => return done(self.rewind(rewind).await),
            Input::Fork(target) => return done(self.fork(target).await),
            Input::Context => Event::Chart(self.conversation.context(stop).await),
            Input::Cost => Event::Chart(self.conversation.meter().watch_cost()()),
            Input::ShowEffort => {
                let now = self.conversation.describe_effort(stop).await;
                Event::Info(format!("{now}\n/effort takes {}, or default.", EFFORTS.join(", ")))
            }
            Input::SetEffort(level) => {
                self.conversation.choose_effort(level);
                Event::Info(self.conversation.describe_effort(stop).await)
            }
            Input::Diff => {
                let (lookups, id) = (self.reporter.lookups.lock().clone(), self.conversation.id().to_owned());
                // A goal in the person's tree is part of the conversation's own changes.
                let goal = self.reporter.latest_goal().filter(|goal| self.is_goal_last && goal.worktree.is_some());
                off_thread(move || lookups.diff(&id, goal)).await
            }
            Input::Plugins => {
                let lookups = self.reporter.lookups.lock().clone();
                off_thread(move || lookups.plugins()).await
            }
            Input::GoalSay(_) => {
                Event::Info("No goal is running. /goal-resume TEXT carries one on with a note.".to_owned())
            }
            Input::GoalStatus | Input::GoalCancel => match self.reporter.latest_goal() {
                Some(goal) => Event::Goal(goal.into()),
                None => Event::Info("No goal is running.".to_owned()),
            },
        };
        self.reporter.emit(answer);
        Outcome::Done(String::new())
    }

    /// The prompt that a skill or a Markdown command stands for. `None` if `name` is a path.
    async fn expand(&mut self, name: &str, arguments: &str) -> Result<Option<String>> {
        let library = self.reporter.lookups.lock().library.clone();
        let [name, arguments, id] = [name, arguments, self.conversation.id()].map(str::to_owned);
        off_thread(move || library.expand_command(&name, &arguments, &id)).await
    }

    async fn start_goal(&mut self, asked: NewGoal, attached: Vec<Attachment>, stop: &CancellationToken) -> Outcome {
        self.conversation.prepare_model(stop).await;
        let (goals, model, copying) = (self.goals.clone(), self.conversation.model(), stop.clone());
        let mode = self.conversation.link().mode();
        let placed = off_thread(move || {
            GoalRunner::check_mode(mode)?;
            GoalRunner::check_price(&goals.config, &model)?;
            goals.place_new(asked, &copying)
        });
        let placed = placed.await;
        let made = placed.as_ref().ok().map(|placed| placed.goal.clone()).filter(|goal| goal.worktree.is_some());
        let (review, outcome) = (self.goals.review(), self.run_goal(placed, None, attached, stop).await);
        if let (Some(never_started), Outcome::Failed(_)) = (made, &outcome) {
            let removed = off_thread(move || review.discard_worktree(&never_started)).await;
            self.goals.notices.ok_or_warn(removed);
        }
        outcome
    }

    async fn resume_goal(
        &mut self,
        earlier: Goal,
        message: Option<String>,
        attached: Vec<Attachment>,
        stop: &CancellationToken,
    ) -> Outcome {
        self.conversation.prepare_model(stop).await;
        let (goals, mode) = (self.goals.clone(), self.conversation.link().mode());
        let placed = off_thread(move || GoalRunner::check_mode(mode).and_then(|()| goals.place_resumed(earlier))).await;
        self.run_goal(placed, message, attached, stop).await
    }

    async fn run_goal(
        &mut self,
        placed: Result<Placed>,
        message: Option<String>,
        attached: Vec<Attachment>,
        stop: &CancellationToken,
    ) -> Outcome {
        let run = async {
            let mut placed = placed?;
            if let Some(config) = placed.config.take() {
                let own = self.goals.config.clone();
                self.switch_to(config).await?;
                self.own_config = Some(own);
            }
            let emit = |event| self.reporter.emit(event);
            self.goals.run(&mut self.conversation, placed, attached, message, &emit, stop).await
        };
        match run.await {
            Ok(goal) => {
                self.is_goal_last = true;
                Outcome::Goal(goal.into())
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => Outcome::Interrupted,
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    async fn undo(&mut self) -> Outcome {
        let (review, id) = (self.goals.review(), self.conversation.id().to_owned());
        let undone = off_thread(move || review.undo_turn(&id)).await;
        self.tell_of(undone, "There is no edit to undo.", "The person undid your last edits")
    }

    async fn redo(&mut self) -> Outcome {
        let (review, id) = (self.goals.review(), self.conversation.id().to_owned());
        let redone = off_thread(move || review.redo_turn(&id)).await;
        self.tell_of(redone, "There is no /undo to take back.", "The person brought back the edits that they undid")
    }

    /// Tells the model and the person what became of each file.
    fn tell_of(&mut self, report: Result<Option<Report>>, if_none: &str, heading: &str) -> Outcome {
        match report {
            Ok(Some(report)) if !report.files.is_empty() => {
                let lines = report.lines("Restored", "").join(".\n") + ".";
                self.conversation
                    .append_note(&format!("[{heading}]\n{}", pando_base::text::ends(&lines, LONGEST_NOTE)));
                self.conversation.inform(&lines);
            }
            Ok(Some(_)) => self.reporter.emit(Event::Info("No file was changed.".to_owned())),
            Ok(None) => self.reporter.emit(Event::Info(if_none.to_owned())),
            Err(error) => self.reporter.emit(Event::Info(error.to_string())),
        }
        Outcome::Done(String::new())
    }
}

fn done(result: Result<()>) -> Outcome {
    result.map_or_else(|error| Outcome::Failed(error.to_string()), |()| Outcome::Done(String::new()))
}

/// Starts the MCP servers, and turns warnings into events.
fn connect(dependencies: &Dependencies, reporter: &Reporter) {
    dependencies.tools.start();
    reporter.quick.lock().tools = Arc::downgrade(&dependencies.tools);
    let link = reporter.link.clone();
    dependencies.notices.listen(move |message| link.emit(Event::Warning(message.to_owned())));
}

fn outcome(ended: std::result::Result<String, Stop>) -> Outcome {
    match ended {
        Ok(reply) => Outcome::Done(reply),
        Err(Stop::Cancelled) => Outcome::Interrupted,
        Err(Stop::Model(error)) if error.kind == ModelErrorKind::Refused => Outcome::Refused(error.message),
        Err(stop @ Stop::CutOff) => Outcome::CutOff(stop.to_string()),
        Err(stop) => Outcome::Failed(stop.to_string()),
    }
}
