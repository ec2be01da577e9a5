wit_bindgen::generate!({ path: "wit", world: "goal-evaluator" });

use pando::plugin::host;
use serde_json::{Value, json};

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        Manifest::new("conformance")
    }

    fn evaluate(turn: &Turn) -> Option<Verdict> {
        let settings: Value = serde_json::from_str(&host::settings()).unwrap();
        let progress = conformance::act(&host::settings(), as_json(turn), host::log)?;
        let verdict = match settings["status"].as_str() {
            Some("running") => Verdict::running(),
            Some("blocked") => Verdict::blocked("No key"),
            _ => Verdict::completed(),
        };
        verdict.set_progress(&progress);
        verdict.set_progressed(true);
        verdict.set_next_step("Go on");
        Some(verdict)
    }
}

fn as_json(turn: &Turn) -> Value {
    let commands = turn.commands().into_iter().map(|run| {
        json!({
            "command": run.command(), "exit_code": run.exit_code(), "output": run.output(), "step": run.step(),
            "iteration": run.iteration(),
        })
    });
    let checks = turn.checks().into_iter().map(|check| {
        json!({
            "kind": check.kind(), "tool": check.tool(), "folder": check.folder(), "selection": check.selection(),
            "passed": check.passed(), "count": check.count(), "summary": check.summary(), "failures": check.failures(),
            "command": check.command(), "exit_code": check.exit_code(), "step": check.step(),
            "iteration": check.iteration(), "stale": check.stale(), "superseded": check.superseded(),
            "failed_before_edits": check.failed_before_edits(),
        })
    });
    let changes = turn.changes().into_iter().map(|change| {
        json!({ "path": change.path(), "kind": change.kind(), "step": change.step(), "iteration": change.iteration() })
    });
    let files = turn.changed_files().into_iter().filter_map(|path| Some((path.clone(), turn.file(&path)?)));
    json!({
        "objective": turn.objective(), "iteration": turn.iteration(), "max_iterations": turn.max_iterations(),
        "response": turn.response(), "commands": Value::from_iter(commands), "checks": Value::from_iter(checks),
        "changes": Value::from_iter(changes), "changed_files": turn.changed_files(),
        "changed_tests": turn.changed_tests(), "changes_unknown": turn.changes_unknown(), "reads": turn.reads(),
        "files": Value::from_iter(files),
    })
}
