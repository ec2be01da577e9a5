//! The JSON that leaves the program. Keys may be added, and none renamed or removed.

use pando_goal::Iteration;
use pando_ledger::json::usage;
use pando_plugin::Check;
use pando_protocol::goal::{Goal, Status};
use pando_protocol::{Event, Finished, Outcome};
use serde_json::{Value, json};

const EVENTS_VERSION: u32 = 1;

pub(crate) fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

pub(crate) fn goal(goal: &Goal) -> Value {
    json!({
        "session_id": goal.session_id,
        "goal_id": goal.id,
        "objective": goal.objective,
        "status": goal.status.name(),
        "iteration": goal.iteration,
        "max_iterations": goal.max_iterations,
        "response": goal.response.as_ref().filter(|response| !response.is_empty()),
        "summary": goal.summary,
        "proof": goal.proof.map(|proof| proof.name()),
        "progress": goal.progress,
        "next_step": goal.next_step,
        "blocked_reason": goal.blocked_reason,
        "stop_reason": goal.stop_reason.map(|reason| reason.name()),
        "error": goal.error,
        "evaluator": goal.evaluator,
        "model": goal.model,
        "resumed_from": goal.resumed_from,
        "activity": goal.activity.as_ref().filter(|_| goal.status == Status::Running),
        "worktree": goal.worktree.as_ref().map(|path| path.to_string_lossy()),
        "changed_files": goal.changed_files,
        "changed_tests": goal.changed_tests,
        "outdated_tests": goal.outdated_tests,
        "checks": goal.checks.iter().map(check).collect::<Value>(),
        "tokens_used": goal.used.total(),
        "tokens_saved": goal.saved,
        "cost_usd": goal.cost,
        "usage": usage(&goal.used),
        "started_at": format!("{:.0}", goal.started_at),
        "elapsed_seconds": goal.elapsed().as_millis() as f64 / 1000.0,
    })
}

pub(crate) fn iteration(iteration: &Iteration, turn: &pando_plugin::Turn) -> Value {
    let is_own = |number: u32| number == iteration.number;
    let commands = turn.commands.iter().filter(|run| is_own(run.iteration));
    json!({
        "iteration": iteration.number,
        "response": iteration.response,
        "progress": iteration.progress,
        "next_step": iteration.next_step,
        "progressed": iteration.progressed,
        "running": iteration.is_running,
        "messages": iteration.messages,
        "evaluator": iteration.evaluator,
        "commands": commands.map(|run| json!({ "command": run.command, "exit_code": run.exit_code })).collect::<Value>(),
        "checks": turn.checks.iter().filter(|check| is_own(check.iteration)).map(check).collect::<Value>(),
        "changed_files": turn.changed_files,
    })
}

fn check(check: &Check) -> Value {
    json!({
        "kind": check.kind.name(),
        "tool": check.tool,
        "command": check.command,
        "folder": check.folder,
        "passed": check.passed,
        "count": check.count,
        "summary": check.summary,
        "failures": check.failures,
        "stale": check.stale,
        "failed_before_edits": check.failed_before_edits,
        "by_host": check.by_host,
    })
}

/// What a prompt ended with.
pub(crate) fn answer(session_id: &str, outcome: &Outcome) -> Value {
    let (response, error) = match outcome {
        Outcome::Goal(ended) => return goal(ended),
        Outcome::Done(response) => (Some(response.as_str()), None),
        Outcome::Interrupted => (None, Some("interrupted")),
        Outcome::Failed(error) | Outcome::Refused(error) | Outcome::CutOff(error) => (None, Some(error.as_str())),
    };
    json!({ "session_id": session_id, "response": response, "error": error })
}

/// One line of `--output-format jsonl`; `None` for an event that has none.
pub(crate) fn event(session_id: &str, event: &Event) -> Option<Value> {
    let (kind, fields) = match event {
        Event::Replied { text, usage: used } => ("reply", json!({ "text": text, "usage": usage(used) })),
        Event::Retrying { reason, wait } => ("retry", json!({ "reason": reason, "wait_seconds": wait.as_secs_f64() })),
        Event::ToolStarted { call_id, tool, title } => {
            ("tool_call", json!({ "call_id": call_id, "tool": tool, "title": title }))
        }
        Event::ToolFinished(Finished { call_id, text, failed, recall_id, .. }) => {
            ("tool_result", json!({ "call_id": call_id, "text": text, "failed": failed, "recall_id": recall_id }))
        }
        Event::Saved(saving) => (
            "saving",
            json!({ "source": saving.source.name(), "baseline_tokens": saving.baseline, "actual_tokens": saving.actual }),
        ),
        Event::Goal(status) => ("goal_status", goal(status)),
        Event::Info(message) => ("info", json!({ "message": message })),
        Event::Chart(chart) => ("info", json!({ "message": chart.as_text() })),
        Event::Points(points) => ("info", json!({ "message": pando_protocol::rewind::points_as_text(points) })),
        Event::Warning(message) => ("warning", json!({ "message": message })),
        Event::Finished(outcome) => ("result", answer(session_id, outcome)),
        _ => return None,
    };
    let mut line = json!({ "version": EVENTS_VERSION, "type": kind, "session_id": session_id });
    line.as_object_mut()?.extend(fields.as_object()?.clone());
    Some(line)
}
