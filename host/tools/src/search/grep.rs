//! `grep`

use std::path::Path;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use pando_base::{Error, ErrorKind, Result};
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_shorten::Row;
use pando_workspace::Gate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Files, MOST_FOUND, Pattern, Scope, files_below};
use crate::tool::{BlockingCall, number};

const MOST_CONTEXT_LINES: usize = 100;
/// For searching one file, and again for the lines that were found.
const SEARCH_MEMORY: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Grep {
    #[schemars(extend("aka" = ["query", "regex"]))]
    pattern: String,
    #[serde(flatten)]
    scope: Scope,
    /// File glob
    #[schemars(extend("aka" = ["glob", "include_pattern", "file_pattern"]))]
    include: Option<String>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("aka" = ["-C", "context_lines"]))]
    context: Option<usize>,
    #[schemars(extend("hidden" = true))]
    output_mode: Option<OutputMode>,
    #[serde(rename = "type")]
    #[schemars(extend("hidden" = true))]
    file_type: Option<String>,
    #[schemars(extend("hidden" = true, "aka" = ["literal", "fixed_strings", "-F"]))]
    literal_text: Option<bool>,
    #[schemars(extend("hidden" = true, "aka" = ["-i", "case_insensitive"]))]
    ignore_case: Option<bool>,
    #[schemars(extend("hidden" = true))]
    case_sensitive: Option<bool>,
    /// Lines always have their numbers.
    #[serde(rename = "-n")]
    #[schemars(extend("hidden" = true))]
    _line_numbers: Option<bool>,
    #[schemars(extend("hidden" = true))]
    multiline: Option<bool>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true, "aka" = ["-B"]))]
    before: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true, "aka" = ["-A"]))]
    after: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    Content,
    FilesWithMatches,
    Count,
}

impl BlockingCall for Grep {
    type Uses = Files;

    fn title(&self) -> String {
        self.pattern.clone()
    }

    fn access(&self, files: &Files) -> Access {
        Access::Read(self.scope.root(files))
    }

    fn run(&self, files: &Files, context: &CallContext) -> Result<ToolOutput> {
        let multiline = self.multiline.unwrap_or(false);
        let mut matcher = grep_regex::RegexMatcherBuilder::new();
        matcher.fixed_strings(self.literal_text.unwrap_or(false)).multi_line(true).crlf(true).line_terminator(None);
        matcher.case_insensitive(self.ignore_case == Some(true) || self.case_sensitive == Some(false));
        let matcher = matcher
            .build(&self.pattern)
            .map_err(|cause| Error::invalid(format!("{cause}\nEscape it, or set literal_text")))?;
        let mut walker = self.scope.walker(files)?;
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
            .map(|glob| Pattern::new(glob, self.scope.root(files)))
            .transpose()?;
        let around = |side: Option<usize>| side.or(self.context).unwrap_or(0).min(MOST_CONTEXT_LINES);
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(SEARCH_MEMORY)).multi_line(multiline);
        let mut searcher = searcher.before_context(around(self.before)).after_context(around(self.after)).build();
        let mode = self.output_mode.unwrap_or(OutputMode::Content);
        let (mut rows, mut bytes, mut most_hits, mut busiest_file) = (Vec::<Row>::new(), 0, 0, None);
        for path in
            files_below(&walker, &context.stop).filter(|path| include.as_ref().is_none_or(|glob| glob.matches(path)))
        {
            let (name, mut hits) = (files.gate.shown(&path), Hits::default());
            match search(&files.gate, &path, &mut searcher, &matcher, &mut hits) {
                // A file that is denied, or is no regular file, is as if it were not there.
                Err(reason) if matches!(reason.kind(), ErrorKind::Denied | ErrorKind::Invalid) => continue,
                Err(reason) => rows.push(format!("{name}: not searched: {reason}").into()),
                Ok(()) => {}
            }
            if hits.count > most_hits {
                most_hits = hits.count;
                busiest_file = Some(path);
            }
            match mode {
                _ if hits.count == 0 => {}
                OutputMode::Content => {
                    bytes += hits.bytes;
                    for row in &mut hits.lines {
                        row.focus = matcher.find(row.quote.as_bytes()).ok().flatten().map_or(0, |found| found.start());
                    }
                    let caveat = hits.caveat.map(|caveat| format!(" [{caveat}]")).unwrap_or_default();
                    rows.extend([Row::from(name + &caveat)].into_iter().chain(hits.lines));
                }
                OutputMode::FilesWithMatches => rows.push(name.into()),
                OutputMode::Count => rows.push(format!("{name}: {}", hits.count).into()),
            }
            if rows.len() >= MOST_FOUND || bytes >= SEARCH_MEMORY {
                break;
            }
        }
        let is_incomplete = rows.len() >= MOST_FOUND || bytes >= SEARCH_MEMORY;
        let hint = busiest_file.map(|path| files.index.related_files_hint(&files.gate.name(&path))).unwrap_or_default();
        Ok(self.scope.listing(rows, is_incomplete).with_footer(hint))
    }
}

/// Searches a file's text. One that is too large to decode, or holds a NUL, is searched as a stream of UTF-8. That
/// stops near the first NUL, so a binary file gives nothing, and a log that ends in NULs gives its lines.
fn search(gate: &Gate, path: &Path, searcher: &mut Searcher, matcher: &RegexMatcher, hits: &mut Hits) -> Result<()> {
    match gate.read_saved(path) {
        Err(reason) if matches!(reason.kind(), ErrorKind::Limit | ErrorKind::Invalid) => {
            searcher.search_file(matcher, &gate.open_saved(path)?, hits)?
        }
        saved => {
            let (_, decoded) = saved?;
            hits.caveat = decoded.caveat();
            searcher.search_slice(matcher, decoded.text.as_bytes(), hits)?
        }
    }
    Ok(())
}

/// One file's matching lines as `12:text`, and the lines around them as `11-text`.
#[derive(Default)]
struct Hits {
    lines: Vec<Row>,
    bytes: usize,
    count: usize,
    caveat: Option<String>,
}

impl Hits {
    fn add(&mut self, first: Option<u64>, separator: char, bytes: &[u8]) {
        for (number, line) in (first.unwrap_or(0)..).zip(String::from_utf8_lossy(bytes).lines()) {
            if self.lines.len() >= MOST_FOUND || self.bytes >= SEARCH_MEMORY {
                break;
            }
            self.bytes += line.len();
            self.lines.push(Row { label: format!("{number}{separator}"), quote: line.to_owned(), focus: 0 });
        }
    }
}

impl Sink for Hits {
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
