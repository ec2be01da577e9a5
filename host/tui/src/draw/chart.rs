//! The answers to `/context` and `/cost`.

use pando_protocol::chart::{Bar, Chart};
use ratatui::text::{Line, Span};

use super::{Rows, cut, paragraph, theme};

const LONGEST_BAR: usize = 30;
const INDENT: &str = "  ";

pub(crate) fn rows(chart: &Chart, width: usize) -> Rows {
    let mut rows = paragraph(&chart.title, theme::STRONG, width, Span::styled("· ", theme::ACCENT));
    rows.extend(paragraph(&chart.summary.join(" "), theme::PLAIN, width, INDENT.into()));
    for group in &chart.groups {
        rows.push(Line::default());
        rows.extend(group.heading.map(|heading| cut(vec![INDENT.into(), Span::styled(heading, theme::STRONG)], width)));
        rows.extend(group.bars.iter().map(|bar| row(bar, chart.widest_label(), width)));
    }
    rows
}

fn row(bar: &Bar, labels: usize, width: usize) -> Line<'static> {
    let figures = Span::raw(format!("{INDENT}{}", bar.columns(labels)));
    let room = (width.saturating_sub(figures.width()) / 2).min(LONGEST_BAR);
    let blocks = Span::styled("▇".repeat((bar.share.clamp(0.0, 1.0) * room as f64).ceil() as usize), theme::ACCENT);
    cut(vec![figures, blocks, Span::styled(format!(" {}", bar.detail), theme::FAINT)], width)
}
