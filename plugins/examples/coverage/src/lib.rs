//! Keeps a goal running until a coverage report shows the figure that its objective asks for, as
//! in "Raise test coverage to 90%". The setting `minimum` holds every other goal to a figure too.

wit_bindgen::generate!({ path: "wit", world: "goal-evaluator" });

use pando::plugin::host::{self, Regex};

/// The totals of coverage.py, Istanbul, `go tool cover -func` and tarpaulin.
const TOTAL: &str = r"(?m)^(?:TOTAL\s.*?([\d.]+)%|All files\s*\|\s*([\d.]+)|total:.*?([\d.]+)%|([\d.]+)% coverage,)";
/// A command that can print a figure without measuring it.
const RECITES: &str = r"(?:^|[;&|(]\s*)(?:echo|printf|cat)\b";
/// What a coverage tool writes for itself.
const REPORT_FILE: &str = r"(?:^|/)(?:\.coverage|coverage/|htmlcov/|coverage\.(?:xml|json|out)$|lcov\.info$)";

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("coverage");
        manifest.set_description("Needs a coverage figure to be reached");
        manifest
    }

    fn evaluate(turn: &Turn) -> Option<Verdict> {
        log_panics();
        let asked = asked_for(&turn.objective());
        let settings: serde_json::Value = serde_json::from_str(&host::settings()).ok()?;
        let target = asked.or(settings["minimum"].as_f64())?;
        let Some(figure) = measured(turn) else {
            return Some(running("Run the tests with a coverage report, after your last edit."));
        };
        let is_failing =
            |check: &pando::plugin::evaluating::Check| check.passed() == Some(false) && !check.superseded();
        let verdict = match turn.checks().into_iter().find(is_failing) {
            _ if figure < target => running(&format!("Add tests until coverage is {target}% or more.")),
            Some(check) => running(&format!("Make `{}` pass.", check.command())),
            // Where coverage is only a condition, the next evaluator judges the objective.
            None => asked.map(|_| Verdict::completed())?,
        };
        verdict.set_progress(&format!("Coverage is {figure}% of {target}%"));
        Some(verdict)
    }
}

/// The highest percentage in an objective about coverage, so that "from 60% to 90%" is 90.
fn asked_for(objective: &str) -> Option<f64> {
    let figures = regex(r"(\d+(?:\.\d+)?) ?%").find_all(objective).into_iter().flatten().flatten();
    figures.filter_map(|figure| figure.parse().ok()).reduce(f64::max).filter(|_| regex("(?i)coverage").test(objective))
}

/// The newest total, unless files have changed since.
fn measured(turn: &Turn) -> Option<f64> {
    let (total, recites, report_file) = (regex(TOTAL), regex(RECITES), regex(REPORT_FILE));
    let edits = turn.changes().into_iter().filter(|change| !report_file.test(&change.path()));
    let last_edit = edits.map(|change| change.step()).max().unwrap_or(0);
    let mut runs =
        turn.commands().into_iter().rev().filter(|run| run.step() >= last_edit && !recites.test(&run.command()));
    runs.find_map(|run| total.find_all(&host::plain(&run.output())).pop()?.into_iter().flatten().next()?.parse().ok())
}

fn regex(pattern: &str) -> Regex {
    Regex::compile(pattern).expect("the pattern is valid")
}

fn running(next_step: &str) -> Verdict {
    let verdict = Verdict::running();
    verdict.set_next_step(next_step);
    verdict
}

/// A guest has no stderr, so a panic's message would be lost.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| host::log(&panic.to_string())));
}
