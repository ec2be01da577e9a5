//! `glob`, `grep` and `ls`. All honour ignore files and follow no symlink, unless the call names the folder.

mod grep;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;
use pando_base::{Error, Result};
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_shorten::{Listing, Raw, Row};
use pando_workspace::Gate;
use pando_workspace::code::CodeIndex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::Tool;
use crate::tool::{BlockingCall, number};

/// A search stops at this many results, and says so.
const MOST_FOUND: usize = 20_000;
/// For a pattern that no other file matches.
const MOST_IGNORED_SEARCHED: usize = 200_000;
const MOST_IGNORED_SHOWN: usize = 20;

/// `index` gives the hint of related files.
pub fn tools(gate: Arc<Gate>, index: Arc<CodeIndex>) -> [Tool; 3] {
    let files = Arc::new(Files { gate, index });
    [
        Tool::blocking::<Glob>("glob", "Find files by a pattern, or without one list a folder.", &files),
        Tool::blocking::<grep::Grep>("grep", "Search files for a regex.", &files),
        Tool::blocking::<Ls>("ls", "List a folder, two levels deep.", &files).merged(),
    ]
}

struct Files {
    gate: Arc<Gate>,
    index: Arc<CodeIndex>,
}

/// The arguments that all three share.
#[derive(Clone, Deserialize, JsonSchema)]
struct Scope {
    #[schemars(extend("aka" = ["dir", "directory", "dir_path", "target_directory", "file_path"]))]
    path: Option<String>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true, "aka" = ["limit", "max_results"]))]
    head_limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    offset: Option<usize>,
}

impl Scope {
    fn root(&self, files: &Files) -> PathBuf {
        files.gate.resolve(self.path.as_deref().unwrap_or_default())
    }

    fn walker(&self, files: &Files) -> Result<WalkBuilder> {
        let root = self.root(files);
        root.metadata().map_err(|cause| {
            Error::invalid(format!("cannot search {}: {cause}", self.path.as_deref().unwrap_or(".")))
        })?;
        let mut walker = WalkBuilder::new(root);
        walker
            .hidden(false)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != ".git");
        Ok(walker)
    }

    fn listing(&self, rows: Vec<Row>, is_incomplete: bool) -> ToolOutput {
        Raw::Listing(Listing { rows, offset: self.offset, limit: self.head_limit, is_incomplete }).into()
    }
}

fn files_below<'a>(walker: &WalkBuilder, stop: &'a CancellationToken) -> impl Iterator<Item = PathBuf> + use<'a> {
    let entries = walker.build().take_while(|_| !stop.is_cancelled()).flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).map(ignore::DirEntry::into_path)
}

/// A glob over paths below `root`. One without a slash matches a name at any depth.
struct Pattern(GlobSet, PathBuf);

impl Pattern {
    fn new(pattern: &str, root: PathBuf) -> Result<Self> {
        let anchored = match Path::new(pattern).strip_prefix(&root).ok().and_then(Path::to_str) {
            Some(below) if !below.is_empty() => below.to_owned(),
            _ if pattern.contains('/') => pattern.trim_start_matches("./").to_owned(),
            _ => format!("**/{pattern}"),
        };
        // A set, as `compile_matcher` panics on a glob that is too large.
        let set = GlobBuilder::new(&anchored).literal_separator(true).build().and_then(|glob| GlobSet::new([glob]));
        Ok(Self(set.map_err(|cause| Error::invalid(cause.to_string()))?, root))
    }

    fn matches(&self, path: &Path) -> bool {
        self.0.is_match(path.strip_prefix(&self.1).ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Glob {
    #[schemars(extend("aka" = ["glob", "glob_pattern"]))]
    pattern: Option<String>,
    #[serde(flatten)]
    scope: Scope,
}

impl Glob {
    /// Down to the folders that the pattern names, which may be ignored or links, and the rest of the pattern.
    fn narrowed(&self, files: &Files) -> (Scope, Option<String>) {
        let pattern = self.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let plain = pattern.map(|pattern| &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())]);
        let named = plain.and_then(|plain| plain.rfind('/')).zip(pattern).map(|(at, pattern)| pattern.split_at(at + 1));
        match named
            .map(|(folders, rest)| (self.scope.root(files).join(folders), rest))
            .filter(|(root, _)| root.is_dir())
        {
            Some((root, rest)) => {
                let path = Some(root.components().as_path().to_string_lossy().into_owned());
                (Scope { path, ..self.scope.clone() }, (!rest.is_empty()).then(|| format!("./{rest}")))
            }
            None => (self.scope.clone(), pattern.map(str::to_owned)),
        }
    }
}

impl BlockingCall for Glob {
    type Uses = Files;

    fn title(&self) -> String {
        self.pattern.clone().or(self.scope.path.clone()).unwrap_or_else(|| ".".to_owned())
    }

    fn access(&self, files: &Files) -> Access {
        Access::Read(self.narrowed(files).0.root(files))
    }

    fn run(&self, files: &Files, context: &CallContext) -> Result<ToolOutput> {
        let (scope, pattern) = self.narrowed(files);
        let Some(pattern) = pattern else { return Ls { ignore: None, scope }.run(files, context) };
        let (pattern, mut walker) = (Pattern::new(&pattern, scope.root(files))?, scope.walker(files)?);
        let found = |walker: &WalkBuilder, most| -> Vec<Row> {
            let paths = files_below(walker, &context.stop).take(most).filter(|path| pattern.matches(path));
            paths.take(MOST_FOUND).map(|path| files.gate.shown(&path).into()).collect()
        };
        let mut names = found(&walker, usize::MAX);
        if !names.is_empty() {
            let is_incomplete = names.len() == MOST_FOUND;
            return Ok(scope.listing(names, is_incomplete));
        }
        let links =
            walker.build().take(MOST_FOUND).flatten().filter(|entry| entry.depth() > 0 && entry.path_is_symlink());
        let links: Vec<_> =
            links.filter(|link| link.path().is_dir()).take(5).map(|link| files.gate.shown(link.path())).collect();
        names = found(walker.standard_filters(false), MOST_IGNORED_SEARCHED);
        let note = match (names.is_empty(), links.is_empty()) {
            (false, _) => "[all of these are ignored by git]".to_owned(),
            (true, false) => format!("\n[linked folders are searched only if named: {}]", links.join(", ")),
            (true, true) => String::new(),
        };
        let head_limit = scope.head_limit.or(Some(MOST_IGNORED_SHOWN));
        Ok(Scope { head_limit, ..scope }.listing(names, false).with_footer(note))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Ls {
    #[schemars(extend("hidden" = true))]
    ignore: Option<Vec<String>>,
    #[serde(flatten)]
    scope: Scope,
}

impl BlockingCall for Ls {
    type Uses = Files;

    fn title(&self) -> String {
        self.scope.path.clone().unwrap_or_else(|| ".".to_owned())
    }

    fn access(&self, files: &Files) -> Access {
        Access::Read(self.scope.root(files))
    }

    fn run(&self, files: &Files, context: &CallContext) -> Result<ToolOutput> {
        const MOST_PER_FOLDER: usize = 25;
        let ignored: Vec<_> = self
            .ignore
            .iter()
            .flatten()
            .map(|glob| Pattern::new(glob, self.scope.root(files)))
            .collect::<Result<_>>()?;
        let entries =
            self.scope.walker(files)?.max_depth(Some(2)).build().take_while(|_| !context.stop.is_cancelled()).flatten();
        let mut listing: Vec<(String, Vec<String>)> = Vec::new();
        for entry in entries
            .filter(|entry| {
                !entry.path().ancestors().take(entry.depth()).any(|path| ignored.iter().any(|glob| glob.matches(path)))
            })
            .take(MOST_FOUND)
        {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let name = format!("{}{}", entry.file_name().display(), if is_folder { "/" } else { "" });
            match (entry.depth(), listing.last_mut()) {
                (0, _) if is_folder => {}
                (2, Some((_, children))) => children.push(name),
                _ => listing.push((name, Vec::new())),
            }
        }
        let line = |(name, children): &(String, Vec<String>)| match children.len() {
            0 => name.clone(),
            count @ ..=MOST_PER_FOLDER => format!("{name} {}", children[..count].join(", ")),
            count => format!("{name} ({count} entries)"),
        };
        Ok(self.scope.listing(listing.iter().map(line).map(Row::from).collect(), listing.len() == MOST_FOUND))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absolute_pattern_means_the_folder_that_it_names() {
        let matches =
            |pattern: &str, path: &str| Pattern::new(pattern, "/src".into()).unwrap().matches(Path::new(path));
        assert!(matches("*.rs", "/src/a/b.rs") && matches("/src/*.rs", "/src/b.rs"));
        assert!(!matches("/src/*.rs", "/src/a/b.rs") && !matches("/src2/*.rs", "/src/2/b.rs"));
    }
}
