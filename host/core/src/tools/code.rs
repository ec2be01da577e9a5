//! The `code_*` tools, over the code index.

use pando_base::Result;
use pando_config::Config;
use pando_config::rules::{self, Action};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::view::View;
use super::{Access, BlockingCall, Context, Output, Tool, number, typed};
use crate::output;
use crate::syntax::CodeGraph;

const DEFAULT_LIMIT: usize = 30;
const DEFAULT_DEPTH: usize = 2;

pub(super) fn tools() -> [Tool; 6] {
    let text = || typed("string");
    [
        Tool::new::<Query<Search>>("code_hybrid_search", "Find symbols by words.", &[("query*", text())]),
        Tool::new::<Query<FindSymbol>>(
            "code_find_symbol",
            "Find a definition, such as Class.method.",
            &[("name_path_pattern*", text()), ("include_body", typed("boolean"))],
        ),
        Tool::new::<Overview>("code_get_symbols_overview", "Outline a file.", &[("relative_path*", text())]),
        Tool::new::<Query<References>>(
            "code_find_references",
            "List the uses of a symbol.",
            &[("symbol_name*", text())],
        ),
        Tool::new::<Query<Impact>>(
            "code_impact_analysis",
            "List the callers and tests that a change affects.",
            &[("symbol*", text())],
        ),
        Tool::new::<Query<RelatedFiles>>(
            "code_related_files",
            "List a file's imports, importers and tests.",
            &[("file*", text())],
        ),
    ]
}

trait Question: Send + Sync + 'static {
    fn subject(&self) -> &str;

    fn ask(&self, graph: &dyn CodeGraph, context: &Context, limit: usize) -> Result<String>;
}

#[derive(Deserialize)]
struct Query<Q> {
    #[serde(flatten)]
    question: Q,
    #[serde(default, deserialize_with = "number")]
    limit: Option<usize>,
}

impl<Q: Question> BlockingCall for Query<Q> {
    fn title(&self) -> String {
        self.question.subject().to_owned()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(context.host.config.project_root.clone())
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output> {
        let (host, limit) = (&context.host, self.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT));
        let mut answer = self.question.ask(&*host.fresh_code_graph(|| stop.is_cancelled())?, context, limit)?;
        answer = without_denied(&answer, &host.config);
        let first_file = answer
            .split_once(':')
            .map(|(path, _)| path.to_owned())
            .filter(|path| host.config.project_root.join(path).is_file());
        if host.config.project_root != host.config.places.cwd {
            answer += &format!("\n[paths are from {}]", host.config.project_root.display());
        }
        Ok(Output { about: first_file, ..output::capped(host, host.secrets.redact(&answer)).into() })
    }
}

/// An answer is lines that start with a path, each with what follows it up to the next.
fn without_denied(answer: &str, config: &Config) -> String {
    let mut is_denied = false;
    let is_shown = |line: &&str| {
        let path = config.project_root.join(line.trim_start_matches([' ', '?']).split(':').next().unwrap_or_default());
        if !config.permissions.deny.is_empty() && path.is_file() {
            is_denied = rules::denying_path(config, Action::Read, &path).is_some();
        }
        !is_denied
    };
    answer.split_inclusive('\n').filter(is_shown).collect()
}

/// A path from the working directory if there is such a file, and as it was given otherwise.
fn whole_path(context: &Context, typed: &str) -> String {
    Some(context.path(typed))
        .filter(|path| path.exists())
        .map_or_else(|| typed.to_owned(), |path| path.display().to_string())
}

#[derive(Deserialize)]
struct Search {
    query: String,
}

impl Question for Search {
    fn subject(&self) -> &str {
        &self.query
    }

    fn ask(&self, graph: &dyn CodeGraph, _: &Context, limit: usize) -> Result<String> {
        graph.search(&self.query, limit)
    }
}

#[derive(Deserialize)]
struct FindSymbol {
    name_path_pattern: String,
    relative_path: Option<String>,
    include_body: Option<bool>,
}

impl Question for FindSymbol {
    fn subject(&self) -> &str {
        &self.name_path_pattern
    }

    fn ask(&self, graph: &dyn CodeGraph, context: &Context, _: usize) -> Result<String> {
        let path = self.relative_path.as_deref().filter(|path| !path.is_empty()).map(|path| whole_path(context, path));
        graph.find_symbol(&self.name_path_pattern, path.as_deref(), self.include_body.unwrap_or(false))
    }
}

#[derive(Deserialize)]
struct References {
    symbol_name: String,
}

impl Question for References {
    fn subject(&self) -> &str {
        &self.symbol_name
    }

    fn ask(&self, graph: &dyn CodeGraph, _: &Context, limit: usize) -> Result<String> {
        graph.references(&self.symbol_name, limit)
    }
}

#[derive(Deserialize)]
struct Impact {
    symbol: String,
    #[serde(default, deserialize_with = "number")]
    depth: Option<usize>,
}

impl Question for Impact {
    fn subject(&self) -> &str {
        &self.symbol
    }

    fn ask(&self, graph: &dyn CodeGraph, _: &Context, limit: usize) -> Result<String> {
        graph.impact(&self.symbol, self.depth.filter(|depth| *depth > 0).unwrap_or(DEFAULT_DEPTH), limit)
    }
}

#[derive(Deserialize)]
struct RelatedFiles {
    file: String,
}

impl Question for RelatedFiles {
    fn subject(&self) -> &str {
        &self.file
    }

    fn ask(&self, graph: &dyn CodeGraph, context: &Context, limit: usize) -> Result<String> {
        let related = graph.related_files(&whole_path(context, &self.file), limit)?;
        let lines: Vec<_> = related.iter().map(|related| format!("{} ({})", related.path, related.reason)).collect();
        Ok(if lines.is_empty() {
            format!("No file is known to be related to {}.", self.file)
        } else {
            lines.join("\n")
        })
    }
}

#[derive(Deserialize)]
struct Overview {
    relative_path: String,
}

impl BlockingCall for Overview {
    fn title(&self) -> String {
        self.relative_path.clone()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Read(context.path(&self.relative_path))
    }

    fn run(self, context: &Context, stop: &CancellationToken) -> Result<Output> {
        View { file_path: self.relative_path, mode: Some("signatures".to_owned()), ..View::default() }
            .run(context, stop)
    }
}
