//! The JSON of conversations. Keys may be added, and none renamed or removed.

use pando_base::text;
use pando_ledger::Saving;
use pando_protocol::chart::{Bar, Chart, Group};
use pando_protocol::goal::{Goal, Status, Tone};
use pando_protocol::rewind::{Choice, Point, points_as_text};
use pando_protocol::transcript::{Card, Entry, Offer, Transcript};
use pando_protocol::{Event, Finished, Mode, Question};
use serde_json::{Value, json};

use crate::markdown;

/// `{"goal": G}`, in the form that Go Pando's clients know.
pub(crate) fn goal_status(goal: Option<&Goal>) -> Value {
    json!({ "goal": goal.map(self::goal) })
}

fn goal(goal: &Goal) -> Value {
    let mut json = json!({
        "objective": goal.objective,
        "status": goal.status.name(),
        "iteration": goal.iteration,
        "maxIterations": goal.max_iterations,
        "startedAt": goal.started_at.as_second(),
    });
    let (proof, summary) = (goal.proof.map(|proof| proof.name().to_owned()), goal.final_summary());
    for (key, words) in
        [("progress", &goal.progress), ("nextStep", &goal.next_step), ("proof", &proof), ("summary", &summary)]
    {
        words.iter().filter(|words| !words.is_empty()).for_each(|words| json[key] = words.as_str().into());
    }
    if goal.status != Status::Running {
        json["completedAt"] = goal.updated_at.as_second().into();
    }
    json
}

/// With all that the status component shows.
fn goal_in_full(record: &Goal) -> Value {
    let tone = |tone| match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Notice => "notice",
        Tone::Faint => "faint",
    };
    let details = record.details().into_iter();
    let mut json = goal(record);
    json["details"] = details.map(|it| json!({ "label": it.label, "text": it.words, "tone": tone(it.tone) })).collect();
    json["autoApprove"] = record.auto_approve.into();
    json["elapsedSeconds"] = record.elapsed().as_secs_f64().into();
    json
}

fn question(question: &Question) -> Value {
    json!({
        "id": question.id,
        "tool": text::spelt_out(&question.tool),
        "title": text::spelt_out(&question.title),
        "diff": question.diff.as_ref().map(|patch| text::spelt_out(text::hunks(&patch.replace("\r\n", "\n")))),
        "rule": text::spelt_out(&question.rule),
    })
}

pub(crate) fn saving(saving: &Saving) -> Value {
    json!({ "baselineTokens": saving.baseline, "actualTokens": saving.actual, "by": saving.by() })
}

fn result(result: &Finished) -> Value {
    json!({
        "callId": result.call_id,
        "text": text::plain(&result.text),
        "failed": result.failed,
        "diff": result.diff.as_deref().map(text::hunks).filter(|patch| !patch.is_empty()),
        "recallId": result.recall_id,
        "saving": result.saving.as_ref().map(saving),
    })
}

fn card(card: &Card) -> Value {
    json!({ "tool": card.tool, "title": card.title, "live": card.live, "result": card.result.as_ref().map(result) })
}

fn chart(chart: &Chart) -> Value {
    let bar = |it: &Bar| json!({ "label": it.label, "amount": it.amount, "share": it.share, "percent": it.percent(), "detail": it.detail });
    let group = |it: &Group| json!({ "heading": it.heading, "bars": it.bars.iter().map(bar).collect::<Value>() });
    json!({ "title": chart.title, "summary": chart.summary, "groups": chart.groups.iter().map(group).collect::<Value>() })
}

fn point(point: &Point) -> Value {
    let choice = |it: Choice| json!({ "label": it.label, "help": it.help, "command": it.command });
    let choices: Value = point.choices().into_iter().map(choice).collect();
    json!({ "number": point.number, "text": point.text, "changes": point.changes(), "choices": choices })
}

fn entry(index: usize, entry: &Entry) -> Value {
    let words = |words: &str| json!({ "text": words });
    let (kind, mut json) = match entry {
        Entry::Prompt(text) => ("prompt", json!({ "text": text, "isLong": pando_protocol::paste::is_long(text) })),
        Entry::Reply(text) => ("reply", json!({ "text": text, "markdown": markdown::steps(text) })),
        Entry::Reasoning(text) => ("reasoning", words(text)),
        Entry::Tool(call) => ("tool", card(call)),
        Entry::Goal(record) => ("goal", json!({ "goal": goal_in_full(record) })),
        Entry::Diff(patch) => ("diff", words(patch)),
        Entry::Chart(figures) => ("chart", chart(figures)),
        Entry::Info(text) => ("info", words(text)),
        Entry::Warning(text) => ("warning", words(text)),
        Entry::Error(text) => ("error", words(text)),
    };
    (json["index"], json["kind"]) = (index.into(), kind.into());
    json
}

/// A conversation's state, with the entries that have changed since the revision `seen`.
pub(crate) fn view(transcript: &Transcript, mode: Mode, seen: u64) -> Value {
    let changed = transcript.entries().iter().enumerate().filter(|(_, (revision, _))| *revision > seen);
    let totals = &transcript.totals;
    let (points, draft) = match transcript.offer_since(seen) {
        Some(Offer::Points(points)) => (Some(points.iter().map(point).collect::<Value>()), None),
        Some(Offer::Draft(message)) => (None, Some(message)),
        None => (None, None),
    };
    json!({
        "entries": changed.map(|(index, (_, changed))| entry(index, changed)).collect::<Value>(),
        "entryCount": transcript.entries().len(),
        "points": points,
        "draft": draft,
        "effort": totals.effort,
        "working": transcript.working_since.is_some(),
        "goal": transcript.goal.as_deref().map(goal_in_full),
        "questions": transcript.questions.iter().map(question).collect::<Value>(),
        "queued": transcript.queue(),
        "name": transcript.name,
        "mode": mode.name(),
        "model": totals.model,
        "contextTokens": totals.context_tokens,
        "contextWindow": totals.context_window,
        "usedTokens": totals.used.total(),
        "savedTokens": totals.saved,
        "savedPercent": totals.percent_saved,
        "costUsd": totals.cost,
    })
}

/// The name and data of an event of `/chat/stream`; `None` for one that it leaves out.
pub(crate) fn event(event: &Event) -> Option<(&'static str, Value)> {
    let words = |text: &str| json!({ "text": text });
    Some(match event {
        Event::Text(piece) => ("content_delta", words(piece)),
        Event::Reasoning(piece) => ("thinking_delta", words(piece)),
        Event::Retrying { reason, wait } => ("retry", words(&pando_protocol::retry_notice(reason, *wait))),
        Event::ToolStarted { call_id, tool, title } => {
            ("tool_call", json!({ "callId": call_id, "tool": tool, "title": title }))
        }
        Event::ToolFinished(finished) => ("tool_result", result(finished)),
        Event::Permission(asked) => ("permission_request", question(asked)),
        Event::Goal(goal) => ("goal_status", goal_status(Some(goal))),
        Event::Info(text) | Event::Diff(text) => ("info", words(text)),
        Event::Chart(chart) => ("info", words(&chart.as_text())),
        Event::Points(points) => ("info", words(&points_as_text(points))),
        Event::Warning(text) => ("warning", words(text)),
        _ => return None,
    })
}
