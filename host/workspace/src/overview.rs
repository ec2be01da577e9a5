//! What a model would first look around for: the state of git, and the top of the tree.

use std::collections::BTreeMap;
use std::path::Path;

use pando_base::text;

use crate::git;

/// For the whole tree, which makes about 250 tokens.
const TREE_BYTES: usize = 800;
const MOST_ENTRIES: usize = 5000;
const DEEPEST: usize = 3;
const MOST_CHANGES: usize = 12;

/// `None` outside a repository. It runs `git status`, so the repository's config must name no program for that.
pub fn git_state(folder: &Path) -> Option<String> {
    let ask = |arguments: &[&str]| Some(String::from_utf8_lossy(&git::run(folder, arguments).ok()?).into_owned());
    let status = ask(&[
        "--no-optional-locks",
        "-c",
        "color.status=false",
        "status",
        "--short",
        "--branch",
        "--ignore-submodules",
    ])?;
    let mut lines = status.lines();
    let branch = text::brief(lines.next()?.trim_start_matches("## "), 100);
    let last = ask(&["log", "-1", "--no-show-signature", "--format=, at \"%s\""]).unwrap_or_default();
    let changes: Vec<_> = lines.map(str::trim).collect();
    let state = match changes.len() {
        0 => "clean".to_owned(),
        1..=MOST_CHANGES => text::brief(&changes.join(", "), 600),
        count => format!("{count} changed files"),
    };
    Some(text::inert(&format!("Git: {branch}{}; {state}", text::brief(&last, 90))))
}

/// A line for each folder that fits, the nearest and smallest first. `None` if there are no files.
pub fn tree(folder: &Path, may_read: impl Fn(&Path) -> bool) -> Option<String> {
    let mut listings = BTreeMap::<String, Vec<String>>::new();
    let mut ahead = std::collections::VecDeque::from([folder.to_owned()]);
    let mut room = MOST_ENTRIES;
    while let Some(here) = ahead.pop_front().filter(|_| room > 0) {
        let name = here.strip_prefix(folder).unwrap_or(&here);
        let mut walk = ignore::WalkBuilder::new(&here);
        let entries = walk.require_git(false).max_depth(Some(1)).sort_by_file_name(Ord::cmp).build().flatten().skip(1);
        let mut names = Vec::new();
        for entry in entries.take(room).filter(|entry| may_read(entry.path())) {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            names.push(format!("{}{}", entry.file_name().display(), if is_folder { "/" } else { "" }));
            ahead.extend((is_folder && name.iter().count() + 1 < DEEPEST).then(|| entry.into_path()));
        }
        room = room.saturating_sub(names.len() + 20);
        listings.insert(name.display().to_string(), names);
    }
    let top = listings.remove("").filter(|names| !names.is_empty())?;
    let top = format!("Files: {}", text::brief(&top.join(" "), TREE_BYTES * 3 / 4));
    let mut lines: Vec<_> =
        listings.iter().map(|(name, names)| (name, format!("{name}/: {}", names.join(" ")))).collect();
    // Code is what a task is most likely to need.
    let is_aside =
        |name: &str| name.split('/').any(|part| ["doc", "docs", "examples", "test", "tests", "vendor"].contains(&part));
    lines.sort_by_key(|(name, line)| (is_aside(name), name.matches('/').count(), line.len()));
    let mut room = TREE_BYTES.saturating_sub(top.len());
    lines.retain(|(name, line)| {
        !listings[*name].is_empty() && room.checked_sub(line.len()).map(|rest| room = rest).is_some()
    });
    lines.sort();
    Some(text::inert(&lines.into_iter().fold(top, |all, (_, line)| all + "\n" + &line)))
}
