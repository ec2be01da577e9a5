//! Follows the manual's page on plugins, as a reader would.

use crate::support::*;

const PAGE: &str = include_str!("../docs/plugins.md");

/// Writes each titled block of a section to its file, and runs each `$` line, whose output must
/// hold the lines below it.
pub(crate) fn follow(scratch: &Scratch, heading: &str) {
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_pando"), scratch.bin.join("pando")).unwrap();
    let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    for (about, body) in section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        if let Some(path) = about.split('"').nth(1) {
            scratch.write(path, body);
            continue;
        }
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let pando = scratch.command(None, &[]);
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", line]).current_dir(&scratch.work).env_clear();
            let ran = shell.envs(pando.get_envs().filter_map(|(name, value)| Some((name, value?)))).output().unwrap();
            let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            assert_eq!(ran.status.success(), !shown.contains("FAIL"), "{line}\n{printed}");
            shown.lines().for_each(|expected| assert_has(&printed, expected));
        }
    }
}

#[test]
fn the_tutorial_leads_to_an_evaluator_that_judges_goals() {
    let scratch = Scratch::new();
    follow(&scratch, "Tutorial");
    scratch.calculator();
    let [test, claim] = [bash("cargo test"), say("All tests pass.")];
    let untidy = [edit("calc.rs", "a - b", "a + b // FIXME"), test.clone(), claim.clone()];
    let steps = [[view("calc.rs")].into(), untidy.into(), vec![edit("calc.rs", " // FIXME", ""), test, claim]].concat();
    let (ran, model) = scratch.play(&["--goal", "Fix the failing tests"], steps);
    assert_has(model.last_request().last("user"), "Resolve the FIXME in calc.rs.");
    assert_eq!([&ran.json()["status"], &ran.json()["evaluator"]], ["completed", "HeuristicGoalEvaluator"]);
}
