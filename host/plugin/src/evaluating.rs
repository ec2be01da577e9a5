//! What an evaluator is given, what it may ask for, and what it returns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::CheckKind;

/// An iteration that has ended, with the evidence of the whole goal so far, for an evaluator.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Turn {
    pub objective: String,
    pub iteration: u32,
    pub max_iterations: u32,
    /// The model's closing reply.
    pub response: String,
    pub commands: Vec<CommandRun>,
    pub checks: Vec<Check>,
    pub changes: Vec<Change>,
    /// Files that now differ from the start of the goal.
    pub changed_files: Vec<String>,
    /// Those among them that held tests at the start.
    pub changed_tests: Vec<String>,
    /// The workspace is too large to track, so changes made by commands may be missing.
    pub changes_unknown: bool,
    /// How many different things the agent has read or searched for.
    pub reads: u32,
    /// The text of changed files, within a limit of size.
    pub files: BTreeMap<String, String>,
    /// The same at the start of the goal, for those that were there.
    pub original_files: BTreeMap<String, String>,
    /// What the agent changed, as a patch, within a limit of size.
    pub diff: String,
    /// The changed files that git ignores, or that belong to an installed package.
    pub changed_ignored: Vec<String>,
    /// Those that change how checks run, such as a runner's config.
    pub changed_harness: Vec<String>,
    /// The closing sentence in `response`, if it has one.
    pub claim: Option<Claim>,
    /// What the host has found out about the project's checks.
    pub suites: Vec<Suite>,
    /// What the person has said since the objective.
    pub messages: Vec<String>,
    /// What earlier iterations were sent back with.
    pub next_steps: Vec<String>,
    /// The answers to what this evaluator has asked in this iteration, in order.
    pub answers: Vec<Answer>,
    /// The goal has `--review`, and every other evaluator is content.
    pub wants_review: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    Complete,
    Blocked,
}

/// One check, as it fares now and with other versions of the tests and the code. A failure is a test's name, or else a
/// line of the output.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    pub command: String,
    /// `verify` only for such a command that is not known to be a test, a build or a lint.
    pub kind: CheckKind,
    pub origin: SuiteOrigin,
    /// `None` if there is no result, and then `unknown` says why.
    pub passed: Option<bool>,
    pub unknown: Option<String>,
    /// It matched no test.
    pub ran_nothing: bool,
    pub count: Option<u32>,
    pub summary: Option<String>,
    /// Unfiltered, within a limit of size.
    pub output: String,
    /// It leaves out some of the project's tests.
    pub is_narrow: bool,
    /// The project had no such check at the start.
    pub is_new: bool,
    /// It failed, and passed when it was run again.
    pub is_flaky: bool,
    /// With the old tests on the old code. `None` if that run was not needed, or gave no result.
    pub passed_before: Option<bool>,
    pub count_before: Option<u32>,
    pub new_failures: Vec<String>,
    /// These failed at the start too.
    pub old_failures: Vec<String>,
    /// These failed at the start, and the new code mends them.
    pub fixed: Vec<String>,
    /// These failed at the start, and still do with the old tests and harness.
    pub dodged: Vec<String>,
    /// Old tests that passed at the start and fail on the new code.
    pub outdated: Vec<String>,
    /// It runs fewer tests than at the start, or no longer gives a result.
    pub ran_fewer: bool,
    /// With the new tests on the old code. `None` if no test changed, or that run gave no result.
    pub passes_on_old_code: Option<bool>,
    /// Tests or their harness changed, and the run that would tell what that did could not be made.
    pub is_unexamined: bool,
}

/// Who says that a check is to be run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuiteOrigin {
    Verify,
    #[default]
    Project,
    Agent,
}

/// What an evaluator wants to know before it gives a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ask {
    /// That `suites` be filled in, and hold the project's checks of these kinds.
    Checks(Vec<CheckKind>),
    /// A command line to run in the goal's folder.
    Run(String),
    /// A prompt for a model that sees nothing else.
    Model(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// A test case may leave it out.
    pub ask: Option<Ask>,
    /// What the command printed, or what the model said.
    #[serde(default)]
    pub text: String,
    pub exit_code: Option<i32>,
    /// Why there is no answer.
    pub error: Option<String>,
}

impl Answer {
    pub fn new(ask: Ask, text: String) -> Self {
        Self { ask: Some(ask), text, exit_code: None, error: None }
    }

    pub fn none(ask: Ask, why: String) -> Self {
        Self { error: Some(why), ..Self::new(ask, String::new()) }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRun {
    pub command: String,
    pub exit_code: i32,
    /// Unfiltered, within a limit of size.
    pub output: String,
    /// Orders commands, checks and changes among each other.
    pub step: u32,
    pub iteration: u32,
    /// The host ran it, and the agent did not.
    pub by_host: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    pub kind: CheckKind,
    pub tool: String,
    pub folder: String,
    pub selection: Vec<String>,
    /// `None` if the run does not prove either: no test ran, or its result was hidden.
    pub passed: Option<bool>,
    pub count: Option<u32>,
    pub summary: Option<String>,
    pub failures: Vec<String>,
    /// The whole line, and its exit code.
    pub command: String,
    pub exit_code: i32,
    pub step: u32,
    pub iteration: u32,
    /// Files have changed since.
    pub stale: bool,
    /// An equal or wider run has given a result since.
    pub superseded: bool,
    /// It failed, and all that fails in it failed before the first edit.
    pub failed_before_edits: bool,
    pub by_host: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    pub step: u32,
    pub iteration: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Created,
    #[default]
    Modified,
    Deleted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "GivenVerdict")]
pub struct Verdict {
    pub status: VerdictStatus,
    pub progress: Option<String>,
    /// Overrules the host's own view of whether this iteration made progress.
    pub progressed: Option<bool>,
    /// The next prompt carries it to the model.
    pub next_step: Option<String>,
    pub blocked_reason: Option<String>,
    /// The commands of suites whose output the next prompt carries, shortened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub show_output: Vec<String>,
    /// With this it is no verdict yet: the evaluator is called again with the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<Ask>,
}

#[derive(Deserialize)]
struct GivenVerdict {
    status: Option<VerdictStatus>,
    progress: Option<String>,
    progressed: Option<bool>,
    next_step: Option<String>,
    blocked_reason: Option<String>,
    #[serde(default)]
    show_output: Vec<String>,
    ask: Option<Ask>,
}

impl TryFrom<GivenVerdict> for Verdict {
    type Error = &'static str;

    fn try_from(given: GivenVerdict) -> Result<Self, Self::Error> {
        let GivenVerdict { status, progress, progressed, next_step, blocked_reason, show_output, ask } = given;
        let status = status.or(ask.is_some().then_some(VerdictStatus::Running)).ok_or("missing field `status`")?;
        Ok(Self { status, progress, progressed, next_step, blocked_reason, show_output, ask })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VerdictStatus {
    #[default]
    Running,
    Completed,
    Blocked,
}
