//! The ledger claims what was really saved, and no more.

use serde_json::json;

use crate::reads::module;
use crate::support::*;

fn saved(scratch: &Scratch) -> i64 {
    scratch.gain()["saved_tokens"].as_i64().unwrap()
}

#[test]
fn it_matches_the_wire_and_holds_no_secret() {
    let mut scratch = Scratch::with_config(
        "[Bash]\nOutputFilterDisabled = true\n[TokenOptimization]\nReadDedupDisabled = true\nSavingsLedgerDisabled = true",
    );
    scratch.calculator();
    scratch.write("a.py", module(0));
    let steps = [bash("TOKEN=hunter2 cargo test '' --token hunter2"), view("a.py"), view("a.py")];
    let sent =
        |scratch: &Scratch| scratch.results(steps.clone()).iter().map(|result| tokens(result) as i64).sum::<i64>();
    let raw = sent(&scratch);
    assert!(!scratch.data.join("savings").exists());
    scratch.config.clear();
    let real = raw - sent(&scratch);
    assert!((saved(&scratch) - real).abs() <= 2, "{} against {real}", saved(&scratch));
    assert_lacks(std::fs::read_to_string(scratch.data.join("savings/ledger.jsonl")).unwrap(), "hunter2");
    assert_has(&scratch.results([call("pando_stats", json!({}))])[0], &format!("Saved **{}**", saved(&scratch)));
}

#[test]
fn the_baseline_is_what_the_cap_would_have_sent() {
    let scratch = Scratch::new();
    scratch.program("noisy", "yes 'the same line again' | head -c 1000000");
    scratch.pando(&["run", "--", "noisy > big.log; head -300 big.log"]).ok();
    assert_eq!(scratch.gain()["events"], 0);
    scratch.pando(&["run", "--", "noisy"]).ok();
    assert!((3000..30_000 / 4).contains(&saved(&scratch)), "{}", saved(&scratch));
}

#[test]
fn recalls_and_bounces_are_debited() {
    let recall = with(|request| call("recall", json!({ "id": recall_id(&request.last("tool")) })));
    for steps in [[bash("cargo test"), recall], [view_as("a.py", "map"), view("a.py")]] {
        let scratch = Scratch::new();
        scratch.calculator();
        scratch.write("a.py", module(0));
        let shortened = tokens(&scratch.results(steps)[0]) as i64;
        assert!((-shortened..=10 - shortened).contains(&saved(&scratch)), "{} against {shortened}", saved(&scratch));
        assert_has(scratch.pando(&["gain"]).ok(), "Saved -");
    }
}

#[test]
fn gain_reads_go_pandos_ledger_and_reports_by_day_filter_and_price() {
    let scratch = Scratch::new();
    assert_eq!((&scratch.gain()["by_source"], &scratch.gain()["by_day"]), (&json!([]), &json!([])));
    let row = r#"{"ts":"2020-03-04T23:30:00-02:00","source":"bash","detail":"go test","baseline_tokens":8000000,"actual_tokens":2000000,"mode":"go-test","saved":6000000}"#;
    scratch.write(scratch.data.join("savings/ledger.jsonl.1"), format!("\u{feff}{row}\r\nnot a row\r\n"));
    let report = scratch.gain();
    assert_eq!((&report["reduction_pct"], &report["by_day"][0]["day"]), (&json!(75.0), &json!("2020-03-05")));
    let text = scratch.pando(&["savings", "--price", "2.5"]).ok();
    ["6,000,000", "$15.00", "go-test", "2020-03-05  6,000,000  ████"].iter().for_each(|part| assert_has(&text, part));
    let recent = scratch.pando(&["stats", "--days", "7", "--json"]).json();
    assert!(recent["events"] == 0 && recent["since"].is_string());
}

#[test]
fn gain_shows_real_usage_and_what_no_filter_shortened() {
    let scratch = Scratch::new();
    scratch.program("report", "ls -1 /usr/bin | head -300");
    scratch.results([bash("report --password hunter2")]);
    let report = scratch.gain();
    assert_eq!((&report["unfiltered"][0]["command"], &report["events"]), (&json!("report"), &json!(0)));
    assert_eq!((&report["usage"]["requests"], &report["usage"]["output_tokens"]), (&json!(2), &json!(40)));
}
