//! One thing in the transcript.

use pando_base::text;
use pando_protocol::paste;
use pando_protocol::transcript::Entry;
use ratatui::text::{Line, Span};

use super::Look;
use super::card::Shown;
use crate::draw::goal;
use crate::draw::{self, Highlights, Rows, diff, markdown, paragraph, theme};

/// With a blank row at the end.
pub(super) fn rows(entry: &Entry, look: &Look, width: usize, highlights: &mut Highlights) -> Rows {
    let mut rows = match entry {
        Entry::Prompt(words) if paste::is_long(words) && !look.is_expanded => folded_prompt(words, width),
        Entry::Prompt(words) => paragraph(words, theme::STRONG, width, Span::styled("› ", theme::ACCENT.bold())),
        Entry::Reply(words) if words.is_empty() => return Rows::new(),
        Entry::Reply(words) => {
            let mut rows = markdown::rows(words, width.saturating_sub(2), highlights);
            rows.iter_mut().for_each(|row| row.spans.insert(0, "  ".into()));
            rows
        }
        Entry::Reasoning(text) if look.is_expanded => {
            paragraph(text.trim(), theme::FAINT.italic(), width, Span::styled("∴ ", theme::FAINT))
        }
        Entry::Reasoning(text) => {
            let latest = text::tail(text, 2000).trim().lines().next_back().unwrap_or_default();
            vec![draw::cut(vec![Span::styled(format!("∴ {latest}"), theme::FAINT.italic())], width)]
        }
        Entry::Tool(card) => Shown { card, look }.rows(width),
        Entry::Goal(record) => goal::summary(record, width),
        Entry::Diff(patch) => diff::rows(patch, width, &"  ".into()),
        Entry::Chart(chart) => draw::chart::rows(chart, width),
        Entry::Info(words) => paragraph(words, theme::PLAIN, width, Span::styled("· ", theme::ACCENT)),
        Entry::Warning(words) => paragraph(words, theme::NOTICE, width, Span::styled("! ", theme::NOTICE)),
        Entry::Error(words) => paragraph(words, theme::BAD, width, Span::styled("✗ ", theme::BAD)),
    };
    rows.push(Line::default());
    rows
}

/// Both ends, as the request is as often after a paste as before it.
fn folded_prompt(words: &str, width: usize) -> Rows {
    const ROWS_AT_EACH_END: usize = 3;
    let bytes = paste::MOST_BYTES_UNFOLDED / 2;
    let mut rows = paragraph(text::head(words, bytes), theme::STRONG, width, Span::styled("› ", theme::ACCENT.bold()));
    let end = paragraph(text::tail(words, bytes), theme::STRONG, width, "  ".into());
    rows.truncate(ROWS_AT_EACH_END);
    let note = format!("  … {} in all · ctrl+o expands", text::plural(words.lines().count(), "line"));
    rows.push(draw::cut(vec![Span::styled(note, theme::FAINT)], width));
    rows.extend_from_slice(&end[end.len().saturating_sub(ROWS_AT_EACH_END)..]);
    rows
}

pub(super) fn welcome(folder: &str, width: usize) -> Rows {
    let name = vec![Span::styled("  Pando  ", theme::GOOD.bold()), Span::styled(folder, theme::FAINT)];
    let tips = [
        ("/goal TEXT", "works until the checks pass"),
        ("@  !  /", "attach a file, run a command, list commands"),
        ("/help", "shows the keys"),
    ];
    let tip =
        |(keys, what)| vec![Span::styled(format!("  {keys:12}"), theme::ACCENT), Span::styled(what, theme::FAINT)];
    let rows = [Vec::new(), name, Vec::new()].into_iter().chain(tips.map(tip)).chain([Vec::new()]);
    rows.map(|spans| draw::cut(spans, width)).collect()
}
