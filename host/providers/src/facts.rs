//! What is known of a model. The provider's own list comes first, then the catalog, then the small table here.

use pando_ledger::Prices;
use serde::{Deserialize, Serialize};

/// Input, cache read, cache write and output.
pub(crate) type PriceRow = [f64; 4];

/// Of a model that can call tools. The catalog's cache stores these.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The most tokens of input.
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    pub reasoning: Option<bool>,
    pub images: Option<bool>,
    pub(crate) prices: Option<PriceRow>,
    /// The prices above a number of input tokens, smallest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tiers: Vec<(u64, PriceRow)>,
    /// The levels of effort that it takes. `none` is among them if its reasoning can be turned off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efforts: Option<Vec<String>>,
    /// The field in which a chat server wants reasoning back, on every message of the model's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reasoning_field: Option<String>,
    /// As `2026-09-30`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) released: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_retired: bool,
    /// Its reasoning holds only while everything before it is unchanged.
    #[serde(skip)]
    pub(crate) binds_reasoning: bool,
}

/// Words that the id has, the first version that the row holds for, and the levels.
type EffortRow = (&'static [&'static str], (u8, u8), &'static str);

/// The first row that fits counts.
const EFFORTS: [EffortRow; 13] = [
    (&["claude", "fable"], (5, 0), "low medium high xhigh max"),
    (&["claude"], (5, 1), "low medium high xhigh max"),
    (&["claude"], (4, 7), "none low medium high xhigh max"),
    (&["claude"], (4, 6), "none low medium high max"),
    (&["gpt", "sol"], (6, 1), "low medium high xhigh max"),
    (&["gpt", "astra"], (6, 0), "low medium high xhigh max"),
    (&["gpt"], (5, 6), "none low medium high xhigh max"),
    (&["gpt"], (5, 2), "none low medium high xhigh"),
    (&["gemini", "pro"], (2, 5), "low medium high"),
    (&["gemini"], (3, 7), "low medium high"),
    (&["gemini"], (3, 0), "minimal low medium high"),
    (&["gemini", "latest"], (0, 0), "low medium high"),
    (&["grok"], (4, 5), "low medium high xhigh"),
];
const FIRST_CLAUDE_THAT_BINDS: (u8, u8) = (5, 1);
const WANT_REASONING_BACK: [&str; 3] = ["deepseek-v4", "deepseek-flash", "deepseek-reasoner"];

/// `(4, 5)` for `claude-haiku-4-5-20251001`, `(5, 0)` for `gpt-5-mini`, and `(0, 0)` for a model of another family.
pub(crate) fn version(id: &str, family: &str) -> (u8, u8) {
    let rest = id.split_once(family).map_or("", |(_, rest)| rest);
    match numbers(rest)[..] {
        // As in `gpt-35-turbo`, whose dot was dropped.
        [] | [30..=u8::MAX, ..] => (0, 0),
        [major] => (major, 0),
        [major, minor, ..] => (major, minor),
    }
}

/// The numbers in an id, up to a date.
pub(crate) fn numbers(id: &str) -> Vec<u8> {
    let is_a_date = |word: &str| word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    id.split(['-', '.', '@', ':']).take_while(|word| !is_a_date(word)).filter_map(|word| word.parse().ok()).collect()
}

fn as_prices([input, cache_read, cache_write, output]: PriceRow) -> Prices {
    Prices { input, cache_read, cache_write, output }
}

impl Facts {
    pub(crate) fn by_name(id: &str) -> Self {
        let id = &id.to_lowercase();
        let fits = |(words, first, _): &&EffortRow| {
            words.iter().all(|word| id.contains(word)) && version(id, words[0]) >= *first
        };
        Self {
            efforts: EFFORTS.iter().find(fits).map(|(.., levels)| levels.split(' ').map(str::to_owned).collect()),
            reasoning_field: WANT_REASONING_BACK.iter().any(|it| id.contains(it)).then(|| "reasoning_content".into()),
            binds_reasoning: version(id, "claude") >= FIRST_CLAUDE_THAT_BINDS,
            ..Self::default()
        }
    }

    /// These, and `other` where they say nothing.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            context: self.context.or(other.context),
            max_output: self.max_output.or(other.max_output),
            reasoning: self.reasoning.or(other.reasoning),
            images: self.images.or(other.images),
            tiers: if self.prices.is_some() { self.tiers } else { other.tiers },
            prices: self.prices.or(other.prices),
            efforts: self.efforts.or(other.efforts),
            reasoning_field: self.reasoning_field.or(other.reasoning_field),
            released: self.released.or(other.released),
            is_retired: self.is_retired,
            binds_reasoning: self.binds_reasoning || other.binds_reasoning,
        }
    }

    pub fn prices(&self) -> Option<Prices> {
        self.prices.map(as_prices)
    }

    /// The prices above a number of input tokens, smallest first.
    pub fn tiers(&self) -> Vec<(usize, Prices)> {
        self.tiers.iter().map(|(above, row)| (*above as usize, as_prices(*row))).collect()
    }
}
