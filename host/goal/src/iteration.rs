//! The record of one iteration, as it is stored. Fields may be added with a default; anything else needs a migration.

use pando_plugin::{Answer, Suite, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Iteration {
    pub number: u32,
    pub response: String,
    /// As the evaluator gave it, before the host's own rules.
    pub verdict: Option<Verdict>,
    pub evaluator: Option<String>,
    pub progress: Option<String>,
    pub next_step: Option<String>,
    pub progressed: bool,
    #[serde(flatten)]
    pub findings: Findings,
    /// What the person told the goal in it. It is filled in from the facts.
    #[serde(skip)]
    pub messages: Vec<String>,
    /// It has not ended yet.
    #[serde(skip)]
    pub is_running: bool,
    /// How many facts the evidence held at its end.
    pub(crate) facts: usize,
}

/// What the host found out for the evaluators, which a replay cannot find out again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    pub suites: Vec<Suite>,
    /// To all of them, in order.
    pub answers: Vec<Answer>,
    pub changed_ignored: Vec<String>,
    pub changed_harness: Vec<String>,
}
