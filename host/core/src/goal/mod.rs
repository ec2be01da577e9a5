//! Goals: work that goes on until the evidence says that it is done, or a limit is reached.

mod checks;
mod details;
mod evidence;
mod judge;
mod patch;
mod prompts;
mod record;
pub mod review;
mod runner;
pub mod stored;
mod witness;

use pando_base::text;
use pando_plugin::Check;

pub use self::details::{Detail, Tone};
use self::evidence::Evidence;
pub(crate) use self::evidence::Fact;
pub(crate) use self::prompts::as_typed;
pub use self::record::{Goal, Iteration, Status, StopReason};
pub(crate) use self::runner::{resume, start};
pub(crate) use self::witness::Witness;

/// A check in one line, for people and the model.
pub fn describe(check: &Check) -> String {
    let outcome = match check.passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "proved nothing",
    };
    let summary = check.summary.as_ref().map(|summary| format!(" ({summary})")).unwrap_or_default();
    format!(
        "`{}` {outcome}{summary}{}",
        text::brief(&check.command, 100),
        if check.stale { ", but files have changed since" } else { "" }
    )
}

/// Copies into a goal's record what its evidence says now.
fn summarise(goal: &mut Goal, evidence: &Evidence) {
    goal.changed_files = evidence.changed().map(|(path, _)| path.to_owned()).collect();
    goal.changed_tests = evidence.changed_tests();
    goal.checks = evidence.latest_checks();
}
