//! Turns text into styled rows of a given width.

pub(crate) mod chart;
pub(crate) mod diff;
pub(crate) mod goal;
mod highlight;
pub(crate) mod markdown;
mod table;
pub(crate) mod theme;
mod wrap;

pub(crate) use pando_base::text::count;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Scrollbar, ScrollbarState};

pub(crate) use self::highlight::Highlights;
pub(crate) use self::wrap::{cut, padded, paragraph, wrap};

pub(crate) type Rows = Vec<Line<'static>>;

/// The columns that a panel's border and padding take.
pub(crate) const PANEL_MARGIN: u16 = 4;

/// Draws a border, and gives the room inside it.
pub(crate) fn panel(frame: &mut Frame, area: Rect, title: Span, hint: &str) -> Rect {
    let spaced = |words: &str| if words.is_empty() { String::new() } else { format!(" {words} ") };
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(title.style.fg.map_or(theme::FAINT, Into::into))
        .padding(Padding::horizontal(1))
        .title(Span::styled(spaced(&title.content), title.style.bold().not_dim()))
        .title_bottom(Line::styled(spaced(hint), theme::HINT).right_aligned());
    let inside = block.inner(area);
    frame.render_widget(block, area);
    inside
}

pub(crate) fn rows(frame: &mut Frame, area: Rect, rows: impl IntoIterator<Item = Line<'static>>) {
    frame.render_widget(Paragraph::new(rows.into_iter().take(area.height.into()).collect::<Rows>()), area);
}

/// Marks on the border of a panel how far its rows are scrolled, if some are out of view.
pub(crate) fn scrollbar(frame: &mut Frame, inside: Rect, first: usize, total: usize) {
    let hidden = total.saturating_sub(inside.height.into());
    if hidden > 0 && !inside.is_empty() {
        let bar = Scrollbar::default().begin_symbol(None).end_symbol(None).track_symbol(None).thumb_symbol("┃");
        let mut state = ScrollbarState::new(hidden + 1).position(first);
        frame.render_stateful_widget(bar, Rect { width: inside.width + PANEL_MARGIN / 2, ..inside }, &mut state);
    }
}

/// The height that `count` rows ask for.
pub(crate) fn height(count: usize) -> u16 {
    count.min(1000) as u16
}

/// One choice of a list.
pub(crate) fn choice(label: &str, detail: &str, is_selected: bool, width: usize) -> Line<'static> {
    let (mark, style) = if is_selected { ("› ", theme::ACCENT.bold()) } else { ("  ", theme::PLAIN) };
    cut(vec![Span::styled(format!("{mark}{label}"), style), Span::styled(format!("  {detail}"), theme::FAINT)], width)
}

/// `7s`, `2m 05s`, `1h 20m`
pub(crate) fn clock(time: std::time::Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
