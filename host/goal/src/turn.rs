//! Puts together what evaluators are given, the same for a running goal and for a replay.

use pando_base::text;
use pando_plugin::{Check, Suite, SuiteOrigin, Turn};
use pando_protocol::goal::Goal;
use pando_workspace::Gate;
use pando_workspace::journal::{Binaries, Journal, Scope, Selection};

use crate::claim::claim_in;
use crate::evidence::{Evidence, hash_in};
use crate::{Findings, Iteration};

const LONGEST_DIFF: usize = 1 << 20;
const LONGEST_DIFF_OF_A_FILE: usize = 128 << 10;

pub(crate) struct TurnSource<'a> {
    pub goal: &'a Goal,
    pub evidence: &'a Evidence,
    pub journal: &'a Journal,
    pub gate: &'a Gate,
}

impl TurnSource<'_> {
    /// `earlier` are the iterations before this one. Blocks.
    pub(crate) fn turn(&self, iteration: &Iteration, earlier: &[Iteration]) -> Turn {
        let Self { goal, evidence, journal, gate } = self;
        let copy = |version: &Option<String>| journal.copy_of(hash_in(version.as_ref()?)).ok()?;
        let Findings { suites, changed_ignored: ignored, .. } = &iteration.findings;
        Turn {
            objective: goal.objective.clone(),
            iteration: iteration.number,
            max_iterations: goal.max_iterations,
            claim: claim_in(&iteration.response),
            response: iteration.response.clone(),
            files: evidence.texts(gate, |path| copy(&evidence.versions(path)?.1)),
            original_files: evidence
                .texts(gate, |path| copy(&evidence.versions(path).filter(|_| !ignored.iter().any(|it| it == path))?.0)),
            diff: self.diff(iteration.number, ignored),
            changed_ignored: ignored.clone(),
            changed_harness: iteration.findings.changed_harness.clone(),
            suites: suites.clone(),
            next_steps: earlier.iter().filter_map(|earlier| earlier.next_step.clone()).collect(),
            checks: evidence.checks_without(|check| is_old_news(check, suites)),
            ..evidence.turn()
        }
    }

    /// Ignored files are left out, as they may hold secrets that the agent never saw.
    fn diff(&self, last: u32, ignored: &[String]) -> String {
        let scope = Scope::Work { id: &self.goal.lineage, after: 0, last };
        let diffs = self.journal.diff(scope, &Selection::default(), Binaries::Decoded).unwrap_or_default();
        let shown = diffs.iter().filter(|diff| {
            self.evidence.versions(&diff.path.to_string_lossy()).is_some()
                && !ignored.iter().any(|path| diff.path == *path)
                && self.gate.check(&self.gate.project_root().join(&diff.path)).is_ok()
        });
        let patch: String =
            shown.map(|diff| text::ends(&self.gate.redact(&diff.patch), LONGEST_DIFF_OF_A_FILE)).collect();
        text::ends(&patch, LONGEST_DIFF)
    }
}

/// Whether the host came upon this failure by itself, and it is no worse than at the start. An evaluator that goes by
/// `checks` alone would hold it against the agent.
fn is_old_news(check: &Check, suites: &[Suite]) -> bool {
    let is_old = |suite: &Suite| {
        suite.origin != SuiteOrigin::Verify && suite.passed_before == Some(false) && suite.new_failures.is_empty()
    };
    check.by_host
        && suites.iter().any(|suite| suite.command == check.command && suite.passed == Some(false) && is_old(suite))
}
