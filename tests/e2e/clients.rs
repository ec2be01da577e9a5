//! The official ACP client and the MCP inspector. Each script holds its own assertions.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::*;

const PANDO: &str = env!("CARGO_BIN_EXE_pando");

pub(super) fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e").join(name)
}

/// A client in the surroundings that the binary would get.
pub(super) fn client(scratch: &Scratch, model: Option<&Model>, program: &str) -> Command {
    let mut command = Command::new(program);
    in_place_of(&mut command, &scratch.command(model, &[]));
    command
}

fn succeed(command: &mut Command) -> String {
    Ran::of(command.spawn().unwrap()).ok()
}

#[test]
#[ignore = "needs the Python ACP client"]
fn an_editor_runs_a_goal_and_cancels_another() {
    let scratch = Scratch::new();
    scratch.calculator();
    let model = Model::start(mend_calculator().into_iter().chain([
        bash("sleep 600"),
        write("notes.md", "Hi\n"),
        say("Noted."),
    ]));
    succeed(client(&scratch, Some(&model), "python3").arg(script("acp_client.py")).arg(PANDO));
    assert_has(scratch.read("calc.rs"), "a + b");
    assert_eq!(scratch.read("notes.md"), "Hi\n");
}

#[test]
#[ignore = "needs the MCP inspector"]
fn the_inspector_lists_and_calls_the_tools() {
    let scratch = Scratch::new();
    scratch.calculator();
    let inspect = |arguments: &[&str]| {
        let mut inspector = client(&scratch, None, "mcp-inspector");
        let printed = succeed(inspector.args(["--cli", PANDO, "mcp-server", "--method"]).args(arguments));
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()
    };
    let listed = inspect(&["tools/list"]);
    let names: Vec<_> = listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert!(
        ["view", "recall", "pando_stats", "code_impact_analysis"].iter().all(|name| names.contains(name)),
        "{names:?}"
    );
    let viewed = inspect(&["tools/call", "--tool-name", "view", "--tool-arg", "file_path=calc.rs"]);
    assert_eq!(viewed["content"], json!([{ "type": "text", "text": scratch.read("calc.rs") }]));
    let found = inspect(&["tools/call", "--tool-name", "code_find_symbol", "--tool-arg", "name_path_pattern=add"]);
    assert_has(found.to_string(), "calc.rs:1");
}
