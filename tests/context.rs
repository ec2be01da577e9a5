//! `/context`, `/cost` and `/effort`.

use serde_json::json;

use crate::rewind::Talk;
use crate::support::*;

/// The percentage in the row with this label.
#[track_caller]
fn share(chart: &str, label: &str) -> u32 {
    let row = chart.lines().find(|row| row.starts_with(label)).unwrap_or_else(|| panic!("no {label} in:\n{chart}"));
    row.split_whitespace().find_map(|word| word.strip_suffix('%')).unwrap().parse().unwrap_or(0)
}

#[test]
fn context_names_what_fills_the_window() {
    let scratch = Scratch::new();
    scratch.write("AGENTS.md", "Use tabs, always.\n".repeat(200));
    scratch.write("big.txt", (0..900).map(|n| format!("the line number {n}\n")).collect::<String>());
    let talk = Talk::begin(scratch, [view("big.txt"), bash("seq 300"), say("Done.")], "Look");
    let chart = talk.send("/context");
    assert_has(&chart, "of 128.0k tokens");
    let labels = ["Files", "Instructions", "Command output", "Your messages"];
    assert!(labels.map(|label| share(&chart, label)).is_sorted_by(|larger, smaller| larger > smaller), "{chart}");
    ["big.txt", "AGENTS.md", "seq 300", "Tools", "The model's words"].iter().for_each(|part| assert_has(&chart, part));

    talk.send("/compact");
    let chart = talk.send("/context");
    assert_has(&chart, "Summary");
    assert_lacks(chart, "big.txt");
}

#[test]
fn skills_and_the_instructions_of_a_folder_are_shown_apart() {
    let (scratch, steps) = (Scratch::new(), "Take one more step.\n".repeat(300));
    scratch.write(".agents/skills/ship/SKILL.md", format!("---\nname: ship\ndescription: Ships it\n---\n{steps}"));
    scratch.write("api/AGENTS.md", &steps);
    scratch.write("api/main.py", "pass\n");
    let talk = Talk::begin(scratch, [call("skill", json!({ "name": "ship" })), view("api/main.py")], "Ship");
    let chart = talk.send("/context");
    assert!(share(&chart, "Skills") > 25 && share(&chart, "Instructions") > 25, "{chart}");
    ["api/AGENTS.md", "their list"].iter().for_each(|part| assert_has(&chart, part));
}

#[test]
fn looking_before_the_first_prompt_starts_no_conversation() {
    let talk = Talk::begin(Scratch::new(), [say("Hello.")], "Hi");
    assert!(share(&talk.run(&["-p", "/context"]).ok(), "Tools") > 0);
    talk.run(&["-p", "/effort high"]).ok();
    assert_has(talk.send("/cost"), "in 1 request");
}

#[test]
fn cost_adds_up_every_run_of_the_conversation_and_a_rewind_refunds_nothing() {
    let usage = |_: &Request, _: &_| json!({ "prompt_tokens": 1000, "prompt_tokens_details": { "cached_tokens": 750 }, "completion_tokens": 100, "cost": 0.25 });
    let talk = Talk { scratch: Scratch::new(), model: Model::with_usage([], say(SUMMARY), usage) };
    talk.run(&["-p", "Hi"]).ok();
    talk.send("Again");
    talk.send("/rewind 2");
    let chart = talk.send("/cost");
    assert_has(&chart, "Used 2.2k tokens in 2 requests");
    assert_has(&chart, "Cache hits: 75% of the input.");
    assert_eq!(share(&chart, "Read from the cache"), 68);
}

#[test]
fn an_effort_holds_for_its_conversation_until_it_is_reset() {
    let talk = Talk::begin(Scratch::with_config("[Agents.coder]\nReasoningEffort = 'low'\n"), [], "Hi");
    let sent = |arguments: &[&str]| {
        talk.run(arguments).ok();
        talk.model.last_request().0["reasoning_effort"].clone()
    };
    assert_has(talk.send("/effort"), "is low, from the config");
    assert_has(talk.send("/effort HIGH"), "The reasoning effort is high.");
    assert_has(talk.run(&["--continue", "-p", "/effort hard"]).error(), "one of none, minimal, low");
    assert_eq!(sent(&["--continue", "-p", "Think"]), "high");
    talk.send("/effort default");
    assert_eq!(sent(&["--continue", "-p", "Relax"]), "low");
    talk.send("/effort max");
    assert_eq!(sent(&["-p", "Another"]), "low");
}
