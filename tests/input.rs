//! What the person types: attached files, long pastes, commands' arguments, and a prompt on the command line.

use serde_json::json;

use crate::acp::Editor;
use crate::goals::{FIX_TESTS, calculator};
use crate::support::*;

#[test]
fn files_named_with_an_at_sign_are_attached_once() {
    let scratch = Scratch::with_config("[TokenOptimization]\nReadModeDefault = 'signatures'");
    scratch.write("src/a b.py", "def first():\n    return 'inside'\n");
    scratch.write("list", "one\ntwo\nthree\nfour\n");
    scratch.write("wide", "\u{feff}größer\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let prompt = "See @\"src/a b.py\", @list:2-3 and (@wide), @./wide, @src, @missing, me@list";
    let (ran, model) = scratch.play(&["-p", prompt], [write("src/a b.py", "new")]);
    let sent = model.requests()[0].of_role("user").join("\n");
    for part in [prompt, "attached src/a b.py]\ndef first():\n    return 'inside'", "two\nthree\n", "größer"] {
        assert_eq!(sent.matches(part).count(), 1, "{part} in {sent}");
    }
    assert_lacks(sent, "four");
    assert_has(ran.err, "Attached src/a b.py: ");
}

#[test]
fn an_attached_file_is_under_the_rules_of_any_read() {
    let scratch = Scratch::with_config("[Permissions]\nDeny = ['read(.env)']");
    let guard = json!({ "type": "command", "command": "grep -q guarded || exit 0; echo Not that one >&2; exit 2" });
    let settings = json!({ "hooks": { "PreToolUse": [{ "matcher": "Read", "hooks": [guard] }] } });
    scratch.write(".claude/settings.json", settings.to_string());
    scratch.write("guarded", "hush");
    scratch.write(".env", "hush");
    scratch.write("../outside", "hush");
    scratch.write("blob", b"hush\0\0\0\x01\x02\0");
    scratch.write("keys", KEY);
    scratch.shell("ln -s .env link; mkfifo pipe");
    let (ran, model) = scratch.play(&["--trust", "-p", "Read @guarded @link @../outside @blob @keys @pipe"], []);
    ["hush", KEY].iter().for_each(|part| assert_lacks(model.last_request().text(), part));
    for reason in [
        "link is not attached: a Deny rule",
        "outside is not attached: reading it needs permission",
        "binary file",
        "Not that one",
    ] {
        assert_has(&ran.err, reason);
    }
    let server = Served::start(&scratch, Some(&model));
    let (id, mut events) = server.chat("", "Read @../outside");
    let answer = json!({ "id": events.next("permission_request")["id"], "decision": "once" });
    server.send("POST", &format!("sessions/{id}/permission"), answer).json(200);
    events.next("done");
    assert_has(model.last_request().text(), "hush");
}

#[test]
fn a_paste_is_weighed_without_being_stored_and_a_large_message_is_announced() {
    let (scratch, model) = (Scratch::with_config("[Agents.coder]\nContextWindow = 100000"), Model::start([]));
    let passes: String = (0..4000).map(|number| format!("test case_{number} ... ok\n")).collect();
    let log = format!(
        "running 4000 tests\n{passes}\ntest result: ok. 4000 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
    );
    let server = Served::start(&scratch, Some(&model));
    let cost = server.send("POST", "paste/weigh", json!({ "text": log })).json(200);
    assert!(cost["tokens"] == tokens(&log) && !scratch.data.join("recall").exists());
    let shortened =
        server.send("POST", "paste/shorten", json!({ "text": log })).json(200)["text"].as_str().unwrap().to_owned();
    assert!(cost["shortenedTokens"] == tokens(&shortened) && shortened.len() < 300, "{shortened}");
    assert_eq!(scratch.pando(&["recall", &recall_id(&shortened)]).ok(), log);
    assert!(
        server.send("POST", "paste/weigh", json!({ "text": "Only prose." })).json(200)["shortenedTokens"].is_null()
    );
    let mut editor = Editor::plain(&scratch, &model);
    editor.prompt(&log);
    assert_has(editor.said("agent_message_chunk"), &format!("{} tokens, {}% of", tokens(&log), tokens(&log) / 1000));
}

#[test]
fn no_command_swallows_its_arguments() {
    let scratch = calculator("MaxIterations = 1");
    scratch.play(&FIX_TESTS, [view("calc.rs"), say("Not yet.")]);
    let send = |typed: &str| scratch.play(&["--continue", "-p", typed], []);
    assert_has(send("/goal-resume use a hyphen").1.requests()[0].text(), "use a hyphen");
    assert_has(send("/compact keep the plan").1.last_request().text(), "keep the plan");
    assert_has(send("/undo calc.rs").0.error(), "/undo takes no arguments");
}

#[test]
fn mcp_lists_the_servers_and_the_tools_of_one() {
    assert_has(Scratch::new().play(&["-p", "/mcp"], []).0.err, "No MCP server is set up");
    let scratch = crate::discovery::with_server(0, "[MCPServers.broken]\nCommand = 'false'");
    let send = |typed: &str| scratch.play(&["-p", typed], []).0.err;
    ["broken: dead", "shop: ready, 2 tools"].iter().for_each(|part| assert_has(send("/mcp"), part));
    assert_has(send("/mcp SHOP"), "- create_issue  Open a ticket");
    assert_has(send("/mcp shoe"), "there are: broken, shop");
}

#[test]
fn a_goal_sent_during_a_turn_shows_as_queued_until_it_starts() {
    let scratch = Scratch::with_config("[Permissions]\nAllow = ['bash']\n[Goal]\nMaxIterations = 1");
    let model = Model::start([bash("until [ -e go ]; do sleep 0.05; done"), say("Done.")]);
    let server = Served::start(&scratch, Some(&model));
    let (id, mut turn) = server.chat("", "Wait");
    turn.next("tool_call");
    let (_, mut goal) = server.chat(&id, "/goal Tidy up");
    assert_has(server.chat(&id, "/rename At once").1.next("info")["text"].as_str().unwrap(), "At once");
    let queued = || server.get(&format!("sessions/{id}/view")).next("view")["queued"].clone();
    assert_eq!(queued(), json!(["/goal Tidy up"]));
    scratch.write("go", "");
    assert_eq!(goal.next("goal_status")["goal"]["objective"], "Tidy up");
    assert_eq!(queued(), json!([]));
}

#[test]
fn several_words_are_a_prompt_and_one_is_a_mistyped_command() {
    let scratch = Scratch::new();
    for prompt in ["fix the bug", "修复错误"] {
        assert_eq!(scratch.play(&[prompt, "-q"], []).1.last_request().last("user"), prompt);
    }
    let wrong: [(&[&str], &str); 7] = [
        (&["gian"], "'gain'"),
        (&["plugn", "list", "--json"], "'plugin'"),
        (&["fix", "the", "bug"], "unrecognized subcommand 'fix'"),
        (&["./src"], "unrecognized subcommand"),
        (&["session", "list it"], "unrecognized subcommand"),
        (&["fix the", "gain"], "no command can follow"),
        (&["fix the bug", "--wrong"], "'--wrong'"),
    ];
    for (arguments, advice) in wrong {
        let (ran, model) = scratch.play(arguments, []);
        assert_has(ran.error(), advice);
        assert!(model.requests().is_empty());
    }
}
