wit_bindgen::generate!({ path: "wit", world: "goal-evaluator" });

use pando::plugin::host::{self, Regex};

const CLAIM: &str = r"(?i)\b(?:done|completed?|finished|fixed|implemented|pass(?:es|ed|ing)?)\b";
const DOUBT: &str = r"(?i)\b(?:not|cannot|unable|but|still|yet|next|will|remain\w*)\b|\wn\Wt\b";

struct Plugin;
export!(Plugin);

impl Guest for Plugin {
    fn describe() -> Manifest {
        let manifest = Manifest::new("my-plugin");
        manifest.set_description("Completes a goal when the reply says so and the whole test suite agrees");
        manifest
    }

    /// `None` leaves the verdict to the next evaluator, and in the end to Pando's own.
    fn evaluate(turn: &Turn) -> Option<Verdict> {
        log_panics();
        let says = |pattern| Regex::compile(pattern).expect("the pattern is valid").test(&turn.response());
        if !says(CLAIM) || says(DOUBT) {
            return None;
        }
        let mut proved = false;
        for check in turn.checks().iter().filter(|check| !check.superseded()) {
            if check.passed() == Some(false) {
                return Some(running(&format!("Make `{}` pass.", check.command())));
            } else if check.stale() {
                return Some(running(&format!("Run `{}` again.", check.command())));
            }
            proved |= check.kind() == "test" && check.passed() == Some(true) && check.selection().is_empty();
        }
        (proved && !turn.changed_files().is_empty() && turn.changed_tests().is_empty()).then(|| {
            let verdict = Verdict::completed();
            verdict.set_progress("The tests pass");
            verdict
        })
    }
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
