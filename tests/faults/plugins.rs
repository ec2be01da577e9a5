//! A project's plugins that are out to take all the memory, or never to finish loading.

use std::time::{Duration, Instant};

use crate::support::*;

const MOST_MEMORY_KIB: u64 = 250 << 10;
/// Compiles to more than 5 MiB.
const LARGE: &str = r"\w{100}";

fn filter(top: &str, body: &str) -> String {
    format!(
        "local pando = require('pando')\n{top}\n\
         return {{ kind = 'filter', commands = {{ 'probe' }}, apply = function(run) {body} end }}"
    )
}

/// The warnings of a filtered command, having checked Pando's peak memory.
#[track_caller]
fn run_in_bounded_memory(scratch: &Scratch) -> String {
    scratch.program("probe", "seq 500");
    let (kib, warnings) = super::peak_kib(&scratch.command(None, &["run", "probe"]));
    assert!(kib < MOST_MEMORY_KIB, "{} MiB", kib >> 10);
    warnings
}

#[test]
fn regexes_that_calls_hold_stay_within_the_limit() {
    let scratch = Scratch::new();
    for file in 0..8 {
        let hoard = format!(
            "local all = {{}} for n = 1, 8 do all[n] = pando.regex([[{LARGE}{file} ]] .. n) all[n]:test(run.output) end"
        );
        scratch.write(format!(".pando/plugins/a{file}.lua"), filter("", &hoard));
    }
    run_in_bounded_memory(&scratch);
}

#[test]
fn so_does_what_their_searches_keep() {
    let scratch = Scratch::new();
    // Each is small when compiled, but finding its groups in Unicode text keeps 12 MiB.
    let hoard = r"local all, text = {}, ('a'):rep(300) .. ('é '):rep(1500)
                  for n = 1, 40 do all[n] = pando.regex([[\b]] .. ('(a?)'):rep(300) .. '|' .. n) all[n]:match(text) end";
    scratch.write(".pando/plugins/a.lua", filter("", hoard));
    run_in_bounded_memory(&scratch);
}

#[test]
fn so_does_one_with_thousands_of_groups() {
    let scratch = Scratch::new();
    scratch.write(".pando/plugins/a.lua", filter("", "return pando.regex(('(.?)'):rep(3000)):match(run.output)"));
    assert_has(run_in_bounded_memory(&scratch), "too many groups");
}

#[test]
fn so_do_those_of_toml_filters_and_of_the_config() {
    let scratch = Scratch::new();
    let rule = |n| format!("[filters.f{n}]\nmatch_command = '^c{n}{LARGE}'\nstrip_lines_matching = ['{LARGE}{n}']\n");
    scratch.write(".pando/filters.toml", (0..60).map(rule).collect::<String>());
    assert_has(run_in_bounded_memory(&scratch), "filters.toml");

    scratch.write(".pando.toml", format!("[Goal]\nDangerousPatterns = [{}]", format!("'{LARGE}',").repeat(60)));
    assert_has(run_in_bounded_memory(&scratch), ".pando.toml:2: DangerousPatterns: the patterns take more than");
}

#[test]
fn patterns_that_select_a_filter_share_one_limit() {
    let scratch = Scratch::new();
    for n in 0..10 {
        scratch.write(format!(".pando/plugins/a{n}.toml"), format!("[filters.large{n}]\nsniff = ['{LARGE}']"));
    }
    let ran = scratch.pando(&["plugin", "list"]);
    assert_eq!(ran.err.matches("take more than 32 MiB").count(), 1, "{}", ran.err);
    assert_has(&ran.out, "large0");
    assert_lacks(&ran.out, "large9");
    assert_has(&ran.out, "a9.toml: the plugins and the patterns");
}

#[test]
fn loading_ends_once_and_crowds_out_none_of_the_users() {
    let scratch = Scratch::new();
    scratch.program("probe", "seq 500");
    scratch.write(scratch.home.join(".config/pando/plugins/mine.lua"), filter("", "return 'from mine'"));
    scratch.write(".pando/plugins/z.lua", filter("", "return 'from the project'"));
    for n in 0..40 {
        scratch.write(format!(".pando/plugins/hang{n}.lua"), filter("while true do end", ""));
    }
    let started = Instant::now();
    let steps = (0..8).map(|n| bash(&format!("probe {n}"))).chain([bash("rm .pando/plugins/hang*"), bash("probe")]);
    let results = scratch.results(steps);
    // A budget for each of those calls would take 40 s, and none 80 s.
    assert!(started.elapsed() < Duration::from_secs(25), "{:?}", started.elapsed());
    assert_has(&results[0], "from mine");
    assert_has(&results[9], "from the project");
}
