//! What the agent does with each command, and with each thing that the person submits.

use std::sync::Arc;

use pando_base::{ErrorKind, text};
use pando_goal::review::{self, Binaries};
use pando_goal::{GoalRunner, new_goal, resumed_goal};
use pando_plugin::{Kind, Origin, PluginEntry, Plugins};
use pando_protocol::goal::Goal;
use pando_protocol::slash::{self, Input};
use pando_protocol::{Attachment, Command, Event, Outcome};
use pando_session::blocking::off_thread;
use pando_session::{Conversation, Dependencies, Stop};
use pando_workspace::Gate;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Setup;
use crate::edits::Edits;
use crate::handle::{Reporter, Work};

pub(crate) struct Agent {
    conversation: Conversation,
    goals: GoalRunner,
    gate: Arc<Gate>,
    edits: Arc<Edits>,
    reporter: Arc<Reporter>,
    /// What goes with the next prompt or objective.
    attached: Vec<Attachment>,
    attended: bool,
}

impl Agent {
    pub(crate) fn new(conversation: Conversation, setup: Setup, reporter: Arc<Reporter>, attended: bool) -> Self {
        connect(&setup.conversation, &reporter);
        let Setup { conversation: Dependencies { gate, .. }, goals } = setup;
        Self { conversation, goals, gate, edits: Arc::default(), reporter, attached: Vec::new(), attended }
    }

    /// Shows a resumed conversation's past. `goals` are those that it has had, oldest first.
    pub(crate) fn replay(&self, goals: Vec<Goal>) {
        let mut goals = goals.into_iter().peekable();
        let show = |goal: Goal| self.reporter.emit(Event::Goal(goal.into()));
        // A goal's end is shown after its work, which the person's next words follow.
        let mut under_way = None;
        self.conversation.replay(|objective| {
            let begun = goals.next_if(|goal| objective == Some(&goal.objective));
            if let Some(ended) = std::mem::replace(&mut under_way, begun) {
                show(ended);
            }
        });
        under_way.into_iter().chain(goals).for_each(show);
    }

    pub(crate) async fn serve(mut self, mut queue: mpsc::UnboundedReceiver<Work>) {
        self.conversation.report_totals();
        let mut outcome = Outcome::Done(String::new());
        while let Some(work) = queue.recv().await {
            match work {
                Work::Do(Command::Attach(attachment), _) => self.attached.push(attachment),
                Work::Do(command, stop) => outcome = self.carry_out(command, &stop).await,
                Work::Reach(mark) => self.reporter.emit(Event::Reached(mark, outcome.clone())),
                Work::Switch(setup) => self.switch(*setup).await,
                Work::End => break,
            }
        }
        self.conversation.close().await;
    }

    async fn switch(&mut self, setup: Setup) {
        self.goals = setup.goals;
        self.gate = setup.conversation.gate.clone();
        self.conversation.switch(setup.conversation.clone()).await;
        connect(&setup.conversation, &self.reporter);
        self.conversation.report_totals();
    }

    async fn carry_out(&mut self, command: Command, stop: &CancellationToken) -> Outcome {
        self.reporter.emit(Event::Started);
        // What this command has no use for must not go with a later prompt.
        let attached = std::mem::take(&mut self.attached);
        let outcome = match command {
            Command::Submit(_) if stop.is_cancelled() => Outcome::Interrupted,
            Command::Submit(text) => self.submit(&text, attached, stop).await,
            Command::StartGoal { objective, verify } => {
                self.run_goal(new_goal(&objective, verify), attached, stop).await
            }
            Command::ResumeGoal(earlier) => self.run_goal(resumed_goal(*earlier), attached, stop).await,
            Command::Attach(_) | Command::Interrupt | Command::Answer { .. } | Command::SetMode(_) => {
                Outcome::Done(String::new())
            }
        };
        if stop.is_cancelled() {
            self.conversation.end_sub_agents().await;
        }
        self.conversation.flush(stop).await;
        self.conversation.report_totals();
        self.reporter.emit(Event::Finished(outcome.clone()));
        outcome
    }

    async fn submit(&mut self, typed: &str, attached: Vec<Attachment>, stop: &CancellationToken) -> Outcome {
        let answer = match slash::parse(typed, self.attended) {
            Input::Prompt(prompt) => {
                self.edits.begin_turn();
                self.conversation.set_observer(Some(self.edits.clone()));
                return outcome(self.conversation.chat(prompt, attached, stop).await);
            }
            Input::Shell(line) => {
                self.conversation.run_for_person(line, stop).await;
                return if stop.is_cancelled() { Outcome::Interrupted } else { Outcome::Done(String::new()) };
            }
            Input::Goal(objective) => return self.run_goal(new_goal(objective, None), attached, stop).await,
            Input::GoalResume => {
                let (store, id) = (self.goals.store.clone(), self.conversation.id().to_owned());
                match off_thread(move || store.resumable(Some(&id))).await {
                    Ok(earlier) => return self.run_goal(resumed_goal(earlier), attached, stop).await,
                    Err(error) if error.kind() == ErrorKind::Io => return Outcome::Failed(error.to_string()),
                    Err(_) => Event::Info("This conversation has no goal that is left to do.".to_owned()),
                }
            }
            Input::Compact => return outcome(self.conversation.compact(0, stop).await.map(|_| String::new())),
            Input::Wrong(advice) => return Outcome::Failed(advice),
            Input::Open(_) => return Outcome::Failed(format!("{} works only in the TUI", typed.trim())),
            Input::Undo => Event::Info(self.undo().await),
            Input::Diff => self.diff().await,
            Input::Plugins => {
                let registry = self.goals.plugins.clone();
                Event::Info(off_thread(move || describe_plugins(&registry.current())).await)
            }
            Input::GoalStatus | Input::GoalCancel => match self.reporter.latest_goal() {
                Some(goal) => Event::Goal(goal.into()),
                None => Event::Info("No goal is running.".to_owned()),
            },
        };
        self.reporter.emit(answer);
        Outcome::Done(String::new())
    }

    async fn run_goal(&mut self, goal: Goal, attached: Vec<Attachment>, stop: &CancellationToken) -> Outcome {
        let reporter = &self.reporter;
        match self.goals.run(&mut self.conversation, goal, attached, &|event| reporter.emit(event), stop).await {
            Ok(goal) => {
                // The goal's checkpoints hold the files from here on.
                self.edits.forget();
                Outcome::Goal(goal.into())
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    /// A goal's checkpoints also hold what its commands changed, so its diff comes from them.
    async fn diff(&self) -> Event {
        let goal = self.reporter.latest_goal().filter(|_| self.edits.is_empty());
        let (GoalRunner { config, checkpoints, .. }, edits) = (self.goals.clone(), self.edits.clone());
        let patch = off_thread(move || match goal {
            Some(goal) => review::diff(&config, &checkpoints, &goal, Binaries::Named),
            None => Ok(edits.diff(&config.project_root)),
        });
        match patch.await {
            Ok(patch) if patch.is_empty() => Event::Info("No file has been edited.".to_owned()),
            Ok(patch) => Event::Diff(self.goals.secrets.redact(&patch)),
            Err(error) => Event::Info(error.to_string()),
        }
    }

    async fn undo(&mut self) -> String {
        let (edits, gate) = (self.edits.clone(), self.gate.clone());
        let Some(report) = off_thread(move || edits.undo(&gate)).await else {
            return "There is no edit to undo. A goal's are taken back with `pando goal revert`.".to_owned();
        };
        self.conversation.append_note(&format!("[The person undid your last edits]\n{report}"));
        report
    }
}

/// Starts the MCP servers, and turns warnings into events.
fn connect(dependencies: &Dependencies, reporter: &Reporter) {
    dependencies.tools.start();
    let link = reporter.link.clone();
    dependencies.notices.listen(move |message| link.emit(Event::Warning(message.to_owned())));
}

fn outcome(ended: Result<String, Stop>) -> Outcome {
    match ended {
        Ok(reply) => Outcome::Done(reply),
        Err(Stop::Cancelled) => Outcome::Interrupted,
        Err(stop) => Outcome::Failed(stop.to_string()),
    }
}

fn describe_plugins(plugins: &Plugins) -> String {
    let chain = |(kind, heading): (Kind, &str)| {
        let name = |entry: &PluginEntry| match entry.origin {
            Origin::Default => entry.name().to_owned(),
            _ => format!("{} ({})", entry.name(), entry.source.label),
        };
        format!("{heading}: {}", plugins.chain(kind).map(name).collect::<Vec<_>>().join(", "))
    };
    let kinds = [
        (Kind::Evaluator, "Evaluators"),
        (Kind::Read, "Read strategies"),
        (Kind::Filter, "Filters"),
        (Kind::Commands, "Facts about commands"),
    ];
    let chains = kinds.map(chain);
    let failures =
        plugins.failures.iter().map(|failure| format!("Not loaded: {}", text::brief(&failure.error.to_string(), 300)));
    chains.into_iter().chain(failures).collect::<Vec<_>>().join("\n")
}
