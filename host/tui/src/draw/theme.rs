//! Only the terminal's own palette and no backgrounds, so that dark and light themes both work.
//! Yellow is left out, as it is unreadable on most light ones.

use ratatui::style::{Color, Style};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dim();
/// Faint, even on a coloured border.
pub(crate) const HINT: Style = FAINT.fg(Color::Reset);
pub(crate) const ACCENT: Style = Style::new().cyan();
pub(crate) const GOOD: Style = Style::new().green();
pub(crate) const BAD: Style = Style::new().red();
pub(crate) const NOTICE: Style = Style::new().magenta();
