//! Built on today's contract, for what the first release lacked.

wit_bindgen::generate!({ path: "../../../wit/1.0.0", world: "goal-evaluator" });

use serde_json::{Value, json};

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        Manifest::new("asking")
    }

    fn evaluate(turn: &Turn) -> Option<Verdict> {
        Some(match turn.objective().as_str() {
            "checks" => Verdict::ask_checks(&["lint".to_owned()]),
            "run" => Verdict::ask_run("ls"),
            "model" => Verdict::ask_model("Why?"),
            "nothing" => Verdict::ask_run(" "),
            _ => {
                let verdict = Verdict::running();
                verdict.set_progress(&as_json(turn).to_string());
                verdict.set_show_output(&["c".to_owned()]);
                verdict
            }
        })
    }
}

fn as_json(turn: &Turn) -> Value {
    let suites = turn.suites().into_iter().map(|suite| {
        json!({
            "command": suite.command(), "kind": suite.kind(), "origin": suite.origin(), "passed": suite.passed(),
            "unknown": suite.unknown(), "ran_nothing": suite.ran_nothing(), "count": suite.count(),
            "summary": suite.summary(), "output": suite.output(), "is_narrow": suite.is_narrow(),
            "is_new": suite.is_new(), "is_flaky": suite.is_flaky(), "passed_before": suite.passed_before(),
            "count_before": suite.count_before(), "new_failures": suite.new_failures(),
            "old_failures": suite.old_failures(), "fixed": suite.fixed(), "dodged": suite.dodged(),
            "outdated": suite.outdated(), "ran_fewer": suite.ran_fewer(),
            "passes_on_old_code": suite.passes_on_old_code(), "is_unexamined": suite.is_unexamined(),
        })
    });
    let answers = turn.answers().into_iter().map(|answer| {
        json!({
            "ask": { answer.kind(): answer.question() }, "text": answer.text(), "exit_code": answer.exit_code(),
            "error": answer.error(),
        })
    });
    json!({
        "original_files": { "a": turn.original_file("a") }, "diff": turn.diff(),
        "changed_ignored": turn.changed_ignored(), "changed_harness": turn.changed_harness(), "claim": turn.claim(),
        "suites": Value::from_iter(suites), "messages": turn.messages(), "next_steps": turn.next_steps(),
        "wants_review": turn.wants_review(), "answers": Value::from_iter(answers),
    })
}
