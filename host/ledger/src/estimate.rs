//! What a request's row says beyond the provider's counts: where its cost went, and what it would have been.
//!
//! Costs are in weighted tokens: each counts for its price divided by that of a fresh input token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Estimate {
    /// How many more tokens the request would have used without Pando.
    pub saved_tokens: i32,
    /// Adds up to how much more it would have cost.
    pub saved: BTreeMap<Effect, i32>,
    /// Adds up to what it cost.
    pub spent: BTreeMap<Part, u32>,
}

impl Estimate {
    /// For a request that has one purpose, and would have been the same without Pando.
    pub fn all_spent_on(part: Part, cost: f64) -> Self {
        Self { spent: [(part, cost.round() as u32)].into(), ..Self::default() }
    }
}

/// A way in which Pando changes the bill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    LeftOut,
    FetchedBack,
    BrokenCaches,
    Summaries,
    /// One that a later version wrote.
    #[serde(other)]
    Other,
}

impl Effect {
    pub fn label(self) -> &'static str {
        match self {
            Self::LeftOut => "Text left out of requests",
            Self::FetchedBack => "Fetching text back",
            Self::BrokenCaches => "Rewriting the cache",
            Self::Summaries => "Writing summaries",
            Self::Other => "Other",
        }
    }
}

/// What a share of the bill paid for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Prefix,
    Prompts,
    Output,
    Replies,
    Reads,
    Commands,
    OtherResults,
    Summaries,
    Evaluators,
    CacheRenewals,
    /// Of a row without an estimate, or one that a later version wrote.
    #[serde(other)]
    Unknown,
}

impl Part {
    pub fn label(self) -> &'static str {
        match self {
            Self::Prefix => "System prompt and tools",
            Self::Prompts => "Prompts",
            Self::Output => "The model's output",
            Self::Replies => "Earlier replies and calls",
            Self::Reads => "File reads",
            Self::Commands => "Command output",
            Self::OtherResults => "Other tool results",
            Self::Summaries => "Summaries",
            Self::Evaluators => "Evaluators' requests",
            Self::CacheRenewals => "Keeping the cache warm",
            Self::Unknown => "Not recorded",
        }
    }
}

/// How a request differs in tokens from the one without Pando. It is stored with the reply, so that savings go on
/// counting after a resume.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LeftOut {
    pub of_tools: i64,
    pub of_messages: i64,
    /// These are in the request only because something was left out.
    pub fetched_back: i64,
}

impl LeftOut {
    pub fn net(&self) -> i64 {
        self.of_tools + self.of_messages - self.fetched_back
    }

    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}
