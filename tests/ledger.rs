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
    assert_has(
        &scratch.results([call("pando_stats", json!({}))])[0],
        &format!("In conversations: {} tokens cut", saved(&scratch)),
    );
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
        assert_has(scratch.pando(&["gain"]).ok(), "% to the cost.");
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

#[test]
fn the_text_leads_with_usage_and_keeps_other_use_apart() {
    let scratch = Scratch::new();
    scratch.calculator();
    scratch.results([bash("cargo test")]);
    let before = scratch.gain();
    scratch.pando(&["run", "--", "cargo", "test"]).error();
    let after = scratch.gain();
    assert_eq!((&after["bill"], &after["in_conversations"]), (&before["bill"], &before["in_conversations"]));
    assert_eq!((&after["outside_conversations"]["events"], &after["events"]), (&json!(1), &json!(2)));

    let text = scratch.pando(&["gain"]).ok();
    let percent = format!("Pando saved {:.1}% of the cost.", after["bill"]["saved_pct"].as_f64().unwrap());
    assert!(text.starts_with("Used ") && text.lines().nth(1).unwrap().ends_with(&percent), "{text}");
    for part in ["Command output", "Prices are unknown for 2 requests.", "Outside conversations"] {
        assert_has(&text, part);
    }
    let priced = scratch.pando(&["gain", "--json", "--price", "1000000"]).json();
    assert_eq!(priced["bill"]["used"]["usd"].as_f64(), after["bill"]["used"]["weighted_tokens"].as_f64());
    assert!(priced["usage"]["usd"].is_null());
}

#[test]
fn one_project_or_one_conversation_can_be_chosen() {
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true");
    scratch.shell("mkdir -p a/.git a/src b/.git");
    let spawn = call("mesnada_spawn_agent", json!({ "prompt": "Look", "background": false }));
    scratch.play(&["--cwd", "a/src", "-p", "With a sub-agent"], [spawn]).0.ok();
    scratch.play(&["--cwd", "a", "-p", "Alone"], []).0.ok();
    scratch.play(&["--cwd", "b", "-p", "Elsewhere"], []).0.ok();
    let gain = |arguments: &[&str]| scratch.pando(&[&["gain", "--json"], arguments].concat());
    let requests = |arguments: &[&str]| gain(arguments).json()["usage"]["requests"].clone();
    assert_eq!([requests(&[]), requests(&["--project", "a"]), requests(&["--cwd", "a/src", "--project"])], [5, 4, 4]);

    let usage = std::fs::read_to_string(scratch.data.join("savings/usage.jsonl")).unwrap();
    let first: serde_json::Value = serde_json::from_str(usage.lines().next().unwrap()).unwrap();
    let id = first["session_id"].as_str().unwrap();
    assert_eq!(gain(&["--session", &id[..8].to_uppercase()]).json()["session_id"], id);
    assert_eq!([requests(&["--session", id]), requests(&["--cwd", "b", "--session"])], [3, 1]);
    assert_eq!(requests(&["--session", id, "--project", "b"]), 0);

    scratch.shell("rm -r b");
    assert_eq!(requests(&["--project", "b"]), 1);
    assert_has(gain(&["--project", "a/typo"]).error(), "no such folder");
    assert_has(gain(&["--session", "né"]).error(), "no conversation whose id starts with");
    assert_has(gain(&["--session", ""]).error(), "id is empty");
    let row = |id| json!({ "ts": "2026-03-04T10:00:00Z", "source": "usage", "session_id": id });
    scratch.write("two.jsonl", format!("{}\n{}\n", row("ab"), row("ac")));
    assert_has(gain(&["--ledger", "two.jsonl", "--session", "a"]).error(), "several conversations");
}

#[test]
fn older_rows_claim_no_saving_and_later_ones_still_add_up() {
    let scratch = Scratch::new();
    let older = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored/4/savings");
    let text = scratch.pando(&["gain", "--ledger", older]).ok();
    assert!(text.starts_with("Used 11,010 tokens in 7 requests.\n\n"), "{text}");
    assert_has(&text, "recorded 7 requests without an estimate");
    assert_has(&text, "In conversations: 144 tokens cut in 3 events");

    let estimate = json!({ "saved": { "left_out": 30, "new": -5 }, "spent": { "prefix": 50, "new": 25 }, "new": [] });
    let row = json!({ "ts": "2026-03-04T10:00:00Z", "source": "usage", "fresh_tokens": 75, "estimate": estimate });
    scratch.write("later.jsonl", row.to_string());
    assert_eq!(scratch.pando(&["gain", "--json", "--ledger", "later.jsonl"]).json()["bill"]["saved_pct"], 25.0);
}
