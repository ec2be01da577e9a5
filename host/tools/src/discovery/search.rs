//! `tool_search`, which finds a tool or runs one.

use std::collections::BTreeSet;
use std::sync::Arc;

use pando_base::{Error, Result, text};
use pando_ledger::SavingSource;
use pando_protocol::model::ToolSpec;
use pando_session::tool::{Access, CallContext, ParsedCall, ToolOutput};
use pando_shorten::Raw;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::catalog::{Catalog, Listed};
use super::{fit, rank};
use crate::arguments;
use crate::tool::{self, Blocking, BlockingCall, number, positive, wrong_arguments};

pub(super) const NAME: &str = "tool_search";
const MOST_RESULTS: usize = 20;
const MOST_SOURCES_NAMED: usize = 30;

/// It names where the held tools are from, so that the model knows what to look for.
pub(super) fn spec(held: &[&Listed]) -> ToolSpec {
    let label = |listed: &&Listed| match &listed.given {
        Some((server, _)) if !server.is_empty() => server.clone(),
        _ => {
            listed.name().split_once('_').map_or_else(|| listed.name().to_owned(), |(family, _)| format!("{family}_*"))
        }
    };
    let labels: Vec<_> = held.iter().map(label).collect::<BTreeSet<_>>().into_iter().take(MOST_SOURCES_NAMED).collect();
    let from = if labels.is_empty() { String::new() } else { format!(" ({})", labels.join(", ")) };
    let description = format!(
        "Find more tools{from} by query; an exact name gives its schema. Run one with tool_name and parameters."
    );
    tool::spec::<Arguments>(NAME, &description)
}

pub(super) fn summary(spec: &ToolSpec) -> String {
    text::brief(rank::split_summary(&spec.description).0, 110)
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: Option<String>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
    #[schemars(extend("hidden" = true))]
    source: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    #[schemars(with = "Map<String, Value>", extend("aka" = ["arguments", "args", "input"]))]
    parameters: Value,
}

/// A run is the named tool's own call, so it goes through the same permission step.
pub(super) fn parse(catalog: &Arc<Catalog>, given: Result<Map<String, Value>, String>) -> ParsedCall {
    let own = |call| ParsedCall { tool: NAME.to_owned(), call };
    let mut unknown = Vec::new();
    let given = given.and_then(|given| arguments::fit(given, &tool::schema::<Arguments>(), &mut unknown));
    let read = given.and_then(|given| {
        let beside: Map<_, _> =
            given.iter().filter(|(key, _)| unknown.contains(key)).map(|(k, v)| (k.clone(), v.clone())).collect();
        Ok((serde_json::from_value::<Arguments>(given.into()).map_err(|cause| cause.to_string())?, beside))
    });
    let (Arguments { query, limit, source, tool_name, parameters }, beside) = match read {
        Ok(read) => read,
        Err(problem) => return own(Err(wrong_arguments(&spec(&[]), &problem))),
    };
    let [query, source, tool_name] = [query, source, tool_name].map(|text| text.filter(|text| !text.trim().is_empty()));
    let parameters = arguments::read(&if parameters.is_null() { String::new() } else { parameters.to_string() });
    match (tool_name, query) {
        // The tool's arguments may have been put beside `parameters`.
        (Some(name), _) => catalog.call(&name, parameters.map(|inside| beside.into_iter().chain(inside).collect())),
        (None, query) if query.is_none() && source.is_none() || !beside.is_empty() => {
            own(Err(wrong_arguments(&spec(&[]), "give query, or tool_name with parameters")))
        }
        (None, query) => {
            own(Ok(Arc::new(Blocking { arguments: Search { query, source, limit }, uses: catalog.clone() })))
        }
    }
}

pub(super) fn no_such_tool(catalog: &Catalog, name: &str) -> Error {
    let name = text::brief(name, 100);
    let by_words = catalog.ranker().search(&name).into_iter().take(3).map(|at| catalog.tools[at].name());
    let mut near: Vec<_> = text::nearest(&name, catalog.tools.iter().map(Listed::name)).into_iter().collect();
    near.extend(by_words.filter(|name| !near.contains(name)).collect::<Vec<_>>());
    let advice = if near.is_empty() { String::new() } else { format!("; the nearest: {}", near.join(", ")) };
    Error::not_found(format!("there is no tool {name:?}{advice}{}", absent(catalog)))
}

fn absent(catalog: &Catalog) -> String {
    catalog.absent.iter().map(|(server, why)| format!("\n[the server {server} {why}]")).collect()
}

struct Search {
    query: Option<String>,
    source: Option<String>,
    limit: Option<usize>,
}

impl BlockingCall for Search {
    type Uses = Catalog;

    fn title(&self) -> String {
        self.query.clone().or(self.source.clone()).unwrap_or_default()
    }

    fn access(&self, _: &Catalog) -> Access {
        Access::Nothing
    }

    fn run(&self, catalog: &Catalog, _: &CallContext) -> Result<ToolOutput> {
        let limit = positive(self.limit).unwrap_or(catalog.settings.search_limit).min(MOST_RESULTS);
        let order = self
            .query
            .as_ref()
            .map_or_else(|| (0..catalog.tools.len()).collect(), |query| catalog.ranker().search(query));
        let is_named =
            |listed: &Listed| self.query.as_ref().is_some_and(|query| query.trim().eq_ignore_ascii_case(listed.name()));
        let is_wanted = |listed: &&Listed| {
            self.source.as_ref().is_none_or(|source| listed.is_from(source))
                && (!listed.tool.is_merged || is_named(listed))
        };
        let line = |listed: &Listed| match &listed.tool.spec {
            spec if is_named(listed) => {
                format!("{}: {}\n{}", spec.name, spec.description, spec.parameters)
            }
            spec => format!("{}({}) {}", spec.name, fit::signature(&spec.parameters), summary(spec)),
        };
        let mut lines: Vec<_> =
            order.into_iter().map(|at| &catalog.tools[at]).filter(is_wanted).take(limit).map(line).collect();
        if let (Some(skills), Some(query), None) = (&catalog.skills, &self.query, &self.source) {
            lines.extend(skills.search(query));
        }
        let found = if lines.is_empty() { "No tool fits; try other words.".to_owned() } else { lines.join("\n") };
        Ok(Raw::HeldBack { text: found + &absent(catalog), source: SavingSource::Discovery }.into())
    }
}
