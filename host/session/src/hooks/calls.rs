//! The hooks before and after a tool call.

use pando_base::{Error, Result, text};
use pando_config::Config;
use pando_config::hooks::{Hook, HookEvent};
use pando_config::rules::{self, Action, Rule};
use pando_protocol::model::ToolCall;
use pando_shorten::Raw;
use pando_workspace::journal::Named;
use serde_json::{Map, Value, json};

use super::HookRunner;
use crate::Stop;
use crate::blocking::off_thread;
use crate::permission::ByHook;
use crate::tool::{Access, HookCall, ParsedCall, ToolOutput};

/// What a hook gets of a result.
const LONGEST_RESPONSE: usize = 1 << 20;
/// A longer change by a hook is only mentioned.
const LONGEST_DIFF: usize = 2000;

impl<'a> HookRunner<'a> {
    /// A hook may replace `parsed`. What the model is to learn with the result is added to `note`, and a wish to end
    /// the turn is put in `ended`. Fails if the call must not run.
    pub(crate) async fn before_call(
        mut self,
        id: &str,
        parsed: &mut ParsedCall,
        note: &mut String,
        ended: &mut Result<(), Stop>,
    ) -> Result<Option<ByHook>> {
        let mut permissions = Vec::new();
        for (call, hooks) in self.with_hooks(HookEvent::PreToolUse, parsed).await {
            let answers = self.run(&hooks, input_for(id, &call), Named::default()).await;
            if let Some(halt) = answers.halt {
                *ended = Err(halt);
                return Err(Error::cancelled("this call did not run, as a hook ended the turn"));
            } else if !answers.objections.is_empty() {
                return Err(Error::denied(format!("a hook refused this call: {}", answers.objections.join("\n"))));
            }
            note.extend(answers.note().map(|words| format!("\n{words}")));
            permissions.push(answers.permission);
            if let Some(input) = answers.new_input.filter(|input| *input != call.input) {
                *parsed = self.rewritten(id, parsed, &call, input).await?;
                *note += &format!("\n[A hook changed this call: {}]", text::brief(&parsed.title(), 200));
            }
        }
        // One file's approval does not cover the others of the same call.
        let asks = permissions.contains(&Some(ByHook::Ask));
        Ok(if asks { Some(ByHook::Ask) } else { permissions.into_iter().min().flatten() })
    }

    async fn rewritten(
        &self,
        id: &str,
        old: &ParsedCall,
        call: &HookCall,
        input: Map<String, Value>,
    ) -> Result<ParsedCall> {
        if !call.is_whole {
            return Err(Error::denied("a hook changes such calls, so send each file or edit in a call of its own"));
        }
        let new = ToolCall { id: id.to_owned(), name: old.tool.clone(), arguments: Value::from(input).to_string() };
        let tools = self.position.from.tools.clone();
        let parsed = off_thread(move || tools.parse(&new)).await;
        parsed.call.clone().map(|_| parsed).map_err(|error| error.context("a hook changed this call"))
    }

    /// For a call that has run. Fails if a hook ends the turn.
    pub(crate) async fn after_call(
        mut self,
        id: &str,
        parsed: &ParsedCall,
        output: &mut ToolOutput,
    ) -> Result<(), Stop> {
        let failure = failure_of(output);
        let event = if failure.is_some() { HookEvent::PostToolUseFailure } else { HookEvent::PostToolUse };
        let mut ended = Ok(());
        for (call, hooks) in self.with_hooks(event, parsed).await.into_iter().filter(|(_, hooks)| !hooks.is_empty()) {
            let mut input = input_for(id, &call);
            match &failure {
                Some(error) => (input["error"], input["is_interrupt"]) = (error.as_str().into(), false.into()),
                None => input["tool_response"] = response_of(output, &call),
            }
            let files = output.wrote.iter().map(|written| written.change.texts.path.clone()).collect();
            let answers = self.run(&hooks, input, Named { files, ..Named::default() }).await;
            if let Some(new) = &answers.new_output {
                replace_body(output, new);
            }
            let runs_after_edits =
                hooks.iter().all(|hook| hook.only_if.is_none() && hook.matches(&["Edit".to_owned()]));
            self.follow_file(output, runs_after_edits).await;
            output.result.note.extend(answers.note().map(|words| format!("\n{words}")));
            // So that a claim beside this call is not taken before the model has read the objection.
            output.failed |= !answers.objections.is_empty();
            ended = ended.and(answers.halt.map_or(Ok(()), Err));
        }
        ended
    }

    /// Takes in what the hooks did to the file that the call wrote, so that the model's next change is not refused.
    async fn follow_file(&self, output: &mut ToolOutput, runs_after_edits: bool) {
        let Some(written) = &mut output.wrote else { return };
        let (gate, path) = (self.position.from.gate.clone(), written.change.texts.path.clone());
        let (before, hash) = (written.change.texts.new.clone(), written.hash.clone());
        let read = move || {
            let file = gate.read(&path).ok().filter(|file| file.hash() != hash)?;
            Some((text::diff(&file.name, &before, &file.decoded.text), file))
        };
        let Some((diff, file)) = off_thread(read).await else { return };
        written.hash = file.hash();
        let before = std::mem::replace(&mut written.change.texts.new, file.decoded.text);
        if runs_after_edits {
            self.context.seen.note_reformatting(&file.name, written.hash.clone(), before);
        }
        output.result.note += &match text::hunks(&diff).trim_end() {
            hunks if hunks.len() <= LONGEST_DIFF => format!("\n[A hook then changed the file]\n{hunks}"),
            _ => "\n[A hook then changed the file in many places]".to_owned(),
        };
    }

    /// The call as hooks see it, once for each file that it reads, with the hooks that take it.
    async fn with_hooks(&self, event: HookEvent, parsed: &ParsedCall) -> Vec<(HookCall, Vec<&'a Hook>)> {
        let from = &self.position.from;
        if from.config.hooks.iter().all(|hook| hook.event != event) {
            return Vec::new();
        }
        let (tools, config) = (from.tools.clone(), from.config.clone());
        let parsed = ParsedCall { tool: parsed.tool.clone(), call: parsed.call.clone() };
        let with_positions = move |call: HookCall| {
            let takes =
                |hook: &Hook| hook.event == event && hook.matches(&call.names) && meets_if(hook, &call.access, &config);
            let positions: Vec<_> = (0..config.hooks.len()).filter(|at| takes(&config.hooks[*at])).collect();
            (call, positions)
        };
        let calls: Vec<_> =
            off_thread(move || tools.for_hooks(&parsed).into_iter().map(with_positions).collect()).await;
        let hooks_at = |positions: Vec<usize>| positions.into_iter().map(|at| &from.config.hooks[at]).collect();
        calls.into_iter().map(|(call, positions)| (call, hooks_at(positions))).collect()
    }
}

fn meets_if(hook: &Hook, access: &Access, config: &Config) -> bool {
    let Some(texts) = &hook.only_if else { return true };
    let rules: Vec<Rule> = texts.iter().filter_map(|rule| rule.parse().ok()).collect();
    let covers = |action, subject: &str| rules.iter().any(|rule| rule.covers(action, subject));
    match access {
        // A line that cannot be looked into may hold anything.
        Access::Command(line) => {
            line.parsed().spellings().is_none_or(|spellings| spellings.iter().any(|it| covers(Action::Bash, it)))
        }
        Access::Read(path) => rules::covering_path(&rules, config, Action::Read, path).is_some(),
        Access::Write(path) => rules::covering_path(&rules, config, Action::Edit, path).is_some(),
        Access::Fetch(site) => covers(Action::Fetch, site),
        Access::Tool { name, .. } => covers(Action::Tool, name),
        _ => false,
    }
}

fn input_for(id: &str, call: &HookCall) -> Value {
    json!({ "tool_name": call.names.first(), "tool_input": call.input, "tool_use_id": id })
}

fn failure_of(output: &ToolOutput) -> Option<String> {
    match &output.result.body {
        Raw::Error(error) => Some(error.to_string()),
        Raw::Command(command) => {
            let code = command.exit_code.filter(|code| *code != 0)?;
            Some(format!("Exit code {code}\n{}", text_of(&output.result.body)))
        }
        body @ Raw::Outside { failed: true, .. } => Some(text_of(body)),
        body => output.failed.then(|| text_of(body)),
    }
}

fn text_of(body: &Raw) -> String {
    let lines = |rows: &mut dyn Iterator<Item = String>| rows.collect::<Vec<_>>().join("\n");
    let whole = match body {
        Raw::Command(command) => text::of_output(&command.printed),
        Raw::Outside { text, .. } | Raw::Text(text) | Raw::Start { text, .. } | Raw::HeldBack { text, .. } => {
            text.into()
        }
        Raw::File { file, .. } | Raw::Excerpts { file, .. } => file.decoded.text.as_str().into(),
        Raw::Several(parts) => lines(&mut parts.iter().map(|(_, part)| text_of(&part.body))).into(),
        Raw::Listing(listing) => {
            lines(&mut listing.rows.iter().map(|row| format!("{}{}", row.label, row.quote))).into()
        }
        Raw::Error(error) => error.to_string().into(),
    };
    text::ends(&whole, LONGEST_RESPONSE)
}

fn response_of(output: &ToolOutput, call: &HookCall) -> Value {
    let text = text_of(&output.result.body);
    match &output.result.body {
        // Pando has both streams as one.
        Raw::Command(_) => json!({ "stdout": text, "stderr": "", "interrupted": false }),
        Raw::Outside { .. } => json!([{ "type": "text", "text": text }]),
        _ => json!({ "success": true, "filePath": call.input.get("file_path"), "output": text }),
    }
}

/// `new` is text, or has the shape that `response_of` gave.
fn replace_body(output: &mut ToolOutput, new: &Value) {
    let parts = [new, &new["stdout"], &new["stderr"], &new["output"]].into_iter();
    let blocks = new.as_array().into_iter().flatten().map(|block| &block["text"]);
    let texts: Vec<_> = parts.chain(blocks).filter_map(Value::as_str).collect();
    let words = if texts.is_empty() { new.to_string() } else { texts.join("\n").trim_end().to_owned() };
    match &mut output.result.body {
        Raw::Command(command) => command.printed = words.into(),
        Raw::Outside { text, .. } => *text = words,
        body => *body = Raw::Text(words),
    }
}
