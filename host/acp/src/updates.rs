//! A conversation's events as `session/update` notifications.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::*;
use pando_base::markdown::{escaped, fenced};
use pando_protocol::rewind::points_as_text;
use pando_protocol::{CommandHelp, Event, Outcome, Remote, SLASH_COMMANDS, Totals};

use crate::goal;
use crate::options::ModelChoice;
use crate::outbox::Outbox;
use crate::tools::Calls;

pub(crate) struct Updates {
    outbox: Outbox,
    remote: Remote,
    calls: Calls,
    models: ModelChoice,
    /// The history has been replayed. From here on, the editor shows the user's messages itself.
    is_live: bool,
    /// Some of the current reply has been sent.
    has_streamed: bool,
    /// How many prompts and commands the editor has been told are waiting.
    queued: usize,
}

impl Updates {
    pub(crate) fn new(outbox: Outbox, remote: Remote, cwd: PathBuf, models: ModelChoice) -> Self {
        Self {
            calls: Calls::new(outbox.clone(), cwd),
            outbox,
            remote,
            models,
            is_live: false,
            has_streamed: false,
            queued: 0,
        }
    }

    pub(crate) fn go_live(&mut self) {
        self.is_live = true;
        let built_in = SLASH_COMMANDS
            .iter()
            .filter(|command| !command.opens_a_screen() || command.name == "/clear")
            .map(CommandHelp::from);
        let commands = built_in.chain(self.remote.custom_commands()).map(advertised);
        self.outbox.send(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
    }

    pub(crate) fn tell(&mut self, event: Event) {
        let outbox = &self.outbox;
        match event {
            Event::Prompted(text) if !self.is_live => {
                outbox.send(SessionUpdate::UserMessageChunk(ContentChunk::new(text.into())))
            }
            Event::Text(piece) => {
                self.has_streamed = true;
                outbox.say(piece);
            }
            Event::Reasoning(piece) => outbox.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(piece.into()))),
            Event::Replied { text, .. } => {
                if !std::mem::take(&mut self.has_streamed) && !text.is_empty() {
                    outbox.say(text);
                }
            }
            Event::Retrying { reason, wait } => {
                self.has_streamed = false;
                outbox.note(&escaped(&pando_protocol::retry_notice(&reason, wait)));
            }
            Event::ToolStarted { call_id, tool, title } => self.calls.start(call_id, &tool, &title),
            Event::Permission(question) => self.calls.ask(question, self.remote.clone()),
            Event::ToolOutput(output) => self.calls.show_live(&output),
            Event::ToolFinished(result) => self.calls.finish(result),
            Event::Named(name) => outbox.send(SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(name))),
            Event::Queued(waiting) => {
                for text in waiting.iter().skip(std::mem::replace(&mut self.queued, waiting.len())) {
                    outbox.note(&format!("Queued: {}", escaped(&pando_base::text::brief(text, 200))));
                }
            }
            Event::Totals(totals) => {
                if self.models.follow(&totals.model) && self.is_live {
                    let options = self.models.options(self.remote.mode());
                    outbox.send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(options)));
                }
                outbox.send(usage(&totals));
            }
            Event::Goal(record) => {
                outbox.send(goal::meta(Some(&record)));
                outbox.send(goal::plan(&record));
                outbox.note(&goal::in_markdown(&record));
            }
            Event::Info(words) => outbox.note(&escaped(&words)),
            Event::Warning(words) => outbox.note(&format!("**Warning:** {}", escaped(&words))),
            Event::Diff(patch) => outbox.note(&fenced("diff", &patch)),
            Event::Finished(outcome) => {
                self.has_streamed = false;
                // A stop reason has no room for words, and the past has no stop reasons.
                match outcome {
                    Outcome::Refused(why) | Outcome::CutOff(why) => outbox.note(&escaped(&why)),
                    Outcome::Failed(why) if !self.is_live => outbox.note(&escaped(&why)),
                    Outcome::Interrupted if !self.is_live => outbox.note("Interrupted."),
                    _ => {}
                }
            }
            Event::Chart(chart) => outbox.note(&fenced("", &chart.as_text())),
            Event::Points(points) => outbox.note(&fenced("", &points_as_text(&points))),
            // The protocol cannot take back what an editor shows.
            Event::Rewound { draft: Some(message), .. } => outbox
                .note(&format!("The model no longer has this message, or any after it:\n{}", fenced("", &message))),
            Event::Started
            | Event::Prompted(_)
            | Event::Answered(_)
            | Event::Saved(_)
            | Event::Rewound { draft: None, .. }
            | Event::Open(_)
            | Event::Reached(..) => {}
        }
    }
}

fn advertised(command: CommandHelp) -> AvailableCommand {
    let hint = (!command.argument.is_empty()).then(|| UnstructuredCommandInput::new(command.argument.to_lowercase()));
    AvailableCommand::new(command.name.trim_start_matches('/'), command.help)
        .input(hint.map(AvailableCommandInput::Unstructured))
}

fn usage(totals: &Totals) -> SessionUpdate {
    let update = UsageUpdate::new(totals.context_tokens as u64, totals.context_window as u64);
    SessionUpdate::UsageUpdate(update.cost(totals.cost.map(|cost| Cost::new(cost, "USD"))))
}
