//! How a goal stands.

use pando_core::goal::{Goal, Status, StopReason, describe};
use pando_core::text;
use ratatui::text::Span;

use crate::draw::{self, Rows, clock, count, theme};

pub(super) fn label(goal: &Goal) -> Span<'static> {
    let (words, style) = match goal.status {
        Status::Running => ("● Goal running", theme::ACCENT),
        Status::Completed => ("✓ Goal completed", theme::GOOD),
        Status::Failed => ("✗ Goal failed", theme::BAD),
        Status::Blocked => ("■ Goal blocked", theme::NOTICE),
        Status::Timeout => ("◷ Goal timeout", theme::NOTICE),
        Status::Stalled => ("◌ Goal stalled", theme::NOTICE),
        Status::Cancelled => ("⊘ Goal cancelled", theme::PLAIN),
    };
    Span::styled(words, style.bold())
}

pub(super) fn figures(goal: &Goal) -> String {
    let cost = goal.cost.map(|cost| format!(" · {}", text::dollars(cost))).unwrap_or_default();
    let so_far = format!("Iteration {}/{} · {}", goal.iteration, goal.max_iterations, clock(goal.elapsed()));
    // The record's use lags by an iteration, so the status bar has it until the end.
    if goal.status == Status::Running {
        so_far
    } else {
        format!("{so_far} · {} tokens{cost}", count(goal.used.total()))
    }
}

fn reason(goal: &Goal) -> Option<String> {
    let stop = goal.stop_reason.filter(|reason| *reason != StopReason::Cancelled).map(|reason| match reason {
        StopReason::MaxIterations => "It reached the limit of iterations".to_owned(),
        StopReason::MaxDuration => "It reached the limit of time".to_owned(),
        StopReason::MaxTokens => "It reached the limit of tokens".to_owned(),
        StopReason::MaxCost => "It reached the limit of cost".to_owned(),
        StopReason::NoProgress => "Its last iterations made no progress".to_owned(),
        other => other.name().replace('_', " "),
    });
    goal.error.clone().or(goal.blocked_reason.clone()).or(stop)
}

/// One row for each detail while it runs, and all of their words once it has ended.
pub(super) fn details(goal: &Goal, width: usize) -> Rows {
    let is_running = goal.status == Status::Running;
    let list = |paths: &[String]| (!is_running && !paths.is_empty()).then(|| text::brief(&paths.join(", "), 400));
    let check = goal.checks.iter().max_by_key(|check| check.step);
    let check_style = match check.and_then(|check| check.passed.filter(|_| !check.stale)) {
        Some(true) => theme::GOOD,
        Some(false) => theme::BAD,
        None => theme::PLAIN,
    };
    let can_resume = !is_running && goal.status != Status::Completed;
    let details = [
        ("Objective", Some(text::brief(&goal.objective, 400)), theme::PLAIN),
        ("Progress", goal.progress.clone(), theme::PLAIN),
        ("Next step", goal.next_step.clone(), theme::PLAIN),
        ("Last check", check.map(describe), check_style),
        ("Reason", reason(goal), theme::PLAIN),
        ("Changed", list(&goal.changed_files), theme::PLAIN),
        ("Test edits", list(&goal.changed_tests), theme::NOTICE),
        ("Carry on", can_resume.then(|| format!("after leaving, run: pando goal resume {}", goal.id)), theme::FAINT),
    ];
    let rows = |(name, words, style): (&str, Option<String>, _)| {
        let (name, words) = (Span::styled(format!("{name:12}"), theme::FAINT), words?);
        Some(match is_running {
            true => vec![draw::cut(vec![name, Span::styled(words, style)], width)],
            false => draw::paragraph(&words, style, width, name),
        })
    };
    details.into_iter().filter_map(rows).flatten().collect()
}

/// For the transcript.
pub(crate) fn summary(goal: &Goal, width: usize) -> Rows {
    let mut rows = details(goal, width.saturating_sub(2));
    rows.iter_mut().for_each(|row| row.spans.insert(0, "  ".into()));
    rows.insert(0, draw::cut(vec![label(goal), format!(" · {}", figures(goal)).into()], width));
    rows
}
