//! The limits that the command line sets for one run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Goal;

/// `--max-iterations` and the other flags that override `[Goal]`. A flag that was not given is `None`, and 0 means
/// what it does in a config file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LimitFlags {
    pub max_iterations: Option<u32>,
    pub max_duration: Option<Duration>,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
}

impl LimitFlags {
    /// These, and the `earlier` ones where these were not given.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            max_iterations: self.max_iterations.or(earlier.max_iterations),
            max_duration: self.max_duration.or(earlier.max_duration),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
        }
    }

    /// The flag that overrides the setting with this key, and its value.
    pub(crate) fn overriding(&self, key: &str) -> Option<(&'static str, Value)> {
        Some(match key {
            "Goal.MaxIterations" => ("--max-iterations", self.max_iterations?.into()),
            "Goal.MaxDuration" => ("--max-duration", format!("{}s", self.max_duration?.as_secs_f64()).into()),
            "Goal.MaxCost" => ("--max-cost", self.max_cost?.into()),
            "Goal.MaxTokens" => ("--max-tokens", self.max_tokens?.into()),
            _ => return None,
        })
    }

    /// Overrides the limits whose flags were given, and leaves the others alone.
    pub fn apply_to(&self, goal: &mut Goal) {
        if let Some(iterations) = self.max_iterations {
            goal.max_iterations = if iterations == 0 { Goal::default().max_iterations } else { iterations };
        }
        if let Some(duration) = self.max_duration {
            goal.max_duration = duration;
        }
        if let Some(cost) = self.max_cost {
            goal.max_cost = (cost > 0.0).then_some(cost);
        }
        if let Some(tokens) = self.max_tokens {
            goal.max_tokens = (tokens > 0).then_some(tokens);
        }
    }
}
