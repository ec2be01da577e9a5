//! A conversation as a file to keep or share: what a resume would show of it.

use jiff::tz::TimeZone;
use pando_base::{Error, Result, markdown, text};
use pando_protocol::goal::Goal;
use pando_protocol::transcript::{Card, Entry, Transcript};
use pando_protocol::{ExportFormat, Past};
use pando_session::StoredConversation;
use pando_session::tool::Tools;
use serde_json::{Value, json};

use super::Archive;
use crate::past;

impl Archive {
    /// `tools` give the calls their titles. None is run.
    pub fn export(&self, id: &str, tools: &dyn Tools, format: ExportFormat) -> Result<String> {
        let past = self.conversations().describe(id)?;
        let past = past.ok_or_else(|| Error::not_found("there is nothing to export before the first prompt"))?;
        let transcript = self.transcript(id, tools)?;
        let entries = transcript.entries().iter().map(|(_, entry)| entry);
        Ok(self.secrets.redact(&match format {
            ExportFormat::Markdown => heading(&past) + &entries.map(in_markdown).collect::<String>(),
            ExportFormat::Json => {
                let mut json = describe(&past);
                json["entries"] = entries.map(in_json).collect();
                format!("{json:#}\n")
            }
        }))
    }

    fn transcript(&self, id: &str, tools: &dyn Tools) -> Result<Transcript> {
        let stored = StoredConversation::load(self.conversations(), id)?;
        let goals = past::without_rewound(self.review.store.of_conversation(id)?, stored.objectives());
        let mut transcript = Transcript::default();
        past::events(stored.past_turns(tools), goals).into_iter().for_each(|event| transcript.apply(event));
        Ok(transcript)
    }
}

/// As JSON that leaves the program: keys may be added, and none renamed or removed.
pub fn describe(past: &Past) -> Value {
    json!({
        "id": past.id,
        "title": past.title,
        "named": past.is_named,
        "headless": past.is_headless,
        "folder": past.cwd.to_string_lossy(),
        "started_at": past.started_at.to_string(),
        "used_at": past.used_at.to_string(),
    })
}

fn in_json(entry: &Entry) -> Value {
    let words = |kind: &str, text: &str| json!({ "kind": kind, "text": text });
    match entry {
        Entry::Prompt(text) => words("prompt", text),
        Entry::Reply(text) => words("reply", text),
        Entry::Reasoning(text) => words("reasoning", text),
        Entry::Diff(patch) => words("diff", patch),
        Entry::Chart(chart) => words("info", &chart.as_text()),
        Entry::Info(text) => words("info", text),
        Entry::Warning(text) => words("warning", text),
        Entry::Error(text) => words("error", text),
        Entry::Tool(card) => {
            let result = card.result.as_ref();
            json!({
                "kind": "tool",
                "tool": card.tool,
                "title": card.title,
                "text": result.map(|result| &result.text),
                "failed": result.map(|result| result.failed),
                "diff": result.and_then(|result| result.diff.as_ref()),
            })
        }
        Entry::Goal(goal) => {
            json!({ "kind": "goal", "id": goal.id, "objective": goal.objective, "status": goal.status.name() })
        }
    }
}

fn heading(past: &Past) -> String {
    let started = past.started_at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    let folder = markdown::escaped(&past.cwd.to_string_lossy());
    format!("# {}\n\nConversation {}, started on {started} in {folder}\n", markdown::escaped(&past.title), past.id)
}

/// Only a reply is Markdown itself. Everything else stays text.
fn in_markdown(entry: &Entry) -> String {
    let quoted = |words: &str| format!("> {}", markdown::escaped(words.trim()).replace('\n', "\n> "));
    let block = match entry {
        Entry::Prompt(words) if words.contains('\n') => format!("## You\n\n{}", markdown::fenced("", words)),
        Entry::Prompt(words) => format!("## You\n\n{}", quoted(words)),
        Entry::Reply(words) => format!("## Pando\n\n{}", words.trim()),
        Entry::Reasoning(words) => format!("*Reasoning*\n\n{}", quoted(words)),
        Entry::Tool(card) => call_in_markdown(card),
        Entry::Goal(goal) => goal_in_markdown(goal),
        Entry::Diff(patch) => markdown::fenced("diff", patch),
        Entry::Chart(chart) => markdown::fenced("", &chart.as_text()),
        Entry::Info(words) => quoted(words),
        Entry::Warning(words) => quoted(&format!("Warning: {words}")),
        Entry::Error(words) => quoted(&format!("Error: {words}")),
    };
    format!("\n{block}\n")
}

fn call_in_markdown(Card { tool, title, result, .. }: &Card) -> String {
    let output = match result {
        Some(result) => result.diff.as_deref().map_or_else(|| text::plain(&result.text), Into::into),
        None => "[no result]".into(),
    };
    let language = if result.as_ref().is_some_and(|result| result.diff.is_some()) { "diff" } else { "" };
    let failed = if result.as_ref().is_some_and(|result| result.failed) { " (failed)" } else { "" };
    let block = markdown::fenced(language, &format!("> {title}\n{output}"));
    format!("**{}**{failed}\n\n{block}", markdown::escaped(tool))
}

fn goal_in_markdown(goal: &Goal) -> String {
    let details = goal.details().into_iter();
    let details = details.map(|detail| format!("\n- {}: {}", detail.label, markdown::escaped(&detail.words)));
    format!("**Goal {}**\n{}", goal.status.name(), details.collect::<String>())
}
