//! Puts together what evaluators are given, the same for a running goal and for a replay.

use pando_base::text;
use pando_plugin::{Check, Turn};
use pando_protocol::goal::Goal;
use pando_workspace::Gate;
use pando_workspace::journal::{Binaries, Journal, Scope, Selection};

use crate::Iteration;
use crate::claim::claim_in;
use crate::evidence::{Evidence, hash_in};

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
        let mut turn = Turn {
            objective: goal.objective.clone(),
            iteration: iteration.number,
            max_iterations: goal.max_iterations,
            claim: claim_in(&iteration.response),
            response: iteration.response.clone(),
            files: evidence.texts(gate, |path| copy(&evidence.versions(path)?.1)),
            original_files: evidence.texts(gate, |path| copy(&evidence.versions(path)?.0)),
            diff: self.diff(iteration.number),
            changed_ignored: iteration.findings.changed_ignored.clone(),
            changed_harness: iteration.findings.changed_harness.clone(),
            suites: iteration.findings.suites.clone(),
            next_steps: earlier.iter().filter_map(|earlier| earlier.next_step.clone()).collect(),
            ..evidence.turn()
        };
        mark_old_failures(&mut turn);
        turn
    }

    fn diff(&self, last: u32) -> String {
        let scope = Scope::Work { id: &self.goal.lineage, after: 0, last };
        let diffs = self.journal.diff(scope, &Selection::default(), Binaries::Decoded).unwrap_or_default();
        let shown = diffs.iter().filter(|diff| {
            self.evidence.versions(&diff.path.to_string_lossy()).is_some()
                && self.gate.check(&self.gate.project_root().join(&diff.path)).is_ok()
        });
        let patch: String =
            shown.map(|diff| text::ends(&self.gate.redact(&diff.patch), LONGEST_DIFF_OF_A_FILE)).collect();
        text::ends(&patch, LONGEST_DIFF)
    }
}

/// An evaluator that goes by `checks` alone must not take an old failure that the host came upon for the agent's.
fn mark_old_failures(turn: &mut Turn) {
    let is_old = |check: &Check| {
        let suite = turn.suites.iter().find(|suite| suite.command == check.command);
        suite.is_some_and(|suite| suite.passed_before == Some(false) && suite.new_failures.is_empty())
    };
    for check in turn.checks.iter_mut().filter(|check| check.passed == Some(false) && !check.stale) {
        check.failed_before_edits |= is_old(check);
    }
}
