//! `grep`

use std::path::PathBuf;

use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use pando_base::{Error, Result, files, text};
use pando_config::rules::{self, Action};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{MOST_FOUND, Pattern, Scope, files_below};
use crate::tools::{Access, BlockingCall, Context, Output, Tool, described, number, typed};

const MOST_CONTEXT_LINES: usize = 100;
const LONGEST_LINE: usize = 300;
const SEARCH_MEMORY: usize = 64 << 20;

pub(in crate::tools) fn grep() -> Tool {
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
            .map_err(|cause| Error::invalid(format!("{cause}\nEscape it, or set literal_text")))?;
        let mut walker = self.scope.walker(context)?;
        if let Some(name) = self.file_type.as_deref().filter(|name| !name.is_empty()) {
            walker.types(
                ignore::types::TypesBuilder::new()
                    .add_defaults()
                    .select(name)
                    .build()
                    .map_err(|cause| Error::invalid(cause.to_string()))?,
            );
        }
        let include = self
            .include
            .as_deref()
            .filter(|glob| !glob.is_empty())
            .map(|glob| Pattern::new(glob, self.scope.root(context)))
            .transpose()?;
        let around = |side: Option<usize>| side.or(self.context).unwrap_or(0).min(MOST_CONTEXT_LINES);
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
