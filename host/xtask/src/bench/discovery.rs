//! A search over many tools.

use anyhow::{Result, ensure};
use pando_tools::discovery::rank::{Document, Ranker};

use super::{Bench, median_ms};

const QUERY: &str = "make a new comment on the ticket in server3";
const VERBS: [&str; 10] = ["create", "list", "get", "update", "delete", "search", "move", "run", "stop", "compare"];
const NOUNS: [&str; 10] = ["issue", "file", "page", "user", "branch", "comment", "table", "message", "image", "task"];

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let tool = |n: usize| {
        let (verb, noun, other) = (VERBS[n % 10], NOUNS[n / 10 % 10], NOUNS[n / 7 % 10]);
        let description = format!(
            "{verb} a {noun} of a {other}. Returns the {noun} with its details, or an error if the {other} is missing."
        );
        [
            format!("server{}", n / 100),
            format!("{verb}_{noun}"),
            format!("server{}_{verb}_{noun}", n / 100),
            description,
        ]
    };
    let tools: Vec<_> = (0..5000).map(tool).collect();
    let documents = tools.iter().map(|[server, name, full_name, description]| Document {
        server,
        name,
        full_name,
        description,
        alias: "",
        parameters: vec!["id", "pageSize"],
    });
    let documents: Vec<_> = documents.collect();
    let ranker = Ranker::new(&documents);
    let search = || ranker.search(QUERY);
    ensure!(search().first().is_some_and(|at| documents[*at].server == "server3"), "the search found the wrong tool");
    let searching = median_ms(21, search);
    bench.report("a search over 5,000 tools", searching, "ms", None);
    let tenth = Ranker::new(&documents[..500]);
    bench.report_growth(median_ms(21, || tenth.search(QUERY)), searching);
    let [small, large] = [500, 5000].map(|count| median_ms(3, || Ranker::new(&documents[..count])));
    bench.report("indexing them, once before the first search", large, "ms", None);
    bench.report_growth(small, large);
    Ok(())
}
