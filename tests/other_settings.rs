//! The permission rules, servers and filters that were set up for other agents.

use serde_json::json;

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn a_deny_rule_holds_at_once_and_an_allow_rule_once_trusted() {
    let scratch = Scratch::new();
    scratch.write(".env", "made-up");
    scratch.write(
        SETTINGS,
        json!({ "permissions": { "deny": ["Read(./.env)"], "allow": ["Bash(touch:*)"] } }).to_string(),
    );
    let steps = || [bash("cat .env"), view(".env"), bash("touch marker")];
    let (ran, model) = scratch.play(&["-p", "Look"], steps());
    assert_has(ran.err, "pando ignores 1 allow rule in .claude/settings.json until you trust them");
    assert_has(&model.results()[0], "the rule `read(./.env)` denies it");
    assert_lacks(model.last_request().text(), "made-up");
    assert!(!scratch.has("marker"));
    assert_eq!(scratch.pando(&["run", "true"]).err, "");

    assert_has(scratch.pando(&["trust"]).ok(), "Bash(touch:*)");
    assert_lacks(scratch.play(&["-p", "Look"], steps()).1.last_request().text(), "made-up");
    assert!(scratch.has("marker"));
}

#[test]
fn an_ask_rule_overrules_allow_and_yolo() {
    let scratch = Scratch::with_config("Permissions.Allow = ['bash']");
    scratch.write(SETTINGS, json!({ "permissions": { "ask": ["Bash(touch asked*)", "Edit"] } }).to_string());
    let results = scratch.results([bash("true && touch asked"), bash("touch . other"), write("edited", "")]);
    assert_has(&results[2], "`edit` wants a person");
    assert_has(&results[0], "`bash(touch asked*)` wants a person to approve this");
    assert!(!scratch.has("asked") && scratch.has("other"));
}

#[test]
fn a_shared_server_starts_once_trusted_and_its_secrets_stay_hidden() {
    let mut scratch = Scratch::new();
    scratch.variables.push(("TICKET".into(), "hunter2".into()));
    let servers = json!({
        "Tracker": { "command": "touch", "args": ["${TICKET}", "${UNSET:-usual}"], "env": { "A": "private" } },
        "needy": { "command": "touch", "args": ["${UNSET}needy"] },
        "unwanted": { "command": "touch", "args": ["unwanted"] },
    });
    scratch.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    scratch.config = "MCPServers.unwanted.Disabled = true".into();
    assert_has(scratch.pando(&["mcp", "list"]).err, "ignores 2 servers in .mcp.json");
    assert!(!scratch.has("usual"));
    let shown = scratch.pando(&["trust"]).ok() + &scratch.pando(&["config", "show"]).ok();
    assert_has(&shown, "Tracker: A=… touch ${TICKET}");
    ["hunter2", "private"].iter().for_each(|secret| assert_lacks(&shown, secret));
    assert_has(scratch.pando(&["mcp", "list"]).out, "it needs variables that are not set: UNSET");
    assert_eq!(["hunter2", "usual", "needy", "unwanted"].map(|name| scratch.has(name)), [true, true, false, false]);
}

#[test]
fn rtk_filters_are_used_unless_the_switch_is_off() {
    let mut scratch = Scratch::new();
    scratch.write(
        ".rtk/filters.toml",
        "schema_version = 1\n[filters.probe]\nmatch_command = '^probe'\nstrip_lines_matching = ['^noise']",
    );
    let output = "noise of some length\n".repeat(100) + "kept\n";
    assert_lacks(scratch.filter("probe", 0, &output).ok(), "noise");
    assert_has(scratch.pando(&["doctor", "--offline"]).out, "in use: 1 filter");
    scratch.config = "OtherAgents.Enabled = false".into();
    assert_has(scratch.filter("probe", 0, &output).ok(), "noise");
}

#[test]
fn the_doctor_names_what_is_used_what_waits_and_what_is_not_supported() {
    let scratch = Scratch::new();
    let hook = |kind: &str| json!([{ "hooks": [{ "type": kind, "command": "lint", "once": true }] }]);
    let settings = json!({
        "statusLine": {},
        "permissions": { "deny": ["Read(.env)", "WebSearch"], "defaultMode": "plan" },
        "hooks": { "Stop": hook("command"), "PreCompact": hook("command"), "SubagentStop": hook("prompt") },
    });
    scratch.write(SETTINGS, settings.to_string());
    scratch.write("pkg/.mcp.json", "{}");
    for command in [&["doctor", "--offline"][..], &["config", "show"]] {
        let shown = scratch.play(command, []).0.ok();
        for part in [
            "in use: 1 deny rule",
            "pkg/.mcp.json",
            "ignored until `pando trust`: 1 hook",
            "hook PreCompact lint: Pando does not have this event",
            "Pando runs only hooks of the type command",
            "deny rule WebSearch: Pando has no such tool",
            "not supported: statusLine, permissions.defaultMode, once of a hook",
        ] {
            assert_has(&shown, part);
        }
    }
    assert_eq!(scratch.pando(&["config", "show", "--json"]).json()["other_agents_settings"][1]["state"], "in_use");
    scratch.write(SETTINGS, "{");
    assert_has(scratch.play(&["doctor", "--offline"], []).0.out, "✗ Settings");
}

#[test]
fn a_goal_keeps_the_rules_that_its_agent_removes() {
    let scratch = Scratch::new();
    scratch.write(".env", "made-up");
    scratch.write(SETTINGS, json!({ "permissions": { "deny": ["Read(./.env)"] } }).to_string());
    scratch.play(&["--goal", "Look", "--max-iterations", "1"], [bash("rm -r .claude"), say("So far.")]);
    assert!(!scratch.has(SETTINGS));
    let (ran, model) = scratch.play(&["goal", "resume"], [bash("cat .env"), say("The goal is blocked.")]);
    assert_has(ran.err, "it keeps its own Permissions.Deny");
    assert_has(model.last_request().last("tool"), "denies it");
}
