//! `glob`, `grep` and `ls`. All honour ignore files and follow no symlink.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkBuilder;
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, described, number, typed};
use crate::rules::{self, Action};
use crate::{Error, Result, files, output, text};

const DEFAULT_LIMIT: usize = 200;
/// A search stops at this many results, and says so.
const MOST_FOUND: usize = 20_000;
const LONGEST_LINE: usize = 300;
const SEARCH_MEMORY: usize = 64 << 20;

pub(super) fn glob() -> Tool {
    Tool::new::<Glob>(
        "glob",
        "Find files by a pattern such as src/**/*.rs.",
        &[("pattern*", typed("string")), ("path", typed("string"))],
    )
}

pub(super) fn grep() -> Tool {
    Tool::new::<Grep>(
        "grep",
        "Search files for a regex.",
        &[
            ("pattern*", typed("string")),
            ("path", typed("string")),
            ("include", described("string", "File glob")),
            ("context", typed("integer")),
            ("output_mode", json!({ "type": "string", "enum": ["content", "files_with_matches", "count"] })),
        ],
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
        root.metadata()
            .map_err(|cause| Error::new(format!("cannot search {}: {cause}", self.path.as_deref().unwrap_or("."))))?;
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
struct Pattern(GlobMatcher, PathBuf);

impl Pattern {
    fn new(pattern: &str, root: PathBuf) -> Result<Self> {
        let pattern =
            pattern.strip_prefix(&*root.to_string_lossy()).map_or(pattern, |rest| rest.trim_start_matches('/'));
        let anchored =
            if pattern.contains('/') { pattern.trim_start_matches("./").to_owned() } else { format!("**/{pattern}") };
        let glob = GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()
            .map_err(|cause| Error::new(cause.to_string()))?;
        // `compile_matcher` panics on a glob that is too large, where a set only fails.
        globset::GlobSet::new([&glob]).map_err(|cause| Error::new(cause.to_string()))?;
        Ok(Self(glob.compile_matcher(), root))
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

#[derive(Deserialize)]
struct Grep {
    pattern: String,
    include: Option<String>,
    #[serde(rename = "type")]
    file_type: Option<String>,
    literal_text: Option<bool>,
    multiline: Option<bool>,
    #[serde(default, deserialize_with = "number")]
    context: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    before: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    after: Option<usize>,
    output_mode: Option<OutputMode>,
    #[serde(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    Content,
    FilesWithMatches,
    Count,
}

impl BlockingCall for Grep {
    fn title(&self) -> String {
        self.pattern.clone()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(self.scope.root(context))
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output> {
        let multiline = self.multiline.unwrap_or(false);
        let mut matcher = grep_regex::RegexMatcherBuilder::new();
        matcher.fixed_strings(self.literal_text.unwrap_or(false)).multi_line(true).crlf(true).line_terminator(None);
        let matcher = matcher
            .build(&self.pattern)
            .map_err(|cause| Error::new(format!("{cause}\nEscape it, or set literal_text")))?;
        let mut walker = self.scope.walker(context)?;
        if let Some(name) = self.file_type.as_deref().filter(|name| !name.is_empty()) {
            walker.types(
                ignore::types::TypesBuilder::new()
                    .add_defaults()
                    .select(name)
                    .build()
                    .map_err(|cause| Error::new(cause.to_string()))?,
            );
        }
        let include = self
            .include
            .as_deref()
            .filter(|glob| !glob.is_empty())
            .map(|glob| Pattern::new(glob, self.scope.root(context)))
            .transpose()?;
        let around = |side: Option<usize>| side.or(self.context).unwrap_or(0).min(100);
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(SEARCH_MEMORY)).multi_line(multiline);
        let mut searcher = searcher.before_context(around(self.before)).after_context(around(self.after)).build();
        let (mut results, mut busiest) = (Vec::new(), (0, None));
        let is_readable = |path: &PathBuf| rules::denying_path(&context.host.config, Action::Read, path).is_none();
        for path in files_below(&walker, stop)
            .filter(is_readable)
            .filter(|path| include.as_ref().is_none_or(|glob| glob.matches(path)))
        {
            let (name, mut hits) =
                (files::shown(&path, &context.host.config.places.cwd), Hits { context, lines: Vec::new(), count: 0 });
            if let Err(cause) = searcher.search_path(&matcher, &path, &mut hits) {
                results.push(format!("{name}: not searched: {cause}\n"));
            }
            if hits.count > busiest.0 {
                busiest = (hits.count, Some(files::shown(&path, &context.host.config.project_root)));
            }
            match self.output_mode.unwrap_or(OutputMode::Content) {
                _ if hits.count == 0 => {}
                OutputMode::Content => results.extend([format!("{name}\n")].into_iter().chain(hits.lines)),
                OutputMode::FilesWithMatches => results.push(format!("{name}\n")),
                OutputMode::Count => results.push(format!("{name}: {}\n", hits.count)),
            }
            if results.len() >= MOST_FOUND {
                break;
            }
        }
        Ok(Output { about: busiest.1, ..self.scope.page(context, &results) })
    }
}

/// One file's matching lines as `12:text`, and the lines around them as `11-text`.
struct Hits<'a> {
    context: &'a Context,
    lines: Vec<String>,
    count: usize,
}

impl Hits<'_> {
    fn add(&mut self, first: Option<u64>, separator: char, bytes: &[u8]) {
        // Redacted before it is cut, as half a key would not be recognised.
        let bytes = self.context.host.secrets.redact_bytes(bytes);
        for (number, line) in (first.unwrap_or(0)..)
            .zip(String::from_utf8_lossy(&bytes).lines())
            .take(MOST_FOUND.saturating_sub(self.lines.len()))
        {
            self.lines.push(format!(
                "{number}{separator}{}{}\n",
                text::head(line, LONGEST_LINE),
                if line.len() > LONGEST_LINE { "…" } else { "" }
            ));
        }
    }
}

impl Sink for Hits<'_> {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, hit: &SinkMatch) -> std::io::Result<bool> {
        self.count += 1;
        self.add(hit.line_number(), ':', hit.bytes());
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> std::io::Result<bool> {
        self.add(near.line_number(), '-', near.bytes());
        Ok(true)
    }
}
