//! Shows a goal's status.

use pando_base::text;
use pando_protocol::goal::{Detail, Goal, Status, Tone};
use ratatui::text::Span;

use crate::draw::{self, Rows, clock, count, theme};

pub(crate) fn label(goal: &Goal) -> Span<'static> {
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

pub(crate) fn figures(goal: &Goal) -> String {
    let cost = goal.cost.map(|cost| format!(" · {}", text::dollars(cost))).unwrap_or_default();
    let so_far = format!("Iteration {}/{} · {}", goal.iteration, goal.max_iterations, clock(goal.elapsed()));
    // The record's token usage lags by an iteration, so only the status bar shows usage until the goal ends.
    if goal.status == Status::Running {
        so_far
    } else {
        format!("{so_far} · {} tokens{cost}", count(goal.used.total()))
    }
}

/// One row for each detail while it runs, and their full text once it has ended.
pub(crate) fn details(goal: &Goal, width: usize) -> Rows {
    let rows = |Detail { label, words, tone }| {
        let label = Span::styled(format!("{label:12}"), theme::FAINT);
        let style = match tone {
            Tone::Plain => theme::PLAIN,
            Tone::Good => theme::GOOD,
            Tone::Bad => theme::BAD,
            Tone::Notice => theme::NOTICE,
            Tone::Faint => theme::FAINT,
        };
        match goal.status {
            Status::Running => vec![draw::cut(vec![label, Span::styled(words, style)], width)],
            _ => draw::paragraph(&words, style, width, label),
        }
    };
    goal.details().into_iter().flat_map(rows).collect()
}

/// For the transcript.
pub(crate) fn summary(goal: &Goal, width: usize) -> Rows {
    let mut rows = details(goal, width.saturating_sub(2));
    rows.iter_mut().for_each(|row| row.spans.insert(0, "  ".into()));
    rows.insert(0, draw::cut(vec![label(goal), format!(" · {}", figures(goal)).into()], width));
    rows
}
