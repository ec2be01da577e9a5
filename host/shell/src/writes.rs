//! Whether a command line can change files. One that cannot costs the journal no scan. No permission rests on this.

use std::sync::LazyLock;

use pando_base::text;
use regex::Regex;

use crate::{CommandLine, LISTS, SimpleCommand};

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
}

impl SimpleCommand {
    pub fn may_write(&self) -> bool {
        let is_timed =
            |layer: &&Vec<String>| layer.first().is_some_and(|word| matches!(word.as_str(), "timeout" | "nice"));
        let typed = self.layers.iter().find(|layer| !is_timed(layer)).unwrap_or(&self.layers[0]);
        let only_prints = match typed.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => true,
            ["sed", "-n", script, ref files @ ..] => {
                PRINTS_LINES.is_match(script) && !files.iter().any(|file| file.starts_with('-'))
            }
            ["awk", script, ref files @ ..] => {
                !script.contains(['>', '|', '@', '`'])
                    && !script.contains("system")
                    && ![script].iter().chain(files).any(|word| word.starts_with('-'))
            }
            ["sort", ref rest @ ..] => !rest.iter().any(|word| word.starts_with('-') && word.contains('o')),
            ["uniq", ref rest @ ..] => rest.iter().all(|word| word.starts_with('-')),
            [program, ..] => HARMLESS.contains(&program) || LISTS.is_read_only(typed),
        };
        !only_prints || !self.redirected.is_empty()
    }
}
