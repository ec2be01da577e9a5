//! Skills and Markdown commands.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::acp::Editor;
use crate::instructions::{marks, project};
use crate::support::*;

const CHANGELOG: (&str, &str) = (
    ".agents/skills/changelog/SKILL.md",
    "---\nname: changelog\ndescription: >\n  Use for\n  release notes.\n---\nFollow forms/entry.md. MARK_steps\n",
);
const RELEASE: (&str, &str) = (
    ".claude/commands/release.md",
    "---\ndescription: Cut a release\nargument-hint: [version]\n---\nPrepare $ARGUMENTS now.\n",
);

fn skill(name: &str) -> Step {
    call("skill", json!({ "name": name }))
}

/// What the model gets for what the person types.
#[track_caller]
fn sent(scratch: &Scratch, typed: &str) -> String {
    let (ran, model) = scratch.play(&["-p", typed], []);
    ran.ok();
    model.last_request().last("user")
}

#[test]
fn only_the_description_is_sent_until_the_skill_is_used() {
    let scratch = project(&[CHANGELOG]);
    let (_, model) = scratch.play(&["-p", "Hello"], [skill("Changelog"), skill("changelg")]);
    let first = model.requests()[0].0.to_string();
    assert_has(&first, "- changelog: Use for release notes.");
    assert_lacks(&first, "MARK");
    let loaded =
        "[The skill changelog. Its own files are in .agents/skills/changelog]\n\nFollow forms/entry.md. MARK_steps";
    assert_eq!(model.results()[0], loaded);
    assert_has(&model.results()[1], "the nearest is changelog");
    assert_eq!(sent(&scratch, "/changelog for 2.0"), format!("{loaded}\n\nARGUMENTS: for 2.0"));
    assert_lacks(project(&[RELEASE]).play(&["-p", "Hello"], []).1.last_request().0.to_string(), "skill");
}

#[test]
fn a_hook_knows_the_tool_by_claude_codes_names() {
    let hook = json!({ "matcher": "Skill", "hooks": [{ "type": "command", "command": "cat > event.json" }] });
    let settings = json!({ "hooks": { "PreToolUse": [hook] } }).to_string();
    let scratch = project(&[CHANGELOG, (".claude/settings.json", &settings)]);
    scratch.play(&["--trust", "-p", "Hello"], [skill("changelog")]).0.ok();
    assert_has(scratch.read("event.json"), r#""tool_input":{"skill":"changelog"}"#);
}

#[test]
fn two_hundred_skills_are_held_behind_tool_search() {
    let scratch = project(&[]);
    for n in 0..200 {
        let text = format!("---\nname: job-{n}\ndescription: Use for the upkeep of kiln{n}x.\n---\nMARK_{n}");
        scratch.write(format!(".claude/skills/job-{n}/SKILL.md"), text);
    }
    let load = call("tool_search", json!({ "tool_name": "skill", "parameters": { "name": "job-137" } }));
    let (_, model) = scratch.play(&["-p", "Hello"], [call("tool_search", json!({ "query": "kiln137x" })), load]);
    let first = &model.requests()[0];
    assert!(tokens(&format!("{}{}", first.0["tools"], first.text())) < 2000);
    assert_eq!(model.results()[0], "skill(name: \"job-137\") Use for the upkeep of kiln137x.");
    assert_eq!(marks(&model.results()[1]), ["137"]);
}

#[test]
fn a_loaded_skill_is_not_masked() {
    let scratch = project(&[("data.txt", &"a row of old data\n".repeat(1000))]);
    scratch.write(CHANGELOG.0, format!("{}{}", CHANGELOG.1, "A further step.\n".repeat(200)));
    let work = (0..30).map(|n| bash(&format!("echo {n}")));
    let steps = [skill("changelog"), view("data.txt"), write("a.txt", "a")].into_iter().chain(work);
    let results = scratch.play(&["--yolo", "-p", "Work"], steps).1.last_request().of_role("tool");
    assert_has(&results[1], "[old result cut");
    assert_has(&results[0], "MARK_steps");
}

#[test]
fn front_matter_says_who_may_start_a_skill() {
    let scratch = project(&[
        (
            ".claude/skills/deploy/SKILL.md",
            "---\ndescription: To production\ndisable-model-invocation: Yes\n---\nMARK_deploy",
        ),
        (".agents/skills/probe/SKILL.md", "---\ndescription: To production too\n---\nMARK_probe"),
        (".agents/skills/probe/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n"),
        (".pando/skills/lore/SKILL.md", "---\ndescription: Old systems\nuser-invocable: false\n---\nMARK_lore"),
    ]);
    let (_, model) = scratch.play(&["-p", "Hello"], [skill("deploy"), skill("lore")]);
    assert_lacks(model.requests()[0].0.to_string(), "To production");
    assert_eq!(marks(&model.last_request().text()), ["lore"]);
    assert_eq!(marks(&sent(&scratch, "/deploy")), ["deploy"]);
    assert_has(scratch.play(&["-p", "/lore"], []).0.error(), "user-invocable: false");
}

#[test]
fn a_bad_file_is_named_and_the_others_work() {
    let mut scratch = project(&[
        CHANGELOG,
        (".claude/skills/open/SKILL.md", "---\nname: open\nSteps"),
        (".claude/skills/torn/SKILL.md", "---\nname: torn\ndescription: [oops\n---\nSteps"),
        (".claude/skills/secret/SKILL.md", "---\ndescription: hunter2\n---\nSteps"),
        ("~/elsewhere/SKILL.md", "---\ndescription: hunter2\n---\nSteps"),
    ]);
    scratch.config += "\n[Permissions]\nDeny = ['read(.claude/skills/secret/**)']";
    symlink(scratch.home.join("elsewhere"), scratch.work.join(".claude/skills/out")).unwrap();
    symlink(".", scratch.work.join(".claude/skills/loop")).unwrap();
    let (ran, model) = scratch.play(&["-p", "Hello"], [skill("changelog")]);
    assert_has(&ran.err, "open/SKILL.md is not loaded: its front matter never ends");
    assert_has(&ran.err, "torn/SKILL.md:3: `description` lacks its closing ]");
    assert_has(&ran.err, "skills/out is not loaded: it is a link that leads out of the project");
    assert_has(&ran.err, "secret/SKILL.md is not loaded: the rule");
    assert_lacks(model.last_request().0.to_string(), "hunter2");
    assert_eq!(marks(&model.last_request().text()), ["steps"]);
}

#[test]
fn the_files_of_the_users_skill_are_read_without_asking() {
    let scratch = project(&[
        ("~/kit/pdf/SKILL.md", CHANGELOG.1),
        ("~/kit/pdf/forms.md", "MARK_forms"),
        ("~/kit/key", "MARK_key"),
    ]);
    scratch.write(scratch.home.join(".claude/skills/README.md"), "");
    symlink(scratch.home.join("kit/pdf"), scratch.home.join(".claude/skills/pdf")).unwrap();
    let steps = [view("~/.claude/skills/pdf/forms.md"), view("~/.claude/skills/pdf/../key")];
    assert_eq!(marks(&scratch.play(&["-p", "Hello"], steps).1.last_request().text()), ["forms"]);
}

#[test]
fn a_command_is_found_by_its_names_and_none_is_hidden() {
    let scratch = project(&[
        RELEASE,
        ("~/.claude/commands/release.md", "The user's"),
        (".claude/commands/git/Tidy.md", "\u{feff}---\r\ndescription: x\r\n---\r\nTidy $1 and $2\r\n"),
        (".claude/commands/diff.md", "Our diff"),
        (".pando/commands/goals.md", "Our goals"),
        (".pando/commands/init.md", "Our init"),
    ]);
    for (typed, prompt) in [
        ("/release 2.0", "Prepare 2.0 now."),
        ("/user:release", "The user's"),
        ("/git:tidy 'a b' c", "Tidy a b and c"),
        ("/TIDY a b", "Tidy a and b"),
        ("/project:diff", "Our diff"),
        ("/goals", "Our goals"),
        ("/init", "Our init"),
    ] {
        assert_eq!(sent(&scratch, typed), prompt);
    }
    assert_has(sent(&project(&[]), "/init"), "create AGENTS.md");
    assert!(sent(&scratch, "/review main").ends_with("\n\nARGUMENTS: main"));
}

#[test]
fn an_unknown_command_costs_no_request_and_a_path_is_a_prompt() {
    let scratch = project(&[RELEASE, ("src/a.rs", "")]);
    for (typed, advice) in
        [("/relaese 2", "did you mean /release?"), ("/gaol x", "did you mean /goal?"), ("/xyzzy", "/help")]
    {
        let (ran, model) = scratch.play(&["-p", typed], []);
        assert_has(ran.error(), advice);
        assert!(model.requests().is_empty());
    }
    for prompt in ["/etc/hosts is wrong", "/tmp is full", "/src, what is in it?", "/notes.txt is gone"] {
        assert_eq!(sent(&scratch, prompt), prompt);
    }
}

#[test]
fn a_command_runs_nothing_allows_nothing_and_reads_only_the_project() {
    let text = "---\nallowed-tools: Bash(touch:*)\n---\nState: !`touch ran`\nCompare @$1 with @~/key.md";
    let scratch = project(&[(".claude/commands/look.md", text), ("a.txt", "MARK_a"), ("~/key.md", "MARK_key")]);
    let (ran, model) = scratch.play(&["-p", "/look a.txt"], [bash("touch ran")]);
    assert!(!scratch.has("ran"));
    assert_has(model.last_request().text(), "have not been run");
    assert_eq!(marks(&model.last_request().text()), ["a"]);
    assert_has(&ran.err, "does not support: allowed-tools, running !`…` in advance");
    assert_has(&ran.err, "@~/key.md leads out of the project");
}

#[test]
fn the_users_skill_reads_outside_the_project_only_what_the_user_named() {
    let scratch = project(&[
        ("~/.claude/skills/explain/SKILL.md", "Explain @$ARGUMENTS by @~/style.md and @notes.txt"),
        ("~/style.md", "MARK_style"),
        ("~/asked.txt", "MARK_asked"),
        ("~/key.txt", "MARK_key"),
    ]);
    symlink(scratch.home.join("key.txt"), scratch.work.join("notes.txt")).unwrap();
    assert_eq!(marks(&sent(&scratch, "/explain ~/asked.txt")), ["asked", "style"]);
    let load = call("skill", json!({ "name": "explain", "arguments": "~/asked.txt" }));
    let (ran, model) = scratch.play(&["-p", "Hello"], [load]);
    assert_eq!(marks(&model.results()[0]), ["style"]);
    assert_has(&ran.err, "@notes.txt leads out of the project");
}

#[test]
fn an_editor_and_the_page_are_offered_the_commands() {
    let (scratch, model) = (project(&[RELEASE, CHANGELOG]), Model::start([]));
    let mut editor = Editor::plain(&scratch, &model);
    assert_eq!([editor.prompt("/release 2.0"), editor.prompt("/xyzzy")], ["end_turn", "end_turn"]);
    assert_eq!(model.last_request().last("user"), "Prepare 2.0 now.");
    assert_has(editor.said("agent_message_chunk"), "there is no command");
    let offered = editor.peer.heard.iter().find_map(|heard| heard["params"]["update"]["availableCommands"].as_array());
    let release = offered.unwrap().iter().find(|command| command["name"] == "release").unwrap();
    assert_eq!([&release["description"], &release["input"]["hint"]], ["Cut a release", "[version]"]);

    let served = Served::start(&scratch, Some(&model));
    let commands = served.get("info").json(200)["commands"].clone();
    let changelog = json!({ "name": "/changelog", "argument": "", "help": "Use for release notes." });
    assert!(commands.as_array().unwrap().contains(&changelog), "{commands}");
    assert_has(served.get("sessions").json(200).to_string(), "\"/release 2.0\"");
    served.chat("", "/release 3.0").1.next("done");
    assert_eq!(model.last_request().last("user"), "Prepare 3.0 now.");
}
