//! `pando mcp-server`, as another agent drives it.

use serde_json::{Value, json};

use crate::support::*;

fn connect(scratch: &Scratch, flags: &[&str]) -> Peer {
    let mut peer = Peer::start(scratch.command(None, &[&["mcp-server"], flags].concat()));
    let client = json!({ "name": "test", "version": "1" });
    peer.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
    peer.notify("notifications/initialized", json!({}));
    peer
}

#[track_caller]
fn run(peer: &mut Peer, tool: &str, arguments: Value) -> String {
    let response = peer.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
    let text = response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
    assert_eq!(response["result"]["isError"] == true, text.starts_with("Error: "), "{response}");
    text.to_owned()
}

#[test]
fn reads_are_shortened_recalled_and_counted_but_never_deduplicated() {
    let scratch = Scratch::new();
    let source: String =
        (0..30).map(|n| format!("def step_{n}(x):\n{}    return x\n\n", "    x = x * 3 + 1\n".repeat(8))).collect();
    scratch.write("steps.py", &source);
    let mut peer = connect(&scratch, &[]);
    for _ in 0..2 {
        assert_eq!(run(&mut peer, "view", json!({ "file_path": "steps.py" })), source);
    }
    let outline = run(&mut peer, "view", json!({ "file_path": "steps.py", "mode": "signatures" }));
    assert_lacks(&outline, "x * 3");
    assert_eq!(scratch.gain()["saved_tokens"], tokens(&source) - tokens(&outline));
    assert_has(run(&mut peer, "pando_stats", json!({})), "view");
    assert_has(run(&mut peer, "code_find_symbol", json!({ "name_path_pattern": "step_7" })), "steps.py:");
    run(&mut peer, "view", json!({ "file_path": "steps.py" }));
    assert_eq!(run(&mut peer, "recall", json!({ "id": recall_id(&outline) })), source);
    assert_eq!(scratch.gain()["saved_tokens"], -((tokens(&outline) + tokens(&source)) as i64));
    peer.leave();
}

#[test]
fn it_stays_in_the_project_and_runs_nothing_unasked() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['read(.env)']");
    scratch.write(".env", "private");
    scratch.write(scratch.home.join("private.py"), "def private(): pass");
    std::os::unix::fs::symlink(&scratch.home, scratch.work.join("link")).unwrap();
    let mut peer = connect(&scratch, &["--no-http"]);
    for path in ["../home/private.py", "~/private.py", "link/private.py", ".env"] {
        assert_has(run(&mut peer, "view", json!({ "file_path": path })), "refused");
        assert_has(run(&mut peer, "code_get_symbols_overview", json!({ "relative_path": path })), "refused");
    }
    assert_lacks(
        run(&mut peer, "code_find_symbol", json!({ "name_path_pattern": "private", "include_body": true })),
        "pass",
    );
    assert_has(run(&mut peer, "view", json!({})), "file_path");
    assert_lacks(peer.ask("tools/list", json!({})).to_string(), "\"bash\"");
    assert!(
        peer.ask("tools/call", json!({ "name": "bash", "arguments": { "command": "touch ran" } }))["error"].is_object()
    );
    assert!(!scratch.has("ran"));
    assert_has(scratch.pando(&["mcp-server", "--cwd", scratch.home.to_str().unwrap()]).error(), "too wide");
}

#[test]
fn with_system_exec_commands_are_shortened_and_end_with_the_server() {
    let scratch = Scratch::with_config("[Goal]\nDangerousPatterns = ['^rm ']");
    scratch.calculator();
    scratch.write("calc.rs", "a + b");
    let mut peer = connect(&scratch, &["--system-exec"]);
    let output = run(&mut peer, "bash", json!({ "command": "cargo test" }));
    assert!(output.contains("41 passed") && !output.contains("case_17"), "{output}");
    assert_has(run(&mut peer, "bash", json!({ "command": "rm calc.rs" })), "dangerous");
    run(&mut peer, "bash", json!({ "command": "echo $$ > pid; sleep 600", "background": true }));
    wait_until("the job has started", || scratch.has("pid") && scratch.read("pid").ends_with('\n'));
    peer.leave();
    let job = rustix::process::Pid::from_raw(scratch.read("pid").trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(job).is_err());
}
