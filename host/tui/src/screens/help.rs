//! The keys and commands.

use pando_protocol::{CommandHelp, slash};
use ratatui::text::{Line, Span};

use crate::draw::{self, Rows, theme};

const KEYS: &[(&str, &str)] = &[
    ("enter", "Send; during a turn, after the current tool call"),
    ("ctrl+j, alt+enter", "Start a new line"),
    ("↑ ↓", "Earlier messages"),
    ("@  /  !", "Complete a file or a command; run a command line"),
    ("ctrl+s", "Shorten long pastes, or restore them"),
    ("ctrl+g", "Write the message in $EDITOR"),
    ("esc", "Interrupt the turn"),
    ("esc twice", "Go back to an earlier message"),
    ("ctrl+c", "Cancel the goal or turn; clear the input; twice, leave"),
    ("shift+tab", "Switch between ask, accept edits and plan"),
    ("pgup, pgdn, wheel", "Scroll; ctrl+home and ctrl+end go to either end"),
    ("alt+↑, alt+↓", "Select an earlier or later tool call"),
    ("ctrl+o, click", "Expand or fold a tool call or a long message"),
    ("ctrl+r", "Flip between what the model saw and the original"),
    ("ctrl+t", "Fold or unfold the goal's status"),
    ("ctrl+y", "Copy the last reply"),
];

pub(super) fn rows(custom_commands: &[CommandHelp], width: usize) -> Rows {
    let entry = |name: &str, help: &str| {
        let beside =
            |name: &str| draw::paragraph(help, theme::PLAIN, width, Span::styled(format!("{name:22}"), theme::ACCENT));
        match name.chars().count() < 22 {
            true => beside(name),
            false => [draw::paragraph(name, theme::ACCENT, width, "".into()), beside("")].concat(),
        }
    };
    let mut rows = vec![Line::styled("Keys", theme::STRONG)];
    rows.extend(KEYS.iter().flat_map(|(keys, help)| entry(keys, help)));
    rows.extend([Line::default(), Line::styled("Commands", theme::STRONG)]);
    let commands = slash::with_built_in(custom_commands);
    rows.extend(commands.iter().flat_map(|it| entry(&format!("{} {}", it.name, it.argument), &it.help)));
    rows
}
