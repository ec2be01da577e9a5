//! Tools from other sources: holding them back, finding them and running them.

use serde_json::{Value, json};

use crate::support::*;

/// An MCP server in shell. It lists `$TOOLS`, and answers a call with its name and the file `$ANSWER`.
pub(crate) const SERVER: &str = r#"while [ -n "$GATE" ] && [ ! -e "$GATE" ]; do sleep 0.05; done
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) result=$(cat "$TOOLS") ;;
    *'"tools/call"'*) name=$(printf %s "$line" | sed 's/.*"name":"\([^"]*\)".*/\1/')
      result="{\"content\":[{\"type\":\"text\",\"text\":\"ran $name$(cat "${ANSWER:-/dev/null}")\"}]}" ;;
    *) [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}\n' "$id"; continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

/// A server `shop` with `create_issue`, one tool with an odd name, and `filler` others.
pub(crate) fn with_server(filler: usize, config: &str) -> Scratch {
    let mut scratch = Scratch::new();
    let schema = json!({ "type": "object", "properties": { "title": { "type": "string" }, "labels": { "type": "array" } }, "required": ["title"] });
    let tool =
        |name: String, description: &str| json!({ "name": name, "description": description, "inputSchema": schema });
    let others = (0..filler).map(|n| tool(format!("list_issue_kind{n}"), "List issues, to create a report"));
    let tools: Vec<_> = others
        .chain([tool("create_issue".into(), "Open a ticket. It is public."), tool("odd.".repeat(20), "Odd")])
        .collect();
    scratch.write("../tools.json", json!({ "tools": tools }).to_string());
    scratch.program("server", SERVER);
    scratch.config = format!("{config}\n[MCPServers.shop]\nCommand = 'server'\nEnv = ['TOOLS=../tools.json']\n");
    scratch
}

fn search(query: &str) -> Step {
    call("tool_search", json!({ "query": query }))
}

fn run(tool: &str, parameters: Value) -> Step {
    call("tool_search", json!({ "tool_name": tool, "parameters": parameters }))
}

fn visible(request: &Request) -> Vec<String> {
    request.0["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
        .collect()
}

fn shows(scratch: &Scratch, tool: &str) -> bool {
    visible(&scratch.play(&["-p", "Hello"], []).1.last_request()).iter().any(|name| name == tool)
}

#[test]
fn many_tools_are_held_back_found_and_run_with_the_prefix_unchanged() {
    let scratch = with_server(200, "");
    let steps = [
        search("make a new bug"),
        search("shop_list_issue_kind77"),
        run("shop_create_issue", json!({ "title": "x" })),
        run("shop_create_issue", json!({ "title": ["x"] })),
        run("shop_create_isue", json!({})),
    ];
    let (_, model) = scratch.play(&["--yolo", "-p", "Go"], steps);
    let results = model.results();
    assert!(
        results[0].starts_with("shop_create_issue(title, labels?:array) Open a ticket\n")
            && results[0].lines().count() == 8,
        "{}",
        results[0]
    );
    assert!(results[1].starts_with("shop_list_issue_kind77: ") && results[1].contains("\"required\":[\"title\"]"));
    assert_eq!(results[2], "ran create_issue");
    assert_has(&results[3], "`title` must be string. shop_create_issue takes {");
    assert_has(&results[4], "the nearest: shop_create_issue");
    assert!(model.requests().iter().all(|request| request.0["tools"] == model.requests()[0].0["tools"]));
    assert!(tokens(&model.requests()[0].0.to_string()) < 1700);
    assert!(scratch.gain()["saved_tokens"].as_i64() > Some(5000));
    assert_has(scratch.pando(&["tools"]).ok(), "held back");
    assert_has(scratch.pando(&["mcp", "list"]).ok(), "shop  ready  202 tools");
}

#[test]
fn a_schema_is_sent_in_full_again_after_compaction() {
    let scratch = with_server(100, "");
    let before = scratch.results([search("shop_create_issue")]);
    scratch.play(&["--continue", "-p", "/compact"], []).0.ok();
    assert_eq!(scratch.play(&["--continue", "-p", "Again"], [search("shop_create_issue")]).1.results(), before);
}

#[test]
fn the_settings_decide_what_is_visible() {
    for (filler, settings, expected) in [
        (0, "", true),
        (0, "Mode = 'Always'", false),
        (0, "DeferredSources = ['mcp']", false),
        (0, "MaxDirectTools = 5", false),
        (100, "Mode = 'off'", true),
        (100, "Enabled = false", true),
        (100, "NonDeferredTools = ['shop_create_issue']", true),
    ] {
        assert_eq!(
            shows(&with_server(filler, &format!("[ToolDiscovery]\n{settings}")), "shop_create_issue"),
            expected,
            "{settings}"
        );
    }
    assert_has(
        with_server(0, "[ToolDiscovery]\nMode = 'on'").pando(&["tools"]).error(),
        ":2: Mode \"on\" is not allowed; write one of auto, always, off",
    );
}

#[test]
fn an_odd_name_and_schema_are_made_fit_and_the_tool_still_runs() {
    let odd = with(|request| {
        call(visible(request).iter().find(|name| name.contains("odd")).unwrap(), json!({ "title": "x" }))
    });
    let (_, model) = with_server(0, "").play(&["--yolo", "-p", "Go"], [odd]);
    assert!(visible(&model.last_request()).iter().all(|name| name.len() <= 64 && !name.contains('.')));
    assert_has(model.last_request().0["tools"].to_string(), r#""labels":{"type":"array","items":{}}"#);
    assert_has(&model.results()[0], "ran odd.odd.");
}

#[test]
fn a_run_through_the_search_meets_the_same_permissions() {
    let scratch = with_server(100, "[Goal]\nDangerousPatterns = ['^touch']");
    let steps = [
        run("bash", json!({ "command": "touch x" })),
        run("shop_create_issue", json!({ "title": "x" })),
        run("shop_create_issue", json!({ "title": "x", "command": "touch x" })),
    ];
    assert!(scratch.play(&["-p", "Go"], steps.clone()).1.results()[1].contains("needs permission"));
    assert_eq!(
        scratch.play(&["--allow", "tool(shop_*)", "-p", "Go"], steps.clone()).1.results()[1],
        "ran create_issue"
    );
    let results = scratch.results(steps);
    assert!(results[0].contains("dangerous pattern") && results[2].contains("dangerous pattern") && !scratch.has("x"));
}

#[test]
fn a_huge_result_is_capped_and_can_be_recalled() {
    let mut scratch = with_server(0, "");
    scratch.write("../answer", "0123456789".repeat(500_000));
    scratch.variables.push(("ANSWER".into(), "../answer".into()));
    let result = scratch.results([call("shop_create_issue", json!({ "title": "x" }))]).remove(0);
    assert!(result.len() <= 30_000 && scratch.pando(&["recall", &recall_id(&result)]).ok().len() > 5_000_000);
}

#[test]
fn a_late_server_is_reached_through_the_search_and_a_dead_one_is_reported() {
    let mut scratch = with_server(0, "[MCPServers.broken]\nCommand = 'sh'\nArgs = ['-c', 'echo no token >&2']");
    scratch.variables.push(("GATE".into(), "open".into()));
    let (ran, model) = scratch.play(
        &["--yolo", "-p", "Go"],
        [search("issue"), bash("touch open; sleep 3"), run("shop_create_issue", json!({ "title": "x" }))],
    );
    assert_has(&model.results()[0], "[the server shop is still starting]");
    assert_eq!(model.results()[2], "ran create_issue");
    assert_eq!(model.last_request().0["tools"], model.requests()[0].0["tools"]);
    assert!(ran.err.contains("the MCP server broken is not running") && ran.err.contains("no token"), "{}", ran.err);
}

#[test]
fn favourites_are_visible_from_the_next_conversation() {
    let scratch = with_server(100, "[MCPGateway]\nEnabled = true\nFavoriteThreshold = 2");
    for expected in [false, true] {
        scratch.results([run("shop_create_issue", json!({ "title": "x" }))]);
        assert_eq!(shows(&scratch, "shop_create_issue"), expected);
    }
}

const SCRIPT: &str = r#"pando_register_tool { name = "lua_shout", description = "Upper-case a word", parameters = { word = { type = "string" } }, required = { "word" } }
pando_register_tool { name = "lua_run", description = "Run a line" }
function pando_run_tool(ctx)
  if ctx.tool_name == "lua_run" then return { output = pando_shell(ctx.arguments.line).output } end
  return { content = ctx.parameters.arguments.word:upper() }
end"#;

#[test]
fn lua_tools_compute_and_do_more_only_with_a_capability() {
    let mut scratch = Scratch::with_config("[Lua]\nEnabled = true\nScriptPath = 'tools.lua'\n");
    scratch.write(scratch.home.join("tools.lua"), SCRIPT);
    let steps = [call("lua_shout", json!({ "word": "hi" })), call("lua_run", json!({ "line": "echo ran" }))];
    let results = scratch.play(&["-p", "Go"], steps.clone()).1.results();
    assert!(results[0] == "HI" && results[1].contains("tools.lua:4"), "{results:?}");
    scratch.config += "Capabilities = ['shell']";
    assert_has(&scratch.play(&["-p", "Go"], steps.clone()).1.results()[1], "needs permission");
    assert_eq!(scratch.results(steps)[1], "ran\n");
}

#[test]
fn a_projects_servers_and_scripts_wait_for_trust() {
    let scratch = Scratch::new();
    scratch.write("tools.lua", SCRIPT);
    scratch.write(
        ".pando.toml",
        "[Lua]\nEnabled = true\nScriptPath = 'tools.lua'\n[MCPServers.s]\nCommand = 'touch'\nArgs = ['started']",
    );
    assert!(!shows(&scratch, "lua_shout") && !scratch.has("started"));
    scratch.pando(&["trust"]).ok();
    assert!(shows(&scratch, "lua_shout") && scratch.has("started"));
}

#[test]
fn the_knowledge_base_is_off_until_enabled_and_kept_between_runs() {
    assert!(!shows(&Scratch::new(), "kb_add_document"));
    let scratch = Scratch::with_config("[KnowledgeBase]\nEnabled = true");
    let note = |tool, name: &str| {
        call(tool, json!({ "file_path": name, "content": format!("Deploying {name} needs a token"), "tags": [name] }))
    };
    scratch.results([note("kb_add_document", "a"), note("kb_add_document", "b"), note("kb_add_document", "b")]);
    let find = |query: &str, tags: Value| call("kb_search_documents", json!({ "query": query, "tags": tags }));
    let results = scratch.results([
        find("deploy \"AND (", json!(["B"])),
        call("kb_get_document", json!({ "file_path": "a" })),
        call("kb_delete_document", json!({ "file_path": "a" })),
        call("kb_get_document", json!({ "file_path": "a" })),
        find("?", json!([])),
    ]);
    assert_eq!(results[..3], ["b: Deploying b needs a token", "Deploying a needs a token", "Deleted."]);
    assert!(results[3].contains("has no note") && results[4] == "No note fits.");
}

fn spawn(background: bool) -> Step {
    call("mesnada_spawn_agent", json!({ "prompt": "Look into it", "background": background }))
}

#[test]
fn a_sub_agent_has_its_own_context_the_parents_permissions_and_a_bounded_depth() {
    assert!(!shows(&Scratch::new(), "mesnada_spawn_agent"));
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true\nMaxTasks = 1");
    let (_, model) = scratch.play(
        &["-p", "The parent's secret"],
        [spawn(false), bash("touch x"), spawn(false), say("Found it"), spawn(false)],
    );
    let (child, parent) = (model.requests()[3].clone(), model.last_request().of_role("tool"));
    assert_lacks(child.text(), "parent's secret");
    assert!(child.of_role("tool")[0].contains("needs permission") && child.last("tool").contains("may not spawn"));
    assert!(parent[0] == "[task-1 is completed]\nFound it" && parent[1].contains("used up"), "{parent:?}");
}

#[test]
fn a_sub_agent_counts_toward_the_budget_and_ends_with_its_parent() {
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true\n[Goal]\nMaxTokens = 10000");
    let (ran, model) = scratch.play(&["--goal", "Look"], [spawn(false)].into_iter().chain(vec![bash("ls"); 30]));
    assert!(ran.json()["stop_reason"] == "max_tokens" && model.requests().len() < 10);

    let started = scratch.work.join("../started");
    let either = with(move |request| match request.text() {
        text if text.contains("You work for another agent") => bash(crate::goals::HANG),
        _ if started.exists() => say("Leaving"),
        _ => call("mesnada_wait_task", json!({ "task_id": "task-1", "timeout": "300ms" })),
    });
    scratch.play(&["--yolo", "-p", "Go"], [spawn(true)].into_iter().chain(vec![either; 99])).0.ok();
    assert!(crate::shell::has_ended(&scratch, "../pid"));
}

#[test]
fn a_check_does_not_vouch_for_the_edit_of_a_sub_agent_that_waited_for_it() {
    let scratch = Scratch::with_config("[Mesnada]\nEnabled = true\n[Goal]\nMaxIterations = 1");
    scratch.program("pytest", "touch ../checking; sleep 1; echo '1 passed in 0.01s'");
    let checking = scratch.work.join("../checking");
    let either = with(move |request| {
        match (request.text().contains("You work for another agent"), request.of_role("tool").len()) {
            (true, _) if !checking.exists() => {
                std::thread::sleep(std::time::Duration::from_millis(100));
                call("glob", json!({ "pattern": "*" }))
            }
            (true, _) if !request.text().contains("calc.py") => write("calc.py", "broken"),
            (false, 1) => bash("pytest"),
            (false, 2) => call("mesnada_wait_task", json!({ "task_id": "task-1" })),
            _ => say("The goal is complete. All tests pass."),
        }
    });
    let (ran, _) =
        scratch.play(&["--yolo", "--goal", "Fix the tests"], [spawn(true)].into_iter().chain(vec![either; 99]));
    assert_eq!((&ran.json()["changed_files"], &ran.json()["checks"][0]["stale"]), (&json!(["calc.py"]), &json!(true)));
}
