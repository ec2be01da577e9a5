//! `glob`, `grep` and `ls`. All honour ignore files and follow no symlink.

mod grep;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;
use pando_base::{Error, Result, files, text};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

pub(super) use self::grep::grep;
use super::{Access, BlockingCall, Context, Output, Tool, number, typed};
use crate::output;

const DEFAULT_LIMIT: usize = 200;
/// A search stops at this many results, and says so.
const MOST_FOUND: usize = 20_000;

pub(super) fn glob() -> Tool {
    Tool::new::<Glob>(
        "glob",
        "Find files by a pattern such as src/**/*.rs.",
        &[("pattern*", typed("string")), ("path", typed("string"))],
    )
}

pub(super) fn ls() -> Tool {
    Tool::new::<Ls>("ls", "List a folder, two levels deep.", &[("path", typed("string"))])
}

/// The arguments that all three share.
#[derive(Deserialize)]
struct Scope {
    path: Option<String>,
    #[serde(default, deserialize_with = "number")]
    head_limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    offset: Option<usize>,
}

impl Scope {
    fn root(&self, context: &Context) -> PathBuf {
        context.path(self.path.as_deref().unwrap_or_default())
    }

    fn walker(&self, context: &Context) -> Result<WalkBuilder> {
        let root = self.root(context);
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

    /// One page of the results, with a way to the rest.
    fn page(&self, context: &Context, results: &[String]) -> Output {
        let host = &context.host;
        let (start, limit) = (
            self.offset.unwrap_or(0).min(results.len()),
            self.head_limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT),
        );
        let shown = &results[start..results.len().min(start + limit)];
        let mut text =
            if results.is_empty() { "Nothing found.".to_owned() } else { host.secrets.redact(&shown.concat()) };
        if shown.len() < results.len() {
            let way_back = host
                .store_for_recall(host.secrets.redact(&results.concat()).as_bytes())
                .map(|id| format!("; recall {id}"));
            let more = if results.len() >= MOST_FOUND { " or more" } else { "" };
            text += &format!(
                "[{}{more} cut{}]",
                text::plural(results.len() - shown.len(), "line"),
                way_back.unwrap_or_default()
            );
        }
        output::capped(host, text).into()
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

#[derive(Deserialize)]
struct Glob {
    pattern: String,
    #[serde(flatten)]
    scope: Scope,
}

impl BlockingCall for Glob {
    fn title(&self) -> String {
        self.pattern.clone()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(self.scope.root(context))
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output> {
        let pattern = Pattern::new(&self.pattern, self.scope.root(context))?;
        let found =
            files_below(&self.scope.walker(context)?, stop).filter(|path| pattern.matches(path)).take(MOST_FOUND);
        let names: Vec<_> = found.map(|path| files::shown(&path, &context.host.config.places.cwd) + "\n").collect();
        Ok(self.scope.page(context, &names))
    }
}

#[derive(Deserialize)]
struct Ls {
    #[serde(default)]
    ignore: Option<Vec<String>>,
    #[serde(flatten)]
    scope: Scope,
}

impl BlockingCall for Ls {
    fn title(&self) -> String {
        self.scope.path.clone().unwrap_or_else(|| ".".to_owned())
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(self.scope.root(context))
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output> {
        const MOST_PER_FOLDER: usize = 25;
        let ignored: Vec<_> = self
            .ignore
            .iter()
            .flatten()
            .map(|glob| Pattern::new(glob, self.scope.root(context)))
            .collect::<Result<_>>()?;
        let entries =
            self.scope.walker(context)?.max_depth(Some(2)).build().take_while(|_| !stop.is_cancelled()).flatten();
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
            0 => format!("{name}\n"),
            count @ ..=MOST_PER_FOLDER => format!("{name} {}\n", children[..count].join(", ")),
            count => format!("{name} ({count} entries)\n"),
        };
        Ok(self.scope.page(context, &listing.iter().map(line).collect::<Vec<_>>()))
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
