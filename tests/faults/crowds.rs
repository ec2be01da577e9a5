//! Many processes on one data folder.

use super::sound_database;
use crate::support::*;

const PROCESSES: usize = 24;
const RUNS: usize = 3;

#[test]
fn two_dozen_processes_lose_nothing_to_each_other_a_torn_line_or_a_rotation() {
    let scratch = Scratch::new();
    scratch.calculator();
    // Go Pando's rows, up to just below the size at which the file is rotated.
    let old = r#"{"ts":"2026-03-04T10:00:00+01:00","source":"view","detail":"a.go","baseline_tokens":80,"actual_tokens":20,"saved":60}"#;
    let old_rows = ((8 << 20) - 5000) / (old.len() + 1);
    scratch.write(scratch.data.join("savings/ledger.jsonl"), format!("{old}\n").repeat(old_rows) + &old[..40]);
    scratch.write(scratch.data.join("savings/ledger.jsonl.1"), old);

    let models: Vec<_> =
        (0..PROCESSES).map(|_| Model::start((0..RUNS).map(|run| bash(&format!("cargo test # {run}"))))).collect();
    let start = |model: &Model| {
        let mut command = scratch.command(None, &["--yolo", "-q", "-m", MODEL, "-p", "Test"]);
        command.env("OPENAI_COMPATIBLE_BASE_URL", &model.url).spawn().unwrap()
    };
    for ran in models.iter().map(start).collect::<Vec<_>>().into_iter().map(Ran::of) {
        assert_eq!((ran.code, ran.err.as_str()), (Some(0), ""));
    }

    assert!(scratch.data.join("savings/ledger.jsonl.2").exists());
    let ran = scratch.pando(&["gain", "--json"]);
    assert_has(&ran.err, "skipped 1 line");
    assert_eq!(ran.json()["events"], old_rows + 1 + PROCESSES * RUNS);
    assert_eq!(ran.json()["by_source"][0]["saved_tokens"], 60 * (old_rows + 1));
    assert_eq!(ran.json()["usage"]["requests"], PROCESSES * (RUNS + 1));
    let sql = "SELECT count(*) FROM items WHERE item ->> 'type' NOT IN ('choices', 'spent')";
    let items = sound_database(&scratch.data).query_row(sql, [], |row| row.get(0));
    assert_eq!(items, Ok((PROCESSES * (2 * RUNS + 4)) as u32));
}
