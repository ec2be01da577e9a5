//! What a request used, and what that costs.

use serde::{Deserialize, Serialize};

/// Tokens, each counted once: `fresh` leaves out what the cache read or wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub fresh: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn input(&self) -> u64 {
        self.fresh.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn since(&self, earlier: Self) -> Self {
        Self {
            fresh: self.fresh - earlier.fresh,
            cache_read: self.cache_read - earlier.cache_read,
            cache_write: self.cache_write - earlier.cache_write,
            output: self.output - earlier.output,
        }
    }

    pub fn total(&self) -> u64 {
        self.input().saturating_add(self.output)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.fresh = self.fresh.saturating_add(more.fresh);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.output = self.output.saturating_add(more.output);
    }
}

/// In USD for a million tokens. Without a cache, its two prices are that of `input`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
}

impl Prices {
    /// Relative prices for a model whose own are unknown.
    pub const USUAL: Self = Self { input: 1.0, cache_read: 0.1, cache_write: 1.25, output: 5.0 };

    /// As multiples of the price of a fresh input token. A free model has the usual ones.
    pub fn relative(known: Option<Self>) -> Self {
        known.filter(|prices| prices.input > 0.0).map_or(
            Self::USUAL,
            |Self { input, cache_read, cache_write, output }| Self {
                input: 1.0,
                cache_read: cache_read / input,
                cache_write: cache_write / input,
                output: output / input,
            },
        )
    }

    /// In USD.
    pub fn of(&self, usage: &Usage) -> f64 {
        self.weigh(usage) / 1e6
    }

    /// Each token times its price.
    pub fn weigh(&self, usage: &Usage) -> f64 {
        let parts = [
            (usage.fresh, self.input),
            (usage.cache_read, self.cache_read),
            (usage.cache_write, self.cache_write),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum()
    }
}
