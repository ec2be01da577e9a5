//! One thing in the transcript.

use pando_core::goal::Goal;
use pando_core::text;
use ratatui::text::{Line, Span};

use super::Card;
use crate::draw::{self, Highlights, Rows, markdown, paragraph, theme};
use crate::view::goal;

pub(crate) enum Entry {
    /// With the working directory.
    Welcome(String),
    Prompt(String),
    Reply(String),
    Reasoning {
        text: String,
        is_expanded: bool,
    },
    Tool(Box<Card>),
    /// How one ended.
    Goal(Box<Goal>),
    Info(String),
    Warning(String),
    Error(String),
}

impl Entry {
    pub(super) fn expansion(&mut self) -> Option<&mut bool> {
        match self {
            Self::Tool(card) => Some(&mut card.is_expanded),
            Self::Reasoning { is_expanded, .. } => Some(is_expanded),
            _ => None,
        }
    }

    /// With a blank row at the end.
    pub(super) fn rows(&self, width: usize, highlights: &mut Highlights) -> Rows {
        let mut rows = match self {
            Self::Welcome(folder) => welcome(folder, width),
            Self::Prompt(words) => paragraph(words, theme::STRONG, width, Span::styled("› ", theme::ACCENT.bold())),
            Self::Reply(words) => {
                let mut rows = markdown::rows(words, width.saturating_sub(2), highlights);
                rows.iter_mut().for_each(|row| row.spans.insert(0, "  ".into()));
                rows
            }
            Self::Reasoning { text, is_expanded: true } => {
                paragraph(text.trim(), theme::FAINT.italic(), width, Span::styled("∴ ", theme::FAINT))
            }
            Self::Reasoning { text, .. } => {
                let latest = text::tail(text, 2000).trim().lines().next_back().unwrap_or_default();
                vec![draw::cut(vec![Span::styled(format!("∴ {latest}"), theme::FAINT.italic())], width)]
            }
            Self::Tool(card) => card.rows(width),
            Self::Goal(record) => goal::summary(record, width),
            Self::Info(words) => paragraph(words, theme::PLAIN, width, Span::styled("· ", theme::ACCENT)),
            Self::Warning(words) => paragraph(words, theme::NOTICE, width, Span::styled("! ", theme::NOTICE)),
            Self::Error(words) => paragraph(words, theme::BAD, width, Span::styled("✗ ", theme::BAD)),
        };
        rows.push(Line::default());
        rows
    }
}

fn welcome(folder: &str, width: usize) -> Rows {
    let name = vec![Span::styled("  Pando  ", theme::GOOD.bold()), Span::styled(folder, theme::FAINT)];
    let tips = [
        ("/goal TEXT", "works until the checks pass"),
        ("@  !  /", "name a file, run a command, list commands"),
        ("/help", "shows the keys"),
    ];
    let tip =
        |(keys, what)| vec![Span::styled(format!("  {keys:12}"), theme::ACCENT), Span::styled(what, theme::FAINT)];
    [Vec::new(), name, Vec::new()].into_iter().chain(tips.map(tip)).map(|spans| draw::cut(spans, width)).collect()
}
