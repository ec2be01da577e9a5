//! Printing that survives a closed pipe and lets no stray escape code reach a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::ProgressBar;
use pando_base::text;

/// Bytes that are the command's own result, such as an original or a file.
pub(crate) fn emit(bytes: impl AsRef<[u8]>) {
    let mut stdout = io::stdout().lock();
    // The reader may have gone, as in `pando gain | head`.
    let _ = stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush());
}

/// Text that holds words of a model, a plugin or a file name.
pub(crate) fn show(words: &str) {
    if io::stdout().is_terminal() { emit(text::inert(words)) } else { emit(words) }
}

pub(crate) fn say(line: &str) {
    show(&format!("{line}\n"));
}

/// A line for the person, on stderr.
pub(crate) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::inert(line));
}

pub(crate) fn warn(message: &str) {
    note(&format!("pando: warning: {message}"));
}

/// Says that something slow is going on, until it is dropped.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn new(message: &str) -> Self {
        let bar = ProgressBar::new_spinner().with_message(text::inert(message));
        if bar.is_hidden() {
            note(message)
        } else {
            bar.enable_steady_tick(Duration::from_millis(100))
        }
        Self(bar)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// `12,345`
pub(crate) fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}

/// Rows in columns. `align` has an `l` or an `r` for each.
pub(crate) fn table(indent: &str, align: &str, rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..align.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(align.chars().zip(&widths));
        let cells: Vec<_> = cells
            .map(|(cell, (side, width))| if side == 'r' { format!("{cell:>width$}") } else { format!("{cell:width$}") })
            .collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// The lines that differ, marked `-` where they were expected and `+` where they came.
pub(crate) fn diff(expected: &str, actual: &str) -> String {
    let (expected, actual) = (format!("{expected}\n"), format!("{actual}\n"));
    similar::TextDiff::from_lines(&expected, &actual).unified_diff().header("expected", "actual").to_string()
}
