//! Files as people really save them. The project's folder has a space and an accent in its name.

use serde_json::Value;

use crate::support::*;

/// The same text from other editors and systems.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        text.trim_end().into(),
        format!("\u{feff}{windows}").into(),
        text.replace('\n', "\r").into(),
        text.chars().map(|letter| letter as u8).collect(),
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
    ]
}

/// Each way of saving each spelling gives what the first does, and no warning.
#[track_caller]
fn alike(file: &str, spellings: &[&str], result: impl Fn(&Scratch) -> Ran) -> String {
    let scratch = Scratch::new();
    let of = |bytes: &[u8]| {
        scratch.write(file, bytes);
        let ran = result(&scratch);
        assert_eq!(ran.err, "", "{}", String::from_utf8_lossy(bytes));
        ran.ok()
    };
    let clean = of(spellings[0].as_bytes());
    let variants = as_saved(spellings[0]).into_iter().chain(spellings[1..].iter().map(|text| text.as_bytes().into()));
    variants.for_each(|bytes| assert_eq!(of(&bytes), clean, "{}", String::from_utf8_lossy(&bytes)));
    clean
}

#[test]
fn a_config_gives_the_same_settings() {
    let show = |scratch: &Scratch| scratch.pando(&["config", "show"]);
    let toml = [
        "[ToolDiscovery]\nMode = 'always'\nEnabled = false\n[Bash]\nOutputFilterPaths = ['mes filtres é']\n",
        "[TOOLDISCOVERY]\nmode = 'Always'\nENABLED = 'False'\n[bash]\noutput_filter_paths = 'mes filtres é'\n",
    ];
    assert_has(alike(".pando.toml", &toml, show), "the work é/mes filtres é\"]");
    let json = ["{\"goal\": {\n\"maxIterations\": 7}}\n", "{\"Goal\": { // few\n\"MAXITERATIONS\": \"7\",}}"];
    assert_has(alike(".pando.json", &json, show), "Goal.MaxIterations = 7");
}

#[test]
fn a_filter_gives_the_same_output() {
    let apply = |scratch: &Scratch| scratch.filter("deploy", 0, "étape 1 of many\n".repeat(30) + "Done\n");
    let toml = [
        "[filters.deploy]\nmatch_command = '^deploy'\nstrip_lines_matching = ['^étape']\n",
        "[Filters.deploy]\nMatch_Command = '^deploy'\nStripLinesMatching = ['^étape']\n",
    ];
    let lua = "return {\nkind = 'filter', name = 'deploy', commands = { 'deploy' },\n\
               apply = function(run) return (run.output:gsub('étape[^\\n]*\\n', '')) end }\n";
    for shortened in
        [alike(".pando/filters.toml", &toml, apply), alike(".pando/plugins/Mon filtre é.LUA", &[lua], apply)]
    {
        assert!(shortened.starts_with("Done\n[30 lines cut"), "{shortened}");
    }
}

#[test]
fn a_ledger_gives_the_same_totals() {
    let row = "{\"ts\":\"2026-03-04T10:00:00Z\",\"source\":\"view\",\"detail\":\"café.go\",\"baseline_tokens\":80,\"actual_tokens\":20}\n";
    let shouted =
        row.replace("\"ts", "\"TS").replace("view", "View").replace("actual_", "Actual_") + "\n\u{feff}" + row;
    let gain = |scratch: &Scratch| scratch.pando(&["gain", "--json", "--ledger", "mon registre é.jsonl"]);
    let report: Value =
        serde_json::from_str(&alike("mon registre é.jsonl", &[&row.repeat(2), &shouted], gain)).unwrap();
    assert_eq!((&report["by_file"][0]["file"], &report["saved_tokens"]), (&Value::from("café.go"), &Value::from(120)));
}

#[test]
fn what_cannot_be_read_is_named_with_its_cause() {
    let scratch = Scratch::new();
    for (bytes, cause) in [("[Goal]\nMaxDuration = “1h”".as_bytes(), ":2: "), (b"PK\x03\x04\0\0", "save it as UTF-8")]
    {
        scratch.write(".pando.toml", bytes);
        let error = scratch.pando(&["gain"]).error();
        assert!(error.contains(".pando.toml") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_go_pando_config_loads_with_one_short_note() {
    let scratch = Scratch::with_config(include_str!("../fixtures/go-pando.toml"));
    let ran = scratch.pando(&["config", "show"]);
    assert!(ran.err.lines().count() == 1 && ran.err.len() < 200 && ran.err.contains("does not use"), "{}", ran.err);
    ["Goal.StallIterations = 4", "\"ollama.coder:7b\"", "Permissions.AutoApproveTools"]
        .iter()
        .for_each(|part| assert_has(&ran.out, part));

    let scratch = Scratch::with_config("[Bash]\nBannedCommands = ['curl']");
    assert_has(scratch.pando(&["gain"]).err, "list them in [Permissions] Deny");
}
