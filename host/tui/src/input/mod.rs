//! Where the person types.

mod completion;
mod composer;
mod line;
mod pastes;

use ratatui_textarea::TextArea;

pub(crate) use self::completion::project_files;
pub(crate) use self::composer::Composer;
pub(crate) use self::line::LineInput;
pub(crate) use self::pastes::Message;
use crate::draw::theme;

fn text_area() -> TextArea<'static> {
    let mut area = TextArea::default();
    area.set_cursor_line_style(theme::PLAIN);
    area.set_placeholder_style(theme::FAINT);
    area
}

/// Terminals paste a line break as a carriage return.
fn pasted(text: &str) -> String {
    pando_base::text::inert(&text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Ctrl+U and Ctrl+_ work as in a shell.
fn edit(area: &mut TextArea, key: crossterm::event::KeyEvent) {
    use crossterm::event::{KeyCode, KeyModifiers};
    match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('u')) => area.delete_line_by_head(),
        (KeyModifiers::CONTROL, KeyCode::Char('_' | '7' | '/')) => area.undo(),
        _ => area.input(key),
    };
}
