//! Files of instructions: their imports, rules for some paths, and those of a folder.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

pub(crate) fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with_config("[TokenOptimization]\nProjectOverview = false");
    for (path, text) in files {
        scratch.write(path.strip_prefix("~/").map_or_else(|| path.into(), |rest| scratch.home.join(rest)), text);
    }
    scratch
}

/// The words of a text that start with `MARK_`, without that.
pub(crate) fn marks(text: &str) -> Vec<String> {
    text.split_whitespace().filter_map(|word| word.strip_prefix("MARK_")).map(str::to_owned).collect()
}

/// The marks in the first request, and the warnings.
fn start(scratch: &Scratch) -> (Vec<String>, String) {
    let (ran, model) = scratch.play(&["-p", "Hello"], []);
    assert_eq!(ran.code, Some(0), "{}", ran.err);
    (marks(&model.last_request().text()), ran.err)
}

#[test]
fn imports_start_from_their_file_and_load_once() {
    let (loaded, warnings) = start(&project(&[
        (
            "CLAUDE.md",
            "\u{feff}MARK_main\r\n\r\n<!-- MARK_note -->\r\nSee @docs/a.md, @docs/b.md and `@c.md`. Ask @alice.\r\n",
        ),
        ("docs/a.md", "MARK_a @b.md"),
        ("docs/b.md", "MARK_b"),
        ("c.md", "MARK_c"),
        (".claude/CLAUDE.md", "MARK_hidden"),
    ]));
    assert_eq!(loaded, ["main", "a", "b", "hidden"]);
    assert_lacks(warnings, "import");
}

#[test]
fn a_bad_import_is_named_and_the_rest_load() {
    let mut scratch = project(&[
        ("AGENTS.md", "@a.md @~/secret @../home/secret @link.md @gone.md @.env @last.md"),
        ("a.md", "MARK_a @AGENTS.md"),
        ("last.md", "MARK_last"),
        (".env", "MARK_denied"),
        ("~/secret", "MARK_secret"),
    ]);
    scratch.config += "\n[Permissions]\nDeny = ['read(.env)']";
    symlink(scratch.home.join("secret"), scratch.work.join("link.md")).unwrap();
    let (loaded, warnings) = start(&scratch);
    assert_eq!(loaded, ["a", "last"]);
    assert_has(&warnings, "a.md: the import @AGENTS.md makes a cycle");
    for import in ["~/secret", "../home/secret", "link.md"] {
        assert_has(&warnings, &format!("AGENTS.md: the import @{import} leads out of the project"));
    }
    assert_has(&warnings, "there is no file gone.md");
    assert_has(&warnings, ".env is not loaded: the rule");
}

#[test]
fn imports_are_bounded_in_depth_and_in_size() {
    let deep = project(&[("AGENTS.md", "@1.md")]);
    (1..9).for_each(|n| deep.write(format!("{n}.md"), format!("MARK_{n} @{}.md", n + 1)));
    let (loaded, warnings) = start(&deep);
    assert_eq!(loaded, ["1", "2", "3", "4", "5"]);
    assert_has(warnings, "5.md: the import @6.md is not loaded, as imports go only 5 deep");

    let large = project(&[("AGENTS.md", "@1.md @2.md @3.md @4.md @5.md")]);
    (1..6).for_each(|n| large.write(format!("{n}.md"), format!("MARK_{n}\n{}", "words\n".repeat(6000))));
    let (loaded, warnings) = start(&large);
    assert_eq!(loaded, ["1", "2", "3", "4"]);
    assert_has(warnings, "128 KiB are imported already");
}

#[test]
fn a_claude_md_beside_agents_md_loads_if_it_imports_that() {
    let scratch = project(&[("AGENTS.md", "MARK_agents"), ("CLAUDE.md", "@AGENTS.md\n\nMARK_claude")]);
    assert_eq!(start(&scratch).0, ["agents", "claude"]);
    scratch.write("CLAUDE.md", "MARK_claude");
    assert_eq!(start(&scratch).0, ["agents"]);
    assert_has(scratch.pando(&["config", "show"]).ok(), "CLAUDE.md: AGENTS.md is used in its place");
}

#[test]
fn the_users_files_for_other_agents_stand_in_for_their_own() {
    let scratch = project(&[("~/.codex/AGENTS.md", "MARK_codex"), ("~/notes.md", "MARK_notes")]);
    assert_eq!(start(&scratch).0, ["codex"]);
    scratch.write(scratch.home.join(".claude/CLAUDE.md"), "MARK_claude @~/notes.md");
    scratch.write(scratch.home.join(".claude/rules/style.md"), "MARK_rule");
    assert_eq!(start(&scratch).0, ["claude", "notes", "rule"]);
    scratch.write(scratch.home.join(".config/pando/AGENTS.md"), "MARK_pando");
    assert_eq!(start(&scratch).0, ["pando"]);
}

fn packages() -> Scratch {
    project(&[
        ("AGENTS.md", "MARK_root @more.md"),
        ("more.md", "MARK_more"),
        (".claude/rules/always.md", "MARK_always"),
        (".claude/rules/deep/types.md", "---\npaths:\n  - \"**/*.{ts,tsx}\"\n---\nMARK_types"),
        (".claude/rules/top.md", "---\npaths: *.js\n---\nMARK_top"),
        ("web/AGENTS.md", "MARK_web @../more.md"),
        ("web/src/a.js", "let a = 1\n"),
        ("web/node_modules/x/AGENTS.md", "MARK_stranger"),
        ("web/node_modules/x/a.js", ""),
        ("api/CLAUDE.md", "MARK_api"),
        ("api/main.go", ""),
    ])
}

#[test]
fn those_of_a_folder_or_a_pattern_are_appended_once_the_model_works_there() {
    let scratch = packages();
    let steps = [
        view("web/src/a.js"),
        edit("web/src/a.js", "1", "2"),
        view("web/node_modules/x/a.js"),
        write("web/b.tsx", ""),
        bash("cd api && wc -l main.go"),
    ];
    let (_, model) = scratch.play(&["--yolo", "-p", "Work"], steps);
    let (_, resumed) = scratch.play(&["--continue", "-p", "More"], [view("api/main.go")]);
    let requests = [model.requests(), resumed.requests()].concat();
    let counts: Vec<_> = requests.iter().map(|request| marks(&request.text()).len()).collect();
    assert_eq!(counts, [3, 4, 4, 4, 5, 6, 6, 6]);
    assert_eq!(marks(&resumed.last_request().text()), ["root", "more", "always", "web", "types", "api"]);
    assert!(requests.windows(2).all(|pair| pair[1].messages().starts_with(pair[0].messages())));

    scratch.play(&["--continue", "-p", "/compact"], []).0.ok();
    let (_, compacted) = scratch.play(&["--continue", "-p", "Again"], [view("api/main.go")]);
    assert_eq!(marks(&compacted.last_request().text()), ["root", "more", "always", "api"]);
}

#[test]
fn the_switch_leaves_only_pandos_own() {
    let mut scratch = packages();
    scratch.config += "\n[OtherAgents]\nEnabled = false";
    scratch.write(scratch.home.join(".claude/CLAUDE.md"), "MARK_user");
    scratch.write(".claude/commands/theirs.md", "Theirs");
    scratch.write(".pando/commands/ours.md", "MARK_ours");
    let (_, model) = scratch.play(&["-p", "/ours"], [view("web/src/a.js")]);
    assert_eq!(marks(&model.last_request().text()), ["root", "ours"]);
    assert_has(scratch.play(&["-p", "/theirs"], []).0.error(), "there is no command /theirs");
    assert_has(scratch.pando(&["config", "show"]).ok(), ".claude: [OtherAgents] Enabled is false");
}

#[test]
fn doctor_and_config_show_say_what_is_used_and_what_it_costs() {
    let scratch = packages();
    scratch.write(".claude/commands/ship.md", "---\nallowed-tools: Bash(git *)\n---\nShip it");
    scratch.write(".claude/agents/critic.md", "Find fault");
    scratch.write(".agents/commands/script", "#!/bin/sh");
    scratch.write(".claude/skills/pdf/pdf.md", "Misnamed");
    let cost = tokens("# Instructions from more.md\nMARK_more");
    for said in [scratch.pando(&["config", "show"]).ok(), scratch.pando(&["doctor", "--offline"]).out] {
        assert_has(&said, &format!("more.md: {cost} tokens in every request"));
        assert_has(&said, "tokens for work on **/*.{ts,tsx}");
        assert_has(&said, "tokens for work in web");
        assert_has(&said, "ship.md: 2 tokens as /ship; not supported: allowed-tools");
        assert_has(&said, "skills/pdf: a skill is a folder with a SKILL.md");
        assert_has(&said, "commands/script: a command is a Markdown file");
        assert_has(&said, ".claude/agents: definitions of sub-agents are not supported");
    }
    let listed = &scratch.pando(&["config", "show", "--json"]).json()["prompts"]["files"][1];
    assert_eq!(
        [&listed["file"], &listed["use"], &listed["tokens"]],
        [&json!("more.md"), &json!("every_request"), &json!(cost)]
    );
}
