//! The bottom row, and the row that says that work is going on.

use std::time::Duration;

use pando_base::text;
use pando_protocol::{Mode, Totals};
use ratatui::text::{Line, Span};

use crate::draw::{self, clock, count, theme};

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
pub(super) const TICK: Duration = Duration::from_millis(250);

pub(super) fn working(time: Duration, width: usize) -> Line<'static> {
    let spinner = SPINNER[(time.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
    let rest = Span::styled(format!(" · {} · esc interrupts", clock(time)), theme::FAINT);
    draw::cut(vec![Span::styled(format!("{spinner} Working"), theme::ACCENT), rest], width)
}

/// `unasked` names why every call is approved, if it is. On a narrow screen, the model's name is cut first.
pub(super) fn bar(totals: &Totals, mode: Mode, unasked: Option<&'static str>, width: usize) -> Line<'static> {
    let mode = match mode {
        Mode::Plan => Span::styled(" plan ", theme::ACCENT.bold()),
        _ if let Some(why) = unasked => Span::styled(format!(" {why} "), theme::BAD.bold()),
        Mode::AcceptEdits => Span::styled(" accept edits ", theme::NOTICE.bold()),
        Mode::Ask => Span::raw(" ask "),
    };
    let full = totals.context_tokens * 100 / totals.context_window.max(1);
    let cost = totals.cost.map(|cost| format!(" · {}", text::dollars(cost))).unwrap_or_default();
    let figures = [
        Span::styled(format!(" context {full}%"), if full >= 80 { theme::BAD } else { theme::FAINT }),
        Span::styled(format!(" · {} used{cost} · ", count(totals.used.total())), theme::FAINT),
        Span::styled(
            format!("{}% saved ", totals.percent_saved.floor()),
            if totals.percent_saved >= 1.0 { theme::GOOD } else { theme::FAINT },
        ),
    ];
    let room = width.saturating_sub(mode.width() + figures.iter().map(Span::width).sum::<usize>());
    let name = totals.effort.as_ref().map_or(totals.model.clone(), |effort| format!("{} ({effort})", totals.model));
    let id = name.split_once('.').filter(|_| name.len() + 2 > room).map_or(&*name, |(_, id)| id);
    let model = if room > 3 { draw::padded(&format!("· {id}"), room) } else { String::new() };
    draw::cut([mode, Span::styled(model, theme::FAINT)].into_iter().chain(figures).collect(), width)
}
