//! A tool call: a heading and a few lines, or all of it.

use pando_base::text;
use pando_protocol::transcript::Card;
use ratatui::text::{Line, Span};

use super::Look;
use crate::draw::{self, Rows, count, diff, theme};

const OUTPUT_LINES: usize = 4;
const DIFF_ROWS: usize = 14;

pub(super) struct Shown<'a> {
    pub card: &'a Card,
    pub look: &'a Look,
}

impl Shown<'_> {
    pub(super) fn rows(&self, width: usize) -> Rows {
        let (lead, mut rows) = (Span::styled("  │ ", theme::FAINT), self.heading(width));
        let note = |words: String| draw::cut(vec![lead.clone(), Span::styled(words, theme::FAINT)], width);
        let output = self
            .look
            .original
            .as_ref()
            .or(self.card.result.as_ref().map(|result| &result.text))
            .unwrap_or(&self.card.live);
        let output = text::plain(output.trim_end());
        if let Some(patch) = self.patch() {
            let all = diff::rows(text::hunks(patch), width, &lead);
            let hidden = if self.look.is_expanded { 0 } else { all.len().saturating_sub(DIFF_ROWS) };
            rows.extend_from_slice(&all[..all.len() - hidden]);
            rows.extend((hidden > 0).then(|| note(format!("… {} · ctrl+o", text::plural(hidden, "more line")))));
        } else if self.look.is_expanded || self.look.original.is_some() {
            rows.extend(output.lines().flat_map(|line| draw::wrap(vec![line.into()], width, &lead, &lead)));
        } else if self.card.tool == "bash" || self.has_failed() {
            let lines: Vec<_> = output.lines().filter(|line| self.is_worth_a_row(line)).collect();
            let hidden = if lines.len() > OUTPUT_LINES + 1 { lines.len() - OUTPUT_LINES } else { 0 };
            rows.extend((hidden > 0).then(|| note(format!("… {} · ctrl+o", text::plural(hidden, "earlier line")))));
            rows.extend(lines[hidden..].iter().map(|line| note((*line).to_owned())));
        }
        rows.extend(self.saving(width));
        rows
    }

    /// A folded card shows the exit status and savings itself, so it hides the model's markers for them.
    fn is_worth_a_row(&self, line: &str) -> bool {
        let is_recall_mark = line.starts_with('[') && self.recall_id().is_some_and(|id| line.contains(id));
        !line.trim().is_empty() && line != "[exit code 0]" && !is_recall_mark
    }

    fn patch(&self) -> Option<&str> {
        self.card.result.as_ref()?.diff.as_deref().filter(|patch| !patch.is_empty())
    }

    fn has_failed(&self) -> bool {
        self.card.result.as_ref().is_some_and(|result| result.failed)
    }

    fn recall_id(&self) -> Option<&str> {
        self.card.result.as_ref()?.recall_id.as_deref()
    }

    fn heading(&self, width: usize) -> Rows {
        let mark = match &self.card.result {
            None => Span::styled("○ ", theme::ACCENT),
            Some(result) if result.failed => Span::styled("✗ ", theme::BAD),
            Some(_) => Span::styled("✓ ", theme::GOOD),
        };
        let mut spans = vec![Span::styled(&self.card.tool, theme::STRONG), " ".into(), self.card.title.as_str().into()];
        match (self.patch(), &self.card.result) {
            (Some(patch), _) => spans.extend(diff::tally(patch)),
            (None, Some(result)) if self.card.tool != "bash" && !result.failed => spans
                .push(Span::styled(format!(" · {}", text::plural(result.text.lines().count(), "line")), theme::FAINT)),
            _ => {}
        }
        if self.look.is_expanded {
            return draw::wrap(spans, width, &mark, &"  ".into());
        }
        spans.insert(0, mark);
        vec![draw::cut(spans, width)]
    }

    fn saving(&self, width: usize) -> Option<Line<'static>> {
        let figures = match &self.card.result.as_ref()?.saving {
            Some(saving) => format!("{} → {} tokens · {}", count(saving.baseline), count(saving.actual), saving.by()),
            None => self.recall_id().map(|_| "shortened".to_owned())?,
        };
        let hint = match (&self.look.original, self.recall_id()) {
            (Some(_), _) => " · this is the original; ctrl+r switches back",
            (None, Some(_)) => " · ctrl+r shows the original",
            (None, None) => "",
        };
        let spans = [("  ╰ ", theme::FAINT), (&figures, theme::GOOD), (hint, theme::FAINT)];
        Some(draw::cut(spans.map(|(words, style)| Span::styled(words, style)).into(), width))
    }
}
