//! Adding and removing MCP servers, and what a server tells the model.

use serde_json::json;

use crate::discovery::SERVER;
use crate::support::*;

#[test]
fn a_server_is_added_and_removed_and_the_rest_of_the_file_stays() {
    for (file, before) in [
        (".pando.toml", "# Ours\r\n[Goal]\r\nMaxIterations = 5 # few\r\n"),
        (".pando.json", "{\n  // Ours\n  \"goal\": { \"maxIterations\": 5 } // few\n}\n"),
    ] {
        let scratch = Scratch::new();
        scratch.write(file, before);
        scratch.write("tools.json", json!({ "tools": [{ "name": "a" }] }).to_string());
        scratch.program("server", SERVER);
        let add = |words: &[&str]| scratch.pando(&[&["mcp", "add", "--project"], words].concat());
        assert_has(add(&["Shop", "-e", "TOOLS=tools.json", "--", "server", "--say", "a \"b\""]).ok(), "pando trust");
        assert_has(add(&["shop", "server"]).error(), "has a server shop already");
        assert_has(scratch.pando(&["--trust", "mcp", "list"]).ok(), "1 tool");
        add(&["far", "https://far.invalid/mcp", "-H", "X-Key: a:b"]).ok();
        ["a:b", "far.invalid", "--say"].iter().for_each(|part| assert_has(scratch.read(file), part));

        ["SHOP", "far"].iter().for_each(|name| drop(scratch.pando(&["mcp", "remove", name]).ok()));
        let after = scratch.read(file);
        assert!(
            after.contains("Ours") && after.contains("few") && !after.contains("shop") && !after.contains("far"),
            "{after}"
        );
        assert_has(scratch.pando(&["mcp", "remove", "shop"]).error(), "there is no MCP server");
    }
}

#[test]
fn a_wrong_server_changes_nothing() {
    let scratch = Scratch::new();
    for (words, problem) in [
        (&["a.b", "server"][..], "cannot be a server's name"),
        (&["a", "ftp://far.invalid"], "starts with http"),
        (&["a", "server", "-e", "secret"], "NAME=VALUE"),
        (&["a", "server", "-H", "A: b"], "--header is for a URL"),
    ] {
        assert_has(scratch.pando(&[&["mcp", "add", "--project"], words].concat()).error(), problem);
    }
    assert!(!scratch.has(".pando.toml"));
}

#[test]
fn a_servers_instructions_reach_the_model_once_even_if_it_is_late() {
    for (gate, role) in [("", "system"), ("open", "user")] {
        let scratch = Scratch::with_config(&format!(
            "[MCPServers.shop]\nCommand = 'server'\nEnv = ['TOOLS=tools.json', 'GATE={gate}']"
        ));
        scratch.write("tools.json", json!({ "tools": [{ "name": "order" }] }).to_string());
        scratch.program(
            "server",
            &SERVER.replace("\"serverInfo\"", "\"instructions\":\"Order by the dozen.\",\"serverInfo\""),
        );
        let (ran, model) =
            scratch.play(&["--yolo", "-p", "Go"], [bash("touch open; sleep 2"), bash("sleep 1"), bash("true")]);
        ran.ok();
        assert_has(model.last_request().of_role(role).concat(), "server shop says of its tools\nOrder by the dozen.");
        assert_eq!(model.last_request().text().matches("dozen").count(), 1);
    }
}
