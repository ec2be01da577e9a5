//! Completions for `/` and `@`.

use std::path::Path;

use pando_protocol::{CommandHelp, slash};

const MOST_FILES: usize = 100_000;
const MOST_OFFERS: usize = 50;

pub(super) struct Offer {
    pub word: String,
    pub label: String,
    pub help: String,
    /// It can be sent as it is.
    pub is_whole: bool,
}

/// The one that is typed in full comes first.
pub(super) fn commands(custom: &[CommandHelp], start: &str) -> Vec<Offer> {
    let start = start.to_lowercase();
    let mut found = slash::with_built_in(custom);
    found.retain(|command| command.name.starts_with(&start));
    found.sort_by_key(|command| command.name != start);
    let offer = |command: CommandHelp| Offer {
        // A skill or a Markdown command costs a request, and may take arguments that it does not announce.
        is_whole: match custom.contains(&command) {
            true => command.name == start,
            false => command.argument.is_empty() || command.argument.starts_with('['),
        },
        label: format!("{:22}", format!("{} {}", command.name, command.argument)),
        word: command.name,
        help: command.help,
    };
    found.into_iter().map(offer).collect()
}

/// Those whose name starts with `words` come first, then paths that hold it, then those that hold its letters.
pub(super) fn files(paths: &[String], words: &str) -> Vec<Offer> {
    let words = words.to_lowercase();
    let rank = |path: &str| {
        let path = path.to_lowercase();
        let mut letters = path.chars();
        let is_start = path.rsplit('/').next().is_some_and(|name| name.starts_with(&words));
        words
            .chars()
            .all(|wanted| letters.any(|c| c == wanted))
            .then(|| (!is_start, !path.contains(&words), path.len()))
    };
    let mut ranked: Vec<_> = paths.iter().filter_map(|path| Some((rank(path)?, path))).collect();
    ranked.sort_unstable();
    let offer = |(_, path): (_, &String)| {
        let word = if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") };
        Offer { word, label: path.clone(), help: String::new(), is_whole: false }
    };
    ranked.into_iter().take(MOST_OFFERS).map(offer).collect()
}

/// The files below `folder` that are not ignored.
pub(crate) fn project_files(folder: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let files =
        walk.build().take(MOST_FILES).flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect()
}
