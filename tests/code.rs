//! The code index, through its tools and commands.

use serde_json::json;

use crate::support::*;

fn project(config: &str) -> Scratch {
    let scratch = Scratch::with_config(&format!("[TokenOptimization]\n{config}"));
    scratch.write("tax.py", "def vat_rate(country):\n    return 19\n");
    scratch.write("cart.py", "from tax import vat_rate\n\ndef total(cart):\n    return vat_rate(cart.country)\n");
    scratch.write("test_cart.py", "import cart\n\ndef test_total():\n    assert cart.total(None)\n");
    scratch
}

#[test]
fn the_tools_need_no_setup_and_see_edits() {
    let search = call("code_hybrid_search", json!({ "query": "vat rate" }));
    let results = project("").results([
        search.clone(),
        call("code_find_symbol", json!({ "name_path_pattern": "vat_rate", "include_body": true })),
        call("code_find_references", json!({ "symbol_name": "vat_rate" })),
        call("code_impact_analysis", json!({ "symbol": "vat_rate" })),
        call("code_related_files", json!({ "file": "cart.py" })),
        call("code_get_symbols_overview", json!({ "relative_path": "tax.py" })),
        write("more.py", "def reduced_vat_rate():\n    pass\n"),
        search,
    ]);
    let expected = ["tax.py:1", "return 19", "cart.py", "test_total", "tax.py", "def vat_rate", "Created", "more.py:1"];
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn without_the_graph_search_works_and_impact_names_the_setting() {
    let scratch = project("BuildCodeGraph = false");
    assert_has(&scratch.results([call("code_hybrid_search", json!({ "query": "total" }))])[0], "cart.py:3");
    assert_has(scratch.pando(&["impact", "vat_rate"]).error(), "BuildCodeGraph");
}

#[test]
fn the_hint_is_off_until_asked_for() {
    let steps = [view("tax.py"), call("grep", json!({ "pattern": "def vat_rate" }))];
    project("").results(steps.clone()).iter().for_each(|result| assert_lacks(result, "related"));
    let scratch = project("RelatedFilesHint = true");
    assert_has(scratch.pando(&["index"]).ok(), "3 files");
    scratch.results(steps).iter().for_each(|result| assert_has(result, "[related to tax.py: cart.py"));
}

#[test]
fn the_home_folder_is_never_indexed() {
    let scratch = project("");
    assert_has(scratch.pando(&["index", "--cwd", scratch.home.to_str().unwrap()]).error(), "too wide");
}
