//! Calls as models send them, and tools under their older names.

use serde_json::json;

use crate::support::*;

#[test]
fn an_argument_is_honoured_or_the_model_is_told() {
    let scratch = Scratch::new();
    scratch.shell("mkdir -p build 'my web/build'; echo Total > a.txt");
    let results = scratch.results([
        call("bash", json!({ "command": "rm -r build & wait", "workdir": "my web", "description": "Clean up" })),
        call("bash", json!({ "command": "true; rm -r build", "cwd": "nowhere" })),
        call("bash", json!({ "command": "rm -r build", "dry_run": true })),
        call("grep", json!({ "pattern": "total", "-i": "true", "glob": "*.txt", "invert": true })),
    ]);
    assert!(scratch.has("build") && !scratch.has("my web/build"));
    assert_has(&results[1], "nowhere is no folder");
    assert_has(&results[2], "there is no argument `dry_run`, so nothing was done");
    assert_has(&results[3], "1:Total");
    assert_has(&results[3], "grep has no argument `invert`");
}

#[test]
fn other_agents_names_run_our_tools() {
    let scratch = Scratch::new();
    let results = scratch.results([
        call("default_api:write_file", json!({ "path": "a.json", "contents": { "name": "shop" } })),
        call(
            "MultiEdit",
            json!({ "filePath": "a.json", "edits": "[{\"old_string\": \"shop\", \"new_string\": \"till\"}]" }),
        ),
        call("Read", json!({ "file_path": "a.json", "offset": 2, "limit": 1 })),
        call("shell", json!({ "command": ["sh", "-c", "echo $0", "a b"] })),
    ]);
    assert_eq!(results[2..], ["2|  \"name\": \"till\"\n[of 3 lines]\n", "a b\n[exit code 0]"]);
}

#[test]
fn merged_tools_still_run_and_are_offered_where_the_config_names_them() {
    let scratch = Scratch::with_config("[ToolDiscovery]\nNonDeferredTools = ['code_find_references']");
    scratch.write("a.py", "def price(): pass\nprice()\n");
    let steps = [
        call("code", json!({ "find": "uses", "query": "price" })),
        call("code_find_symbol", json!({ "name_path_pattern": "price" })),
        call("ls", json!({})),
        call("glob", json!({})),
    ];
    let (_, model) = scratch.play(&["-p", "Look"], steps);
    let (results, offered) = (model.results(), model.last_request().0["tools"].to_string());
    assert_has(&results[0], "1 reference to price");
    assert_has(&results[1], "a.py:1 def price()");
    assert_eq!(results[2..], ["a.py\n", "a.py\n"]);
    assert_has(&offered, "code_find_references");
    ["code_find_symbol", "\"ls\"", "tool_search"].iter().for_each(|name| assert_lacks(&offered, name));
}

#[test]
fn the_prompt_and_the_tools_stay_small() {
    let request = Scratch::new().play(&["-p", "Hello"], []).1.last_request();
    assert!(tokens(&request.of_role("system")[0]) + tokens(&request.0["tools"].to_string()) < 1100);
}

#[test]
fn a_search_shows_what_matched_and_where_it_did_not_look() {
    let scratch = Scratch::new();
    scratch.write("guide.md", "Some words, é. ".repeat(60) + "The limit is 9. " + &"More. ".repeat(80));
    scratch.shell("echo dist > .gitignore; mkdir -p dist/js real; touch dist/js/app.js real/b.css; ln -s real linked");
    let glob = |pattern: &str| call("glob", json!({ "pattern": pattern }));
    let results = scratch.results([
        call("grep", json!({ "pattern": "limit is" })),
        glob("dist/**/*.js"),
        glob("*.js"),
        glob("linked/*"),
        glob("*.none"),
    ]);
    assert!(results[0].contains("1:…") && results[0].contains("The limit is 9.") && results[0].len() < 400);
    assert_eq!(
        results[1..4],
        ["dist/js/app.js\n", "dist/js/app.js\n[all of these are ignored by git]", "linked/b.css\n"]
    );
    assert_has(&results[4], "linked folders are searched only if named: linked");
}

#[test]
fn a_call_goes_nowhere_but_where_it_says() {
    let scratch = Scratch::new();
    scratch.shell("mkdir -p deep/inner; ln -s deep/inner link");
    let results = scratch.results([
        call("bash", json!({ "command": "touch made", "cwd": "link/../inner" })),
        call("github.create_file", json!({ "path": "remote.txt", "content": "" })),
    ]);
    assert!(scratch.has("deep/inner/made") && !scratch.has("remote.txt"), "{results:?}");
}
