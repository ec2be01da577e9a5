//! Shortens one Bash result for Claude Code.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pando_base::tokens;
use pando_config::Places;
use pando_ledger::{Author, Saving, SavingSource};
use pando_shell::LazyLine;
use pando_shorten::{CommandOutput, Raw, Recipient};
use serde_json::{Value, json};

use super::{Setup, own_name};
use crate::{terminal, wiring};

const LONGEST_EVENT: u64 = 32 << 20;
/// With any of these, the model is not shown the streams as they are, or the command did not succeed.
const NOT_PLAIN: [&str; 5] =
    ["interrupted", "isImage", "backgroundTaskId", "persistedOutputPath", "returnCodeInterpretation"];

/// Printing nothing leaves the result alone, and so does every failure.
pub(crate) fn answer(trust: bool, extra_config: Option<&Path>) {
    match std::panic::catch_unwind(|| replacement(trust, extra_config)) {
        Ok(Ok(Some(answer))) => terminal::emit(format!("{answer}\n")),
        Ok(Err(error)) => terminal::warn(&format!("{error:#}; the result is left as it is")),
        Ok(Ok(None)) | Err(_) => {}
    }
}

fn replacement(trust: bool, extra_config: Option<&Path>) -> Result<Option<Value>> {
    let event = read_event()?;
    let (mut response, command) = (event["tool_response"].clone(), event["tool_input"]["command"].as_str());
    let is = |key: &str, wanted: &str| event[key].is_null() || event[key] == wanted;
    let is_plain = NOT_PLAIN.iter().all(|key| matches!(response[key], Value::Null | Value::Bool(false)));
    let is_ours = is("hook_event_name", "PostToolUse") && is("tool_name", "Bash") && is_plain;
    let (Some(command), Some(printed), true) = (command, both_streams(&response), is_ours) else { return Ok(None) };

    let places = Places::of_process(event["cwd"].as_str().map(Path::new).filter(|cwd| cwd.is_dir()))?;
    // A script of the user's has called this from one of Pando's own hooks.
    if places.variable(pando_config::hooks::HOOK_VARIABLE).is_some() {
        return Ok(None);
    }
    let extra_config = extra_config.map(|file| crate::commands::find_config(file, &places)).transpose()?;
    let parts = Setup { places, extra_config, trust, debug: false }.parts()?;
    let author = Author { session_id: event["session_id"].as_str().map(str::to_owned), ..Author::default() };
    let line = wiring::command_line(command);
    if is_recall(&line) {
        parts.ledger.record(&Saving::new(SavingSource::Recall, 0, tokens::count(&printed)), &author);
        return Ok(None);
    }
    // That agent has no recall tool, so the mark names a command.
    let recipient = Recipient::Shell { recall: format!("run {} recall", own_name(&parts.config.places)?) };
    let output = CommandOutput::without_status(line, printed.into(), 0);
    let shortened = parts.pipeline.process(&Raw::Command(output).into(), &recipient)?;
    shortened.savings.iter().for_each(|saving| parts.ledger.record(saving, &author));
    if shortened.saving().is_none() {
        return Ok(None);
    }
    response["stdout"] = shortened.text.into();
    response["stderr"] = "".into();
    response["interrupted"] = false.into();
    Ok(Some(json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "updatedToolOutput": response } })))
}

fn read_event() -> Result<Value> {
    let mut bytes = Vec::new();
    std::io::stdin().take(LONGEST_EVENT + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(bytes.len() as u64 <= LONGEST_EVENT, "the event is longer than {} MiB", LONGEST_EVENT >> 20);
    let text = pando_base::encoding::decode(&bytes).unwrap_or_default().text;
    serde_json::from_str(&text).context("standard input is not the JSON of a hook event")
}

/// Filters are written for both streams together.
fn both_streams(response: &Value) -> Option<String> {
    let (stdout, stderr) = (response["stdout"].as_str()?, response["stderr"].as_str().unwrap_or_default());
    let is_apart = stdout.is_empty() || stderr.is_empty() || stdout.ends_with('\n');
    Some([stdout, if is_apart { "" } else { "\n" }, stderr].concat())
}

fn is_recall(line: &LazyLine) -> bool {
    let is_one = |argv: &[String]| matches!(argv, [program, word, ..] if Path::new(program).ends_with("pando") && word == "recall");
    line.text().contains("recall") && line.parsed().commands.iter().any(|simple| is_one(simple.argv()))
}
