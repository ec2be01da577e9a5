//! A goal's record, as it is stored. Fields may be added with a default; anything else needs a migration.

mod details;

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use pando_config::PinnedSettings;
use pando_ledger::Usage;
use pando_plugin::{Check, Origin};
use serde::{Deserialize, Deserializer, Serialize};

pub use self::details::{Detail, Tone, describe};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Goal {
    pub id: String,
    pub session_id: String,
    /// The id of the first goal among those that resume one another. They share evidence,
    /// checkpoints and the count of iterations.
    pub lineage: String,
    pub resumed_from: Option<String>,
    pub project: PathBuf,
    pub cwd: PathBuf,
    pub model: String,
    pub sandboxed: bool,
    /// Its tool calls run without asking.
    pub auto_approve: bool,
    pub objective: String,
    #[serde(rename = "verify_commands", alias = "verify", deserialize_with = "one_or_many")]
    pub verify: Vec<String>,
    pub wants_review: bool,
    pub status: Status,
    pub iteration: u32,
    pub max_iterations: u32,
    pub response: Option<String>,
    /// The model's fullest account of its work.
    pub summary: Option<String>,
    /// What its completion rests on.
    pub proof: Option<Proof>,
    pub progress: Option<String>,
    pub next_step: Option<String>,
    pub blocked_reason: Option<String>,
    pub stop_reason: Option<StopReason>,
    /// What went wrong, for a goal that failed.
    pub error: Option<String>,
    /// The plugin that gave the last verdict.
    pub evaluator: Option<String>,
    pub changed_files: Vec<String>,
    pub changed_tests: Vec<String>,
    /// Tests that passed at its start, and as they were then would fail now.
    pub outdated_tests: Vec<String>,
    /// The last run of each check.
    pub checks: Vec<Check>,
    pub used: Usage,
    /// In USD, if the model's prices are known.
    pub cost: Option<f64>,
    pub saved: i64,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    /// While it runs: the call that it is making, or what it waits for.
    pub activity: Option<String>,
    /// The copy of `project` that it works in, if it has one.
    pub worktree: Option<PathBuf>,
    /// How far the journal of changes had got when it ended, unless it was killed.
    pub journal_position: Option<i64>,
    /// Its rules, and the plugins that are not ours, as they were at its start.
    pub settings: Option<PinnedSettings>,
    pub plugins: Option<Vec<PinnedPlugin>>,
    /// It has not got as far as loading its plugins.
    pub is_unpinned: bool,
    /// In place of `plugins` in the goals of earlier releases: the hashes of the project's plugins.
    pub judges: Vec<String>,
}

/// Earlier releases stored one command, or none.
fn one_or_many<'de, D: Deserializer<'de>>(stored: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        One(Option<String>),
        Many(Vec<String>),
    }
    Ok(match Stored::deserialize(stored)? {
        Stored::One(command) => command.into_iter().collect(),
        Stored::Many(commands) => commands,
    })
}

/// What the person asks for when they start a goal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewGoal {
    pub objective: String,
    pub verify: Vec<String>,
    pub wants_review: bool,
    pub in_worktree: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Verified,
    Checked,
    Claimed,
}

impl Proof {
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Checked => "checked",
            Self::Claimed => "claimed",
        }
    }

    /// Its name and what that means.
    pub fn describe(self) -> String {
        let meaning = match self {
            Self::Verified => "a check that bears on the goal passes, on intact tests",
            Self::Checked => "the project's checks are no worse than before",
            Self::Claimed => "only the model's word",
        };
        format!("{} ({meaning})", self.name())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PinnedPlugin {
    pub label: String,
    /// The journal keeps its bytes under this.
    pub hash: String,
    pub origin: Origin,
    pub rank: usize,
}

impl Goal {
    /// The folder whose files it changes.
    pub fn tree(&self) -> &Path {
        self.worktree.as_ref().unwrap_or(&self.project)
    }

    /// Its summary, once it has ended.
    pub fn final_summary(&self) -> Option<String> {
        self.summary.clone().filter(|_| self.status != Status::Running)
    }

    /// Ends it for a reason that no evaluator gave.
    pub fn stop(&mut self, reason: StopReason) {
        self.status = reason.status();
        self.stop_reason = Some(reason);
    }

    pub fn elapsed(&self) -> Duration {
        let end = if self.status == Status::Running { Timestamp::now() } else { self.updated_at };
        end.duration_since(self.started_at).try_into().unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Completed,
    Failed,
    Blocked,
    Timeout,
    Stalled,
    Cancelled,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Timeout => "timeout",
            Self::Stalled => "stalled",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Which limit or error ended a goal, where no evaluator did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    MaxIterations,
    MaxDuration,
    MaxTokens,
    MaxCost,
    NoProgress,
    NeedsApproval,
    /// A hook refused the objective, or ended the work.
    Hook,
    Cancelled,
    /// The process died.
    Interrupted,
    BadKey,
    QuotaSpent,
    RateLimited,
    ContextTooLong,
    ProviderError,
    /// The model or its provider would not do the work.
    Refused,
    VerifyNotFound,
    /// An evaluator in `[Plugins] Required` is missing or failed.
    EvaluatorFailed,
}

impl StopReason {
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxIterations => "max_iterations",
            Self::MaxDuration => "max_duration",
            Self::MaxTokens => "max_tokens",
            Self::MaxCost => "max_cost",
            Self::NoProgress => "no_progress",
            Self::NeedsApproval => "needs_approval",
            Self::Hook => "hook",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::BadKey => "bad_key",
            Self::QuotaSpent => "quota_spent",
            Self::RateLimited => "rate_limited",
            Self::ContextTooLong => "context_too_long",
            Self::ProviderError => "provider_error",
            Self::Refused => "refused",
            Self::VerifyNotFound => "verify_not_found",
            Self::EvaluatorFailed => "evaluator_failed",
        }
    }

    fn status(self) -> Status {
        match self {
            Self::MaxIterations | Self::MaxDuration | Self::MaxTokens | Self::MaxCost => Status::Timeout,
            Self::NoProgress => Status::Stalled,
            Self::NeedsApproval | Self::Hook => Status::Blocked,
            Self::Cancelled => Status::Cancelled,
            _ => Status::Failed,
        }
    }
}
