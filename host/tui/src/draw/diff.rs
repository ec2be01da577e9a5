//! Patches in colour.

use pando_base::text::hunks;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Rows, theme, wrap};

pub(super) fn style(line: &str) -> Style {
    match line.as_bytes() {
        [b'+', ..] => theme::GOOD,
        [b'-', ..] => theme::BAD,
        [b'@', b'@', ..] => theme::ACCENT.dim(),
        _ => theme::PLAIN,
    }
}

pub(crate) fn rows(patch: &str, width: usize, lead: &Span<'static>) -> Rows {
    let is_heading = |line: &str| line.starts_with("--- a/") || line.starts_with("+++ b/");
    let span = |line| Span::styled(line, if is_heading(line) { theme::STRONG } else { style(line) });
    patch.lines().flat_map(|line| wrap(vec![span(line)], width, lead, lead)).collect()
}

/// ` +3 -1`
pub(crate) fn tally(patch: &str) -> [Span<'static>; 2] {
    [('+', theme::GOOD), ('-', theme::BAD)].map(|(sign, style)| {
        Span::styled(format!(" {sign}{}", hunks(patch).lines().filter(|line| line.starts_with(sign)).count()), style)
    })
}
