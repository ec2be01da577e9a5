//! Which filter sees an output, and what the guard lets through.

use crate::support::*;

fn passing_run() -> String {
    let tests: String = (0..90).map(|n| format!("test unit::case_{n} ... ok\n")).collect();
    format!(
        "running 90 tests\n{tests}\ntest result: ok. 90 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s\n"
    )
}

fn with_filter(commands: &str, body: &str) -> Scratch {
    let scratch = Scratch::new();
    let plugin = format!(
        "return {{ kind = 'filter', name = 'mine', commands = {{ '{commands}' }},\napply = function(run)\n{body}\nend }}"
    );
    scratch.write(".pando/plugins/mine.lua", plugin);
    scratch
}

/// `--thorough` puts an unknown error line after every line of every sample, and looks for it in the result.
#[test]
fn every_default_filter_passes_its_tests_and_keeps_an_unknown_line_anywhere() {
    assert_has(Scratch::new().pando(&["filter", "test", "--thorough"]).ok(), ", 0 failed");
}

#[test]
fn thorough_testing_catches_a_filter_that_swallows_lines() {
    let scratch = Scratch::new();
    scratch.write("f.toml", "[filters.f]\nmatch_command = 'x'\nkeep_lines_matching = ['^a$']\ntests = [{ input = \"a\\nb\", expected = 'a' }]");
    assert_has(scratch.pando(&["filter", "test", "f.toml"]).ok(), "1 passed, 0 failed");
    assert_has(scratch.pando(&["filter", "test", "f.toml", "--thorough"]).out, "is lost when it follows line 0");
}

#[test]
fn wrappers_are_peeled() {
    let scratch = with_filter("deploy push", "return table.concat(run.argv, '|')");
    for command in [
        "cd 'my dir' && FOO=1 deploy push a 2>&1",
        "env -u X A=b time timeout -k 1 5s sudo -u me /opt/bin/deploy push a",
        "npx -y deploy@2 push a",
        "pnpm --silent exec deploy push a",
        "uv run --with x python3.12 -W error -m deploy push a",
        "source .env; bundle exec deploy push \"a\" | tee log",
        "bash -lc 'cd x && deploy push a' || true",
    ] {
        assert_has(scratch.filter(command, 0, passing_run()).ok(), "deploy|push|a\n");
    }
    assert_has(
        with_filter("git status", "return 'MINE'").filter("git -C x -c a=b --no-pager status", 0, passing_run()).ok(),
        "MINE",
    );
}

#[test]
fn requests_for_data_pass_byte_for_byte() {
    let (scratch, output) = (with_filter("*", "return 'MINE'"), passing_run());
    for command in [
        "cat a.json",
        "sed -n 1,9p x",
        "seq 90 | wc -l",
        "git status --porcelain",
        "git log --format=%H",
        "git show HEAD:a",
        "cargo test --help",
        "cargo test | grep ok",
        "cargo test | grep ok | head",
        "(cargo test | grep ok) | head",
        "cargo test; cat log | tail -99",
        "cargo test; true | tail -99 log",
        "cargo test && cat log",
        "echo 'cargo test'",
        "cargo test 'unclosed",
    ] {
        assert_eq!(scratch.filter(command, 0, &output).ok(), output, "{command}");
    }
    let mut child = scratch.command(None, &["run", "--", r"printf 'a\377\r\n%.0s' $(seq 50) | cat"]).spawn().unwrap();
    let mut printed = Vec::new();
    std::io::copy(&mut child.stdout.take().unwrap(), &mut printed).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(printed, b"a\xff\r\n".repeat(50));
}

#[test]
fn a_command_runs_as_typed() {
    let scratch = Scratch::new();
    scratch.calculator();
    assert_eq!(scratch.pando(&["run", "--", "cargo test > log; grep -c '\\.\\.\\.' log"]).ok(), "41\n");
    assert_eq!(scratch.pando(&["run", "--", "printf", "%s|", "a b", "$HOME", "x=*"]).ok(), "a b|$HOME|x=*|");
    assert_eq!(scratch.pando(&["run", "--", "cargo", "test"]).code, Some(101));
}

#[test]
fn in_a_chain_no_filter_swallows_the_rest() {
    let scratch = with_filter("cargo test", "return 'MINE'");
    let shown = scratch.filter("cargo test && ./other && echo MARK", 0, passing_run() + "other's line\nMARK\n").ok();
    ["90 passed", "other's line", "MARK"].iter().for_each(|part| assert_has(&shown, part));
    assert_lacks(shown, "case_7");
}

#[test]
fn a_known_tool_is_shortened_through_head_and_tail_and_beside_brief_data() {
    let scratch = Scratch::new();
    for command in [
        "cargo test 2>&1 | tail -200",
        "cargo test | head -n 200",
        "(cd a && cargo test) | tee log | tail -n +2 | head -200",
        "./run-tests.sh | tail -200",
        "git status --short; cargo test | tail -200",
    ] {
        let shown = scratch.filter(command, 0, format!(" M src/a.rs\n{}", passing_run())).ok();
        assert!(
            shown.starts_with(" M src/a.rs\n") && shown.contains("90 passed") && shown.len() < 200,
            "{command}: {shown}"
        );
    }
    let repeats = "waiting for the lock\n".repeat(40);
    assert_has(scratch.filter("./deploy", 0, &repeats).ok(), "[×40]");
    assert_eq!(scratch.filter("./deploy | tail -40", 0, &repeats).ok(), repeats);
    assert_eq!(with_filter("deploy", "return 'MINE'").filter("deploy | tail -40", 0, &repeats).ok(), repeats);
}

#[test]
fn a_pass_through_a_pipe_is_short_though_its_tests_are_about_errors() {
    let tests: String = (1..=30).map(|n| format!("# error {n}\nok {n} throws\n")).collect();
    let output = format!("TAP version 13\n{tests}\n1..30\n# tests 30\n# pass  30\n\n# ok\n");
    let shown = Scratch::new().filter("npm test | tail -99", 0, output).ok();
    assert!(shown.starts_with("# tests 30\n# pass  30\n["), "{shown}");
}

#[test]
fn a_tool_is_known_under_its_packages_label() {
    let labelled = |label: &str| passing_run().lines().map(|line| format!("{label}{line}\n")).collect::<String>();
    let shown = Scratch::new().filter("npm test", 0, labelled("api:test: ") + &labelled("web:test: ")).ok();
    let result = "test result: ok. 90 passed; 0 failed";
    assert!(shown.starts_with(&format!("[api:test]\n{result}\n[web:test]\n{result}\n[")), "{shown}");
}

#[test]
fn a_stock_message_stands_only_for_a_command_that_succeeded() {
    let output: String = (0..30).map(|n| format!("case {n} is fine\n")).collect();
    let toml = |head: &str, rule: &str| {
        let scratch = Scratch::new();
        let rules = format!("commands = ['probe']\nstrip_lines_matching = ['^case ']\n{rule}");
        scratch.write(".pando/filters.toml", format!("{head}\n[filters.probe]\n{rules}"));
        scratch
    };
    for (scratch, message) in [
        (toml("", "on_empty = 'nothing to report'"), "nothing to report"),
        (toml("schema_version = 1", "match_output = [{ pattern = 'fine', message = 'as usual' }]"), "as usual"),
        (with_filter("probe", "return 'all passed'"), "all passed"),
    ] {
        assert_has(scratch.filter("probe", 0, &output).ok(), message);
        assert_lacks(scratch.filter("probe", 137, &output).ok(), message);
        assert_lacks(scratch.filter("probe || true", 0, &output).ok(), message);
    }
}

#[test]
fn testing_fails_if_a_filter_was_skipped() {
    let scratch = Scratch::new();
    scratch.write("f.toml", "[filters.good]\ncommands = ['a']\n[filters.bad]\nmatch_command = '^a(?!b)'\n");
    let ran = scratch.pando(&["filter", "test", "f.toml"]);
    assert_eq!(ran.code, Some(1));
    assert_has(ran.out, "  FAIL  f.toml:4: ");
}

#[test]
fn explain_and_debug_say_why_the_guard_refused() {
    let scratch = with_filter("deploy", "return 'step one'");
    scratch.write("out.txt", passing_run() + "error: disk quota exceeded\n");
    scratch.program("deploy", "cat out.txt; exit 1");
    let reason = "refused the result of mine: the command may have failed, and the result keeps none of the lines";
    let explain =
        |code| scratch.pando(&["filter", "explain", "--input", "out.txt", "--exit-code", code, "deploy"]).ok();
    assert_has(explain("1"), reason);
    assert_has(explain("0"), "Shortened by mine: from ");
    assert_has(scratch.pando(&["--debug", "run", "--", "deploy"]).err, reason);
    assert_lacks(scratch.pando(&["run", "--", "deploy"]).err, reason);
}

#[test]
fn over_the_cap_every_distinct_failure_keeps_its_name_place_and_values() {
    let failure = |n| {
        let printed: String = (0..40).map(|row| format!("order {n} has the item {row} in its basket\n")).collect();
        format!(
            "____ test_{n} ____\n>       assert total() == 0\nE       assert {n} == 0\n\ncart.py:{n}: AssertionError\n\
             ---- Captured stdout call ----\n{printed}"
        )
    };
    let failures: String = (101..=143).map(failure).collect();
    let shown =
        Scratch::new().filter("pytest", 1, format!("=== FAILURES ===\n{failures}=== 43 failed in 1.00s ===\n")).ok();
    for n in 101..=143 {
        assert_has(&shown, &format!("test_{n}\n> assert total() == 0\nE assert {n} == 0\ncart.py:{n}: "));
    }
    assert!(shown.len() <= 30_000 && shown.matches(" lines cut").count() == 1, "{shown}");
}

/// People's own filters, and those that they ejected, have tests that expect this.
#[test]
fn a_report_without_options_keeps_its_format() {
    let body = "local report = require('pando.diagnostics').report(run)
        for line = 1, 4 do report:add({ file = 'src/a.py', line = line, message = 'unused' }) end
        return report:text()";
    assert_has(with_filter("lint", body).filter("lint", 0, passing_run()).ok(), "unused\n  in src/ at a.py:1,2,3,4\n");
}

#[test]
fn a_tool_is_known_by_its_output_under_a_runner_or_script() {
    for command in ["make test", "npm test", "./run-tests.sh", "script/test", "pnpm exec cargo test"] {
        let shown = Scratch::new().filter(command, 0, passing_run()).ok();
        assert!(shown.contains("90 passed") && shown.len() < 200, "{shown}");
    }
}

#[test]
fn a_failure_that_no_filter_knows_stays_and_is_no_success() {
    let scratch = Scratch::new();
    scratch.program("tsc", "echo bad install; exit 2");
    assert_eq!(scratch.results([bash("tsc")]), ["bad install\n[exit code 2]"]);
    let careless = with_filter("deploy", "return '0 errors'");
    assert_has(
        careless.filter("deploy", 1, passing_run() + "error: disk quota exceeded\n").ok(),
        "disk quota exceeded",
    );
}

#[test]
fn warnings_are_cut_before_an_error() {
    let warning = |n| {
        format!(
            "warning: unused variable: `v{n}`\n --> src/lib.rs:{n}:9\n  |\n{n} |     let v{n} = {};\n  |\n\n",
            "1 + ".repeat(200)
        )
    };
    let output = (1..=50).map(warning).collect::<String>()
        + "error[E0308]: mismatched types\n --> src/main.rs:7:5\n\n"
        + &(51..=99).map(warning).collect::<String>();
    for config in ["", "[Bash]\nOutputFilterDisabled = true"] {
        let shown = Scratch::with_config(config).filter("cargo build", 101, &output).ok();
        assert!(
            shown.len() <= 30_000 && shown.contains("mismatched types") && shown.contains("src/main.rs:7"),
            "{shown}"
        );
    }
}

#[test]
fn a_cut_states_its_size_and_can_be_recalled() {
    let scratch = Scratch::new();
    let shown = scratch.filter("cargo test", 0, passing_run()).ok();
    assert_has(&shown, "[92 lines cut; recall ");
    assert_eq!(scratch.pando(&["recall", &recall_id(&shown)]).ok(), passing_run());
    let hits: String =
        (1..=300).map(|n| format!("src/deeply/nested/file{}.rs:{n}:let hit_{n} = 1;\n", n / 100)).collect();
    let shown = scratch.filter("grep -rn hit src", 0, &hits).ok();
    assert!(shown.len() < hits.len() && (1..=300).all(|n| shown.contains(&format!("hit_{n} "))));
}

#[test]
fn unexpected_text_neither_empties_nor_inflates() {
    let scratch = Scratch::new();
    let polish =
        "razem 8\n-rw-r--r-- 1 ola ola 120 paź 12 10:01 żółć.txt\ndrwxr-xr-x 2 ola ola 4096 gru  3 09:15 źródła\n";
    let shown = scratch.filter("ls -l", 0, polish).ok();
    assert!(shown.contains("żółć.txt") && shown.contains("źródła") && shown.len() <= polish.len());
    assert_eq!(scratch.filter("cargo test", 0, "ok\n").ok(), "ok\n");
    assert_lacks(scratch.filter("cat big", 0, "語".repeat(20_000)).ok(), "\u{fffd}");
    let spoilt = [b"\xff\xfe own print\r\n", passing_run().replace('\n', "\r\n").as_bytes()].concat();
    let shown = scratch.filter("cargo test", 0, spoilt).ok();
    assert!(shown.contains("own print") && shown.contains("90 passed") && shown.len() < 200, "{shown}");
}

#[test]
fn a_broken_filter_costs_only_the_saving_and_warns_once_with_file_and_line() {
    for (body, warning) in [
        ("error('boom')", "mine.lua:3: boom"),
        ("while true do end", ": it ran for more"),
        ("return {}", "mine.lua:2: "),
    ] {
        let scratch = with_filter("cargo test", body);
        scratch.calculator();
        let (ran, model) = scratch.play(&["--yolo", "-q", "-p", "Test"], [bash("cargo test"), bash("cargo test")]);
        assert_has(&model.results()[0], "case_7");
        assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
        assert_has(ran.err, warning);
    }
}

#[test]
fn both_toml_dialects_load_unchanged() {
    let scratch = Scratch::new();
    let rules = "match_command = '^deploy'\nstrip_lines_matching = ['^running']\nhead_lines = 2\ntail_lines = 1\n";
    scratch.write(
        ".pando/filters.toml",
        format!("[filters.go]\n{rules}[[filters.go.tests]]\nname = 't'\ninput = 'a'\nexpected = 'a'"),
    );
    assert_has(
        scratch.filter("deploy", 0, passing_run()).ok(),
        "… [2 earlier lines omitted]\n… [91 more lines omitted]\n",
    );
    assert_has(
        scratch.pando(&["filter", "test", ".pando/filters.toml"]).ok(),
        "  PASS  go · t\n1 passed, 0 failed (1 cases in .pando/filters.toml)",
    );

    let rtk = format!(
        "schema_version = 1\n[filters.rtk]\nfilter_stderr = true\n{rules}[[tests.rtk]]\nname = 't'\ninput = 'a'\nexpected = 'b'"
    );
    scratch.write(".pando/filters.toml", &rtk);
    assert_has(scratch.filter("deploy", 0, passing_run()).ok(), "case_1 ... ok\n... (89 lines omitted)\ntest result");
    assert_eq!(scratch.pando(&["filter", "test", ".pando/filters.toml"]).code, Some(1));
    scratch.write(".pando/filters.toml", rtk.replace("head_lines", "head_line"));
    assert_has(
        scratch.filter("deploy", 0, passing_run()).err,
        "filters.toml:6: unknown key head_line; did you mean head_lines?",
    );
}

#[test]
fn explain_names_the_filter_its_file_and_the_reason() {
    let scratch = with_filter("cargo test", "return nil");
    let text = scratch.pando(&["filter", "explain", "--", "cd x && cargo test"]).ok();
    let position = |part| text.find(part).unwrap_or_else(|| panic!("{text}"));
    assert!(position(".pando/plugins/mine.lua (project)") < position("filters/cargo-test.lua (default)"));
    assert_has(&text, "it handles `cargo test`");
    assert_has(
        scratch.pando(&["filter", "explain", "--", "git", "status", "--porcelain"]).ok(),
        "asks for exact output",
    );
}

#[test]
fn an_own_filter_takes_a_request_for_data_only_by_name_and_never_a_files_content() {
    let scratch = Scratch::new();
    let filter = "return { kind = 'filter', name = 'all', commands = { 'seq', 'cat', 'git', 'go list' }, apply = function() return 'SHORT' end }";
    scratch.write(".pando/plugins/all.lua", filter);
    scratch.write(".pando/plugins/facts.toml", "[commands]\nfilterable_data = ['cat']\ndata_commands = ['seq 1']");
    let is_filtered = |command| scratch.filter(command, 0, "a row\n".repeat(200)).ok().contains("SHORT");
    assert_eq!(["seq 200", "go list ./..."].map(is_filtered), [true; 2]);
    assert_eq!(
        ["cat a", "git ls-files", "go list --json", "seq 200 | xargs cat", "seq 1 200"].map(is_filtered),
        [false; 5]
    );
}

#[test]
fn pipefail_holds_only_in_the_shell_that_set_it() {
    let mut filter = "[filters.f]\ncommands = ['zz']\ncheck = 'test'\n".to_owned();
    for (command, passed) in [
        ("set -o pipefail; zz | tail", "true"),
        ("bash -c 'set -o pipefail; zz | tail'", "true"),
        ("set -o pipefail; bash -c 'zz | tail'", "'none'"),
        ("(set -o pipefail); zz | tail", "'none'"),
    ] {
        filter += &format!("[[filters.f.tests]]\ncommand = {command:?}\ncheck.passed = {passed}\n");
    }
    let scratch = Scratch::new();
    scratch.write("f.toml", filter.as_str());
    assert_has(scratch.pando(&["filter", "test", "f.toml"]).ok(), "4 passed, 0 failed");
}
