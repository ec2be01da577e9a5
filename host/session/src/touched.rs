//! The files and folders that calls have worked on, which decides the instructions that the model needs.

use std::path::PathBuf;

use pando_config::{Config, rules};

use crate::tool::Access;

const MOST_PATHS: usize = 500;

/// For a command line, those that its words name. Blocks.
pub(crate) fn paths(accesses: &[Access], config: &Config) -> Vec<PathBuf> {
    let of_access = |access: Access| match access {
        Access::Read(path) | Access::Write(path) => vec![path],
        Access::Command(line) => {
            let named = line.parsed().commands.iter().flat_map(|command| {
                let words = command.argv().iter().skip(1).chain(&command.redirected).map(String::as_str);
                words.chain(["."]).flat_map(move |word| rules::paths_of(word, command, config))
            });
            named.take(MOST_PATHS).filter(|path| path.exists()).collect()
        }
        _ => Vec::new(),
    };
    accesses.iter().flat_map(Access::each).flat_map(of_access).collect()
}
