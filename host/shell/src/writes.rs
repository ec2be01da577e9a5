//! Whether a command line can change files. One that cannot costs the journal no scan. No permission rests on this.

use std::path::PathBuf;
use std::sync::LazyLock;

use pando_base::text;
use regex::Regex;

use crate::{CommandLine, LISTS, Role, SimpleCommand};

/// Beyond the read-only commands, these have no way to write a file.
const HARMLESS: [&str; 24] = [
    ":", "[", "[[", "comm", "df", "export", "false", "file", "id", "jq", "od", "printf", "ps", "read", "readlink",
    "realpath", "rev", "seq", "set", "sleep", "tac", "test", "tr", "uname",
];

/// A script of `sed` that only prints lines, by their numbers or by simple patterns.
static PRINTS_LINES: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(?:(?:[0-9$,+~ ]|/[^/\\\[]*/)*[pq]\s*;?\s*)+$"));

impl CommandLine {
    pub fn may_write(&self) -> bool {
        !self.is_surely_understood() || self.commands.iter().any(SimpleCommand::may_write)
    }

    /// The words that may be files which it changes, from the working directory.
    pub fn written_paths(&self) -> Vec<PathBuf> {
        let of = |command: &SimpleCommand| {
            let is_editor = command.role != Role::Tool || matches!(command.program(), "sed" | "perl" | "truncate");
            let arguments = command.argv().iter().skip(1).filter(|word| is_editor && !word.starts_with('-'));
            let arguments = arguments.filter(|_| !LISTS.is_read_only(command.argv()));
            arguments.chain(&command.redirected).map(|word| command.folder.join(word)).collect::<Vec<_>>()
        };
        self.commands.iter().flat_map(of).collect()
    }
}

impl SimpleCommand {
    fn may_write(&self) -> bool {
        let typed = &self.layers[0];
        let only_prints = match typed.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => true,
            ["sed", "-n", script, ref files @ ..] => {
                PRINTS_LINES.is_match(script) && !files.iter().any(|file| file.starts_with('-'))
            }
            ["sort", ref rest @ ..] => !rest.iter().any(|word| word.starts_with('-') && word.contains('o')),
            ["uniq", ref rest @ ..] => rest.iter().all(|word| word.starts_with('-')),
            [program, ..] => HARMLESS.contains(&program) || LISTS.is_read_only(typed),
        };
        !only_prints || !self.redirected.is_empty()
    }
}
