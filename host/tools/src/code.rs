//! `code`, over the code index, and the `code_*` tools that it and `view` have replaced.

use std::sync::Arc;

use pando_base::Result;
use pando_session::tool::{Access, CallContext, ToolOutput};
use pando_shorten::read::Wanted;
use pando_workspace::Gate;
use pando_workspace::code::{Answer, Answers};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{BlockingCall, number, positive};
use crate::view::Viewer;

const DEFAULT_LIMIT: usize = 30;
const DEFAULT_DEPTH: usize = 2;

pub fn tool(viewer: &Arc<Viewer>) -> Tool {
    Tool::blocking::<Query<Any>>("code", "Find symbols by words, a symbol's uses or impact, or related files.", viewer)
}

pub fn separate_tools(viewer: &Arc<Viewer>) -> [Tool; 6] {
    [
        Tool::blocking::<Query<Search>>("code_hybrid_search", "Find symbols by words.", viewer),
        Tool::blocking::<Query<FindSymbol>>("code_find_symbol", "Find a definition, such as Class.method.", viewer),
        Tool::blocking::<Overview>("code_get_symbols_overview", "Outline a file.", viewer),
        Tool::blocking::<Query<References>>("code_find_references", "List the uses of a symbol.", viewer),
        Tool::blocking::<Query<Impact>>(
            "code_impact_analysis",
            "List the callers and tests that a change affects.",
            viewer,
        ),
        Tool::blocking::<Query<RelatedFiles>>(
            "code_related_files",
            "List a file's imports, importers and tests.",
            viewer,
        ),
    ]
}

trait Question: Send + Sync + 'static {
    fn subject(&self) -> &str;

    fn ask(&self, index: &Answers, gate: &Gate, limit: usize) -> Result<Answer>;
}

#[derive(Deserialize, JsonSchema)]
struct Query<Q> {
    #[serde(flatten)]
    question: Q,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
}

impl<Q: Question> BlockingCall for Query<Q> {
    type Uses = Viewer;

    fn title(&self) -> String {
        self.question.subject().to_owned()
    }

    fn access(&self, viewer: &Viewer) -> Access {
        Access::Read(viewer.gate.project_root().to_owned())
    }

    fn run(&self, Viewer { gate, index, .. }: &Viewer, context: &CallContext) -> Result<ToolOutput> {
        let limit = positive(self.limit).unwrap_or(DEFAULT_LIMIT);
        let Answer { mut text, first_file } =
            self.question.ask(&index.fresh(|| context.stop.is_cancelled())?, gate, limit)?;
        if gate.resolve("") != gate.project_root() {
            text += &format!("\n[paths are from {}]", gate.project_root().display());
        }
        Ok(ToolOutput::text(text)
            .with_footer(first_file.map(|path| index.related_files_hint(&path)).unwrap_or_default()))
    }
}

/// A path from the working directory if there is such a file, and as it was given otherwise.
fn whole_path(gate: &Gate, typed: &str) -> String {
    Some(gate.resolve(typed))
        .filter(|path| path.exists())
        .map_or_else(|| typed.to_owned(), |path| path.display().to_string())
}

#[derive(Deserialize, JsonSchema)]
struct Any {
    find: Option<Find>,
    query: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Find {
    Symbols,
    Uses,
    Impact,
    Related,
}

impl Question for Any {
    fn subject(&self) -> &str {
        &self.query
    }

    fn ask(&self, index: &Answers, gate: &Gate, limit: usize) -> Result<Answer> {
        match self.find.unwrap_or(Find::Symbols) {
            Find::Symbols => index.search(&self.query, limit),
            Find::Uses => index.references(&self.query, limit),
            Find::Impact => index.impact(&self.query, DEFAULT_DEPTH, limit),
            Find::Related => RelatedFiles { file: self.query.clone() }.ask(index, gate, limit),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
}

impl Question for Search {
    fn subject(&self) -> &str {
        &self.query
    }

    fn ask(&self, index: &Answers, _: &Gate, limit: usize) -> Result<Answer> {
        index.search(&self.query, limit)
    }
}

#[derive(Deserialize, JsonSchema)]
struct FindSymbol {
    name_path_pattern: String,
    #[schemars(extend("hidden" = true))]
    relative_path: Option<String>,
    include_body: Option<bool>,
}

impl Question for FindSymbol {
    fn subject(&self) -> &str {
        &self.name_path_pattern
    }

    fn ask(&self, index: &Answers, gate: &Gate, _: usize) -> Result<Answer> {
        let path = self.relative_path.as_deref().filter(|path| !path.is_empty()).map(|path| whole_path(gate, path));
        index.find_symbol(&self.name_path_pattern, path.as_deref(), self.include_body.unwrap_or(false))
    }
}

#[derive(Deserialize, JsonSchema)]
struct References {
    symbol_name: String,
}

impl Question for References {
    fn subject(&self) -> &str {
        &self.symbol_name
    }

    fn ask(&self, index: &Answers, _: &Gate, limit: usize) -> Result<Answer> {
        index.references(&self.symbol_name, limit)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Impact {
    symbol: String,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    depth: Option<usize>,
}

impl Question for Impact {
    fn subject(&self) -> &str {
        &self.symbol
    }

    fn ask(&self, index: &Answers, _: &Gate, limit: usize) -> Result<Answer> {
        index.impact(&self.symbol, positive(self.depth).unwrap_or(DEFAULT_DEPTH), limit)
    }
}

#[derive(Deserialize, JsonSchema)]
struct RelatedFiles {
    file: String,
}

impl Question for RelatedFiles {
    fn subject(&self) -> &str {
        &self.file
    }

    fn ask(&self, index: &Answers, gate: &Gate, limit: usize) -> Result<Answer> {
        let related = index.related_files(&whole_path(gate, &self.file), limit)?;
        let none = || format!("No file is known to be related to {}.", self.file);
        Ok(if related.is_empty() { none() } else { related.join("\n") }.into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Overview {
    relative_path: String,
}

impl BlockingCall for Overview {
    type Uses = Viewer;

    fn title(&self) -> String {
        self.relative_path.clone()
    }

    fn access(&self, viewer: &Viewer) -> Access {
        Access::Read(viewer.gate.resolve(&self.relative_path))
    }

    fn run(&self, viewer: &Viewer, _: &CallContext) -> Result<ToolOutput> {
        viewer.view(
            &viewer.gate.resolve(&self.relative_path),
            Wanted::new(None, None, None, Some("signatures".to_owned())),
        )
    }
}
