//! A goal's status: for editors that know Pando, and in two forms that any editor shows.

use agent_client_protocol::v1::schema::*;
use pando_base::duration;
use pando_base::markdown::escaped;
use pando_protocol::goal::{Goal, Status};
use serde_json::{Value, json};

/// Keys may be added, and none renamed or removed.
pub(crate) fn meta(goal: Option<&Goal>) -> SessionUpdate {
    let status = goal.map(|goal| {
        let mut status = json!({
            "objective": goal.objective,
            "status": goal.status.name(),
            "iteration": goal.iteration,
            "max_iterations": goal.max_iterations,
            "elapsed_time": duration::format(goal.elapsed()),
        });
        let (proof, summary) = (goal.proof.map(|proof| proof.name().to_owned()), goal.final_summary());
        for (key, words) in
            [("progress", &goal.progress), ("next_step", &goal.next_step), ("proof", &proof), ("summary", &summary)]
        {
            words.iter().filter(|words| !words.is_empty()).for_each(|words| status[key] = words.as_str().into());
        }
        status
    });
    SessionUpdate::SessionInfoUpdate(
        SessionInfoUpdate::new().meta(Meta::from_iter([("pando:goal".to_owned(), Value::from(status))])),
    )
}

pub(crate) fn plan(goal: &Goal) -> SessionUpdate {
    let state = match goal.status {
        Status::Running => PlanEntryStatus::InProgress,
        Status::Completed => PlanEntryStatus::Completed,
        _ => PlanEntryStatus::Pending,
    };
    let objective =
        format!("{} ({}, iteration {}/{})", goal.objective, goal.status.name(), goal.iteration, goal.max_iterations);
    let entry = |words: &str, state| PlanEntry::new(escaped(words), PlanEntryPriority::High, state);
    let next_step = goal.next_step.iter().map(|step| entry(step, PlanEntryStatus::Pending));
    SessionUpdate::Plan(Plan::new([entry(&objective, state)].into_iter().chain(next_step).collect()))
}

pub(crate) fn in_markdown(goal: &Goal) -> String {
    let (state, elapsed) = (goal.status.name(), duration::format(goal.elapsed()));
    let mut lines = format!("**Goal {state}** · Iteration {}/{} · {elapsed}\n", goal.iteration, goal.max_iterations);
    lines.extend(goal.details().iter().map(|detail| format!("\n- {}: {}", detail.label, escaped(&detail.words))));
    lines
}
