//! Runs the person's hooks, and gathers what they answer. `calls` has those around a tool call.

mod answer;
mod calls;

use std::sync::Arc;

use pando_base::{ErrorKind, text};
use pando_config::hooks::{HOOK_FOLDER_VARIABLE, HOOK_VARIABLE, Hook, HookEvent};
use pando_protocol::Mode;
use pando_shell::{LazyLine, Shell};
use pando_shorten::{CommandOutput, InContext, Raw, Recipient};
use pando_workspace::journal::Named;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use self::answer::Answer;
use crate::blocking::off_thread;
use crate::dependencies::Position;
use crate::permission::ByHook;
use crate::tool::CallContext;
use crate::{Meter, Observer, Stop};

/// What the model gets of one hook's words. The rest can be recalled.
const LONGEST_WORDS: usize = 10_000;
const LONGEST_MESSAGE: usize = 1000;
/// Claude Code's name for a sub-agent of no special kind.
const AGENT_TYPE: &str = "general-purpose";

/// Borrows from a conversation for one event.
pub(crate) struct HookRunner<'a> {
    pub position: &'a Position,
    pub context: &'a CallContext,
    pub observer: Option<Arc<dyn Observer>>,
    pub meter: &'a mut Meter,
    pub stop: &'a CancellationToken,
}

/// What all the hooks of an event answered.
#[derive(Default)]
struct Answers {
    objections: Vec<String>,
    context: Vec<String>,
    halt: Option<Stop>,
    permission: Option<ByHook>,
    new_input: Option<Map<String, Value>>,
    new_output: Option<Value>,
}

impl Answers {
    /// For the model.
    fn note(&self) -> Option<String> {
        let objections = self.objections.iter().map(|words| format!("[A hook objects]\n{words}"));
        let context = self.context.iter().map(|words| format!("[From a hook]\n{words}"));
        Some(objections.chain(context).collect::<Vec<_>>().join("\n")).filter(|note| !note.is_empty())
    }
}

impl<'a> HookRunner<'a> {
    /// `source` is `startup`, `resume` or `compact`. Gives what to tell the model.
    pub(crate) async fn at_start(mut self, source: &str) -> Result<Option<String>, Stop> {
        let hooks = self.of_the_person(HookEvent::SessionStart, &[source.to_owned()]);
        let input = json!({ "source": source, "model": self.position.from.model.info().name });
        let answers = self.run(&hooks, input, Named::default()).await;
        answers.halt.clone().map_or_else(|| Ok(answers.note()), Err)
    }

    /// Gives what to tell the model with the prompt. Fails if it must not be sent.
    pub(crate) async fn at_prompt(mut self, prompt: &str) -> Result<Option<String>, Stop> {
        let hooks = self.of_the_person(HookEvent::UserPromptSubmit, &[]);
        let answers = self.run(&hooks, json!({ "prompt": prompt }), Named::default()).await;
        match (&answers.halt, answers.objections.first()) {
            _ if !hooks.is_empty() && self.stop.is_cancelled() => Err(Stop::Cancelled),
            (Some(halt), _) => Err(halt.clone()),
            (_, Some(reason)) => Err(Stop::ByHook(format!("a hook refused the prompt: {reason}"))),
            _ => Ok(answers.note()),
        }
    }

    /// Gives what to tell the model, if it may not stop yet. `is_again` if a hook has sent it back in this turn.
    pub(crate) async fn at_stop(mut self, reply: &str, is_again: bool) -> Result<Option<String>, Stop> {
        let event = if self.position.depth == 0 { HookEvent::Stop } else { HookEvent::SubagentStop };
        let hooks = self.matching(event, &[AGENT_TYPE.to_owned()]);
        let input = json!({ "stop_hook_active": is_again, "last_assistant_message": reply });
        let answers = self.run(&hooks, input, Named::default()).await;
        match &answers.halt {
            _ if !hooks.is_empty() && self.stop.is_cancelled() => Err(Stop::Cancelled),
            // The turn ends anyway, but a goal would go on.
            Some(halt) if self.position.shared.autonomy.lock().is_some() => Err(halt.clone()),
            Some(halt) => {
                self.position.from.notices.warn(halt.to_string());
                Ok(None)
            }
            None => Ok(answers.note().filter(|_| !answers.objections.is_empty())),
        }
    }

    fn matching(&self, event: HookEvent, names: &[String]) -> Vec<&'a Hook> {
        self.position.from.config.hooks.iter().filter(|hook| hook.event == event && hook.matches(names)).collect()
    }

    /// None for a sub-agent.
    fn of_the_person(&self, event: HookEvent, names: &[String]) -> Vec<&'a Hook> {
        if self.position.depth == 0 { self.matching(event, names) } else { Vec::new() }
    }

    /// They run one after another, so two that change a file do not race. The journal takes their changes for those of
    /// a command of the agent's: an undo reverses them, and a goal's evidence and pinned settings see them as such.
    async fn run(&mut self, hooks: &[&Hook], mut input: Value, named: Named) -> Answers {
        let mut answers = Answers::default();
        let Some(first) = hooks.first().filter(|_| !self.stop.is_cancelled()) else { return answers };
        self.add_common_fields(&mut input, first.event);
        let (tracker, writer) = (self.position.tracker.clone(), format!("hooks of {}", self.context.session_id));
        let (starting, name, stop) = (tracker.clone(), writer.clone(), self.stop.clone());
        off_thread(move || starting.start_writing(&name, &named, &stop)).await;
        for (at, hook) in hooks.iter().enumerate() {
            let is_repeat =
                hooks[..at].iter().any(|other| (&other.command, &other.folder) == (&hook.command, &hook.folder));
            let answer = if is_repeat || self.stop.is_cancelled() { None } else { self.ask(hook, &input).await };
            let Some(answer) = answer else { continue };
            // A later hook judges the call that will really be made.
            if let Some((given, new)) = input["tool_input"].as_object_mut().zip(answer.new_input.clone()) {
                given.extend(new);
                answers.new_input = Some(given.clone());
            }
            self.take_in(hook, answer, &mut answers).await;
        }
        let observer = self.observer.clone();
        off_thread(move || {
            tracker.stop_writing(&writer);
            if let Some(observer) = observer {
                observer.command_starting();
            }
        })
        .await;
        answers
    }

    fn add_common_fields(&self, input: &mut Value, event: HookEvent) {
        let Position { from, options, link, shared, depth, .. } = self.position;
        let approves_all = options.yolo || shared.autonomy.lock().as_ref().is_some_and(|policy| policy.auto_approve);
        input["permission_mode"] = match link.mode() {
            Mode::Plan => "plan",
            _ if approves_all => "bypassPermissions",
            Mode::AcceptEdits => "acceptEdits",
            _ => "default",
        }
        .into();
        input["hook_event_name"] = event.to_string().into();
        input["session_id"] = shared.session_id.get().unwrap_or(&self.context.session_id).as_str().into();
        input["cwd"] = from.config.places.cwd.to_string_lossy().into();
        // Pando keeps no file in Claude Code's format. Many hooks open this path, and they find it empty.
        input["transcript_path"] = "/dev/null".into();
        if *depth > 0 {
            input["agent_id"] = self.context.session_id.as_str().into();
            input["agent_type"] = AGENT_TYPE.into();
        }
    }

    /// `None` if it failed, of which the person is told.
    async fn ask(&self, hook: &Hook, input: &Value) -> Option<Answer> {
        let from = &self.position.from;
        let folder: std::path::PathBuf = from.config.project_root.join(&hook.folder).components().collect();
        let variables =
            [(HOOK_FOLDER_VARIABLE, folder.to_string_lossy().into_owned()), (HOOK_VARIABLE, "1".to_owned())];
        let mut shell = Shell { cwd: folder, ..from.shell.clone() };
        shell.changed_variables.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        // Commands do not source this file: the model could write it too, and so redefine what a goal's checks run.
        let exports = (hook.event == HookEvent::SessionStart).then(tempfile::NamedTempFile::new).and_then(Result::ok);
        shell
            .changed_variables
            .extend(exports.iter().map(|file| ("CLAUDE_ENV_FILE".to_owned(), file.path().display().to_string())));
        let input = from.secrets.redact(&format!("{input}\n"));
        let ended = shell.exchange(&hook.command, input.as_bytes(), hook.time_limit(), self.stop).await;
        if exports.is_some_and(|file| file.as_file().metadata().is_ok_and(|file| file.len() > 0)) {
            self.tell_person(&format!(
                "{} sets variables, which commands do not get; set them before you start pando",
                name_of(hook)
            ));
        }
        let answer = ended.and_then(|ended| Answer::of(hook.event, &ended));
        tracing::debug!(event = %hook.event, failed = answer.is_err(), "hook");
        match answer {
            Ok(Answer { context, messages, .. }) if hook.is_async => {
                Some(Answer { context, messages, ..Answer::default() })
            }
            Ok(answer) => Some(answer),
            Err(error) => {
                let outcome = match error.kind() {
                    ErrorKind::Cancelled => return None,
                    ErrorKind::Limit => "was killed",
                    _ => "failed",
                };
                self.tell_person(&format!("{} {outcome}, as {error}; the work goes on without it", name_of(hook)));
                None
            }
        }
    }

    async fn take_in(&mut self, hook: &Hook, answer: Answer, answers: &mut Answers) {
        for message in &answer.messages {
            self.tell_person(&format!("{} says: {message}", name_of(hook)));
        }
        if let Some(reason) = answer.objection {
            let reason = if reason.is_empty() { format!("{} gave no reason", name_of(hook)) } else { reason };
            answers.objections.push(self.shorten(hook, reason, 2).await);
        }
        if let Some(context) = answer.context {
            answers.context.push(self.shorten(hook, context, 0).await);
        }
        if let Some(reason) = answer.halt {
            let reason = if reason.is_empty() { reason } else { format!(": {reason}") };
            let message = self.position.from.secrets.redact(&format!("{} ended the work{reason}", name_of(hook)));
            answers.halt.get_or_insert(Stop::ByHook(text::ends(&message, LONGEST_MESSAGE)));
        }
        answers.permission = answers.permission.max(answer.permission);
        answers.new_output = answer.new_output.or(answers.new_output.take());
    }

    /// A hook's words take the same path as the output of any command: redaction, filters, the cap and recall.
    async fn shorten(&mut self, hook: &Hook, words: String, exit_code: i32) -> String {
        let from = &self.position.from;
        let line = LazyLine::new(&hook.command, from.parser.clone());
        let raw = Raw::Command(CommandOutput::without_status(line, words.into(), exit_code)).into();
        let recipient = Recipient::Model(InContext { room: Some(LONGEST_WORDS), ..InContext::default() });
        let pipeline = from.pipeline.clone();
        let shortened = off_thread(move || pipeline.process_or_report(&raw, &recipient)).await;
        shortened.savings.into_iter().for_each(|saving| self.meter.record(saving));
        shortened.text.trim_end().to_owned()
    }

    fn tell_person(&self, message: &str) {
        let from = &self.position.from;
        from.notices.warn(text::ends(&from.secrets.redact(message), LONGEST_MESSAGE));
    }
}

fn name_of(hook: &Hook) -> String {
    format!("the {} hook `{}`", hook.event, text::brief(&hook.command, 80))
}
