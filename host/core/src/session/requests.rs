//! What a conversation does with each thing that the person submits.

use pando_base::text;
use pando_plugin::{Kind, Origin};
use tokio_util::sync::CancellationToken;

use super::slash::{self, Input};
use super::{Conversation, Event, Finished, Limits, Outcome, Stop};
use crate::{Host, goal, tools};

impl Conversation {
    pub(super) async fn submit(&mut self, typed: &str, stop: &CancellationToken) -> Outcome {
        let answer = match slash::parse(typed, self.options.attended) {
            Input::Prompt(prompt) => return outcome(self.chat(prompt, stop).await),
            Input::Shell(line) => return outcome(self.run_for_person(line, stop).await),
            Input::Goal(objective) => return goal::start(self, objective, None, stop).await,
            Input::GoalResume => match goal::stored::resumable(&self.host, Some(&self.id)) {
                Ok(earlier) => return goal::resume(self, &earlier, stop).await,
                Err(_) => Event::Info("This conversation has no goal that is left to do.".to_owned()),
            },
            Input::Compact => return outcome(self.compact(0, stop).await.map(|_| String::new())),
            Input::Wrong(advice) => return Outcome::Failed(advice),
            Input::Open(_) => return Outcome::Failed(format!("{} works only in the TUI", typed.trim())),
            Input::Undo => Event::Info(self.undo()),
            Input::Diff => self.diff(),
            Input::Plugins => Event::Info(plugins(&self.host)),
            Input::GoalStatus | Input::GoalCancel => self.link.goal_status(),
        };
        self.link.emit(answer);
        Outcome::Done(String::new())
    }

    /// An ordinary turn, into which the person may go on typing.
    async fn chat(&mut self, prompt: &str, stop: &CancellationToken) -> Result<String, Stop> {
        *self.link.inbox.lock() = Some(Vec::new());
        self.edits.begin_turn();
        self.link.emit(Event::Prompted(self.host.secrets.redact(prompt)));
        let ended = self.turn(prompt, true, &Limits::default(), stop).await;
        let late = self.link.inbox.lock().take();
        self.hear(late.unwrap_or_default());
        ended
    }

    /// Puts what the person typed during the turn into the conversation.
    pub(super) fn hear(&mut self, messages: Vec<String>) {
        for message in messages {
            self.link.emit(Event::Prompted(self.host.secrets.redact(&message)));
            if let Err(error) = self.say_with_images(&message) {
                self.host.notices.warn(format!("{error}; the message goes without images"));
                self.say(&message, true);
            }
        }
    }

    /// The model sees the result with the next prompt.
    async fn run_for_person(&mut self, line: &str, stop: &CancellationToken) -> Result<String, Stop> {
        self.prepare();
        let call_id = format!("typed_{}", self.history.items().len());
        self.link.emit(Event::ToolStarted {
            call_id: call_id.clone(),
            tool: "bash".to_owned(),
            title: line.to_owned(),
        });
        let output = tools::typed_command(line).run(self.tools.clone(), stop.clone()).await.unwrap_or_else(Into::into);
        self.say(&format!("[The person ran `{line}`]\n{}", output.text), false);
        output.saving.iter().for_each(|saving| self.record(saving.clone()));
        let (text, failed, recall_id, saving) =
            (output.text, output.failed, output.recall_id, output.saving.filter(|saving| saving.saved() > 0));
        self.link.emit(Event::ToolFinished(Finished {
            call_id,
            text,
            failed,
            recall_id,
            saving,
            ..Finished::default()
        }));
        if stop.is_cancelled() { Err(Stop::Cancelled) } else { Ok(String::new()) }
    }

    /// A goal's checkpoints also hold what its commands changed, so they answer for it.
    fn diff(&self) -> Event {
        let goal = self.link.goal.lock().clone().filter(|_| self.edits.is_empty());
        let of_goal = |goal| goal::review::diff(&self.host, &goal, goal::review::Binaries::Named);
        match goal.map_or_else(|| Ok(self.edits.diff(&self.host)), of_goal) {
            Ok(patch) if patch.is_empty() => Event::Info("No file has been edited.".to_owned()),
            Ok(patch) => Event::Diff(self.host.secrets.redact(&patch)),
            Err(error) => Event::Info(error.to_string()),
        }
    }

    fn undo(&mut self) -> String {
        let Some(report) = self.edits.undo(&self.host) else {
            return "There is no edit to undo. A goal's are taken back with `pando goal revert`.".to_owned();
        };
        self.prepare();
        self.say(&format!("[The person undid your last edits]\n{report}"), false);
        report
    }
}

fn outcome(ended: Result<String, Stop>) -> Outcome {
    match ended {
        Ok(reply) => Outcome::Done(reply),
        Err(Stop::Cancelled) => Outcome::Interrupted,
        Err(stop) => Outcome::Failed(stop.to_string()),
    }
}

fn plugins(host: &Host) -> String {
    let plugins = host.plugins.current();
    let chain = |(kind, heading): (Kind, &str)| {
        let name = |entry: &pando_plugin::Entry| match entry.origin {
            Origin::Default => entry.name().to_owned(),
            _ => format!("{} ({})", entry.name(), entry.source.label),
        };
        format!("{heading}: {}", plugins.chain(kind).map(name).collect::<Vec<_>>().join(", "))
    };
    let chains =
        [(Kind::Evaluator, "Evaluators"), (Kind::Read, "Read strategies"), (Kind::Filter, "Filters")].map(chain);
    let failures =
        plugins.failures.iter().map(|failure| format!("Not loaded: {}", text::brief(&failure.error.to_string(), 300)));
    chains.into_iter().chain(failures).collect::<Vec<_>>().join("\n")
}
