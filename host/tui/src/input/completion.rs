//! Completions for `/` and `@`.

use std::path::Path;

use pando_protocol::SLASH_COMMANDS;

const MOST_FILES: usize = 100_000;
const MOST_OFFERS: usize = 50;

pub(super) struct Offer {
    pub word: String,
    pub label: String,
    pub help: &'static str,
    /// It can be sent as it is.
    pub is_whole: bool,
}

pub(super) fn commands(start: &str) -> Vec<Offer> {
    let start = start.to_lowercase();
    let offers = SLASH_COMMANDS.iter().filter(|command| command.name.starts_with(&start)).map(|command| Offer {
        word: command.name.to_owned(),
        label: format!("{:22}", format!("{} {}", command.name, command.argument)),
        help: command.help,
        is_whole: command.argument.is_empty() || command.argument.starts_with('['),
    });
    offers.collect()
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
        Offer { word, label: path.clone(), help: "", is_whole: false }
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
