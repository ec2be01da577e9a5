//! A tool call: a heading and a few lines, or all of it.

use pando_core::session::Finished;
use pando_core::text;
use ratatui::text::{Line, Span};

use crate::draw::{self, Rows, count, diff, theme};

const OUTPUT_LINES: usize = 4;
const DIFF_ROWS: usize = 14;

#[derive(Default)]
pub(crate) struct Card {
    pub call_id: String,
    pub tool: String,
    pub title: String,
    /// The latest output of a command that is running.
    pub live: String,
    pub result: Option<Finished>,
    /// Shown in place of what the model saw.
    pub original: Option<String>,
    pub is_expanded: bool,
}

impl Card {
    pub(super) fn rows(&self, width: usize) -> Rows {
        let (lead, mut rows) = (Span::styled("  │ ", theme::FAINT), self.heading(width));
        let note = |words: String| draw::cut(vec![lead.clone(), Span::styled(words, theme::FAINT)], width);
        let output = self.original.as_ref().or(self.result.as_ref().map(|result| &result.text)).unwrap_or(&self.live);
        let output = text::plain(output.trim_end());
        if let Some(patch) = self.patch() {
            let all = diff::rows(diff::hunks(patch), width, &lead);
            let hidden = if self.is_expanded { 0 } else { all.len().saturating_sub(DIFF_ROWS) };
            rows.extend_from_slice(&all[..all.len() - hidden]);
            rows.extend((hidden > 0).then(|| note(format!("… {} · ctrl+o", text::plural(hidden, "more line")))));
        } else if self.is_expanded || self.original.is_some() {
            rows.extend(output.lines().flat_map(|line| draw::wrap(vec![line.into()], width, &lead, &lead)));
        } else if self.tool == "bash" || self.has_failed() {
            let lines: Vec<_> = output.lines().filter(|line| self.is_worth_a_row(line)).collect();
            let hidden = if lines.len() > OUTPUT_LINES + 1 { lines.len() - OUTPUT_LINES } else { 0 };
            rows.extend((hidden > 0).then(|| note(format!("… {} · ctrl+o", text::plural(hidden, "earlier line")))));
            rows.extend(lines[hidden..].iter().map(|line| note((*line).to_owned())));
        }
        rows.extend(self.saving(width));
        rows
    }

    /// A folded card's own marks stand for those that the model gets.
    fn is_worth_a_row(&self, line: &str) -> bool {
        let is_recall_mark = line.starts_with('[') && self.recall_id().is_some_and(|id| line.contains(id));
        !line.trim().is_empty() && line != "[exit code 0]" && !is_recall_mark
    }

    fn patch(&self) -> Option<&str> {
        self.result.as_ref()?.diff.as_deref().filter(|patch| !patch.is_empty())
    }

    fn has_failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.failed)
    }

    pub(super) fn recall_id(&self) -> Option<&str> {
        self.result.as_ref()?.recall_id.as_deref()
    }

    fn heading(&self, width: usize) -> Rows {
        let mark = match &self.result {
            None => Span::styled("○ ", theme::ACCENT),
            Some(result) if result.failed => Span::styled("✗ ", theme::BAD),
            Some(_) => Span::styled("✓ ", theme::GOOD),
        };
        let mut spans = vec![Span::styled(&self.tool, theme::STRONG), " ".into(), self.title.as_str().into()];
        match (self.patch(), &self.result) {
            (Some(patch), _) => spans.extend(diff::tally(patch)),
            (None, Some(result)) if self.tool != "bash" && !result.failed => spans
                .push(Span::styled(format!(" · {}", text::plural(result.text.lines().count(), "line")), theme::FAINT)),
            _ => {}
        }
        if self.is_expanded {
            return draw::wrap(spans, width, &mark, &"  ".into());
        }
        spans.insert(0, mark);
        vec![draw::cut(spans, width)]
    }

    fn saving(&self, width: usize) -> Option<Line<'static>> {
        let figures = match &self.result.as_ref()?.saving {
            Some(saving) => {
                let by = saving.mode.as_deref().unwrap_or(saving.source.name());
                format!("{} → {} tokens · {by}", count(saving.baseline), count(saving.actual))
            }
            None => self.recall_id().map(|_| "shortened".to_owned())?,
        };
        let hint = match (&self.original, self.recall_id()) {
            (Some(_), _) => " · this is the original; ctrl+r flips back",
            (None, Some(_)) => " · ctrl+r shows the original",
            (None, None) => "",
        };
        let spans = [("  ╰ ", theme::FAINT), (&figures, theme::GOOD), (hint, theme::FAINT)];
        Some(draw::cut(spans.map(|(words, style)| Span::styled(words, style)).into(), width))
    }
}
