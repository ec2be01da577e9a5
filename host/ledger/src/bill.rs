//! What requests used and cost, and what they would have without Pando. Every screen takes its figures from here.

use std::collections::BTreeMap;

use pando_base::text;
use serde::{Deserialize, Serialize};

use crate::{Effect, Estimate, Part, Prices, Usage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// In tokens, each weighted by its price relative to a fresh input token.
    pub weighted: f64,
    /// Only of the requests whose prices are known.
    pub usd: f64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.weighted += more.weighted;
        self.usd += more.usd;
    }
}

/// Also stored with a conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bill {
    pub requests: u64,
    /// How many of them have known prices.
    pub priced: u64,
    /// How many of them have an estimate. The others count as saving nothing.
    pub estimated: u64,
    pub tokens: Usage,
    pub cost: Cost,
    pub saved_tokens: i64,
    pub saved: BTreeMap<Effect, Cost>,
    spent: BTreeMap<Part, Cost>,
}

impl Bill {
    pub fn add_request(&mut self, usage: Usage, usd: Option<f64>, estimate: Option<&Estimate>) {
        self.requests += 1;
        self.priced += u64::from(usd.is_some());
        self.tokens += usage;
        let usd = usd.unwrap_or(0.0);
        let Some(estimate) = estimate.filter(|estimate| estimate.spent.values().any(|cost| *cost > 0)) else {
            let cost = Cost { weighted: Prices::USUAL.weigh(&usage), usd };
            self.cost += cost;
            *self.spent.entry(Part::Unknown).or_default() += cost;
            return;
        };
        let whole: f64 = estimate.spent.values().copied().map(f64::from).sum();
        let cost_of = |weighted: f64| Cost { weighted, usd: usd * weighted / whole };
        self.estimated += 1;
        self.cost += Cost { weighted: whole, usd };
        self.saved_tokens += i64::from(estimate.saved_tokens);
        for (part, weighted) in &estimate.spent {
            *self.spent.entry(*part).or_default() += cost_of(f64::from(*weighted));
        }
        for (effect, weighted) in &estimate.saved {
            *self.saved.entry(*effect).or_default() += cost_of(f64::from(*weighted));
        }
    }

    pub(crate) fn merge(&mut self, more: Self) {
        self.requests += more.requests;
        self.priced += more.priced;
        self.estimated += more.estimated;
        self.tokens += more.tokens;
        self.cost += more.cost;
        self.saved_tokens += more.saved_tokens;
        for (part, cost) in more.spent {
            *self.spent.entry(part).or_default() += cost;
        }
        for (effect, cost) in more.saved {
            *self.saved.entry(effect).or_default() += cost;
        }
    }

    /// The same with every request at one price, in USD for a million fresh input tokens.
    pub fn at_price(&self, price: Option<f64>) -> Self {
        let mut bill = self.clone();
        if let Some(price) = price {
            bill.priced = bill.requests;
            for cost in bill.spent.values_mut().chain(bill.saved.values_mut()).chain([&mut bill.cost]) {
                cost.usd = cost.weighted * price / 1e6;
            }
        }
        bill
    }

    /// `None` if no request has known prices.
    pub fn usd(&self, cost: Cost) -> Option<f64> {
        (self.priced > 0).then_some(cost.usd)
    }

    /// The tokens and the cost without Pando. `None` if no request has an estimate.
    pub fn without_pando(&self) -> Option<(i64, Cost)> {
        let mut cost = self.cost;
        self.saved.values().for_each(|saved| cost += *saved);
        (self.estimated > 0).then_some((self.total_tokens().saturating_add(self.saved_tokens), cost))
    }

    pub fn total_tokens(&self) -> i64 {
        self.tokens.total().try_into().unwrap_or(i64::MAX)
    }

    /// Of the cost without Pando.
    pub fn percent_saved(&self) -> Option<f64> {
        let (_, without) = self.without_pando()?;
        let saved = Cost { weighted: without.weighted - self.cost.weighted, usd: without.usd - self.cost.usd };
        Some(rounded_down(self.percent(saved, without)))
    }

    /// Where the cost went, most first, each with its percentage.
    pub fn parts(&self) -> Vec<(Part, Cost, f64)> {
        let mut parts: Vec<_> =
            self.spent.iter().map(|(part, cost)| (*part, *cost, self.percent(*cost, self.cost))).collect();
        parts.sort_by(|a, b| b.2.total_cmp(&a.2));
        parts
    }

    /// What the saving is made of, each with its percentage of the cost without Pando.
    pub fn effects(&self) -> Vec<(Effect, Cost, f64)> {
        let (_, without) = self.without_pando().unwrap_or_default();
        self.saved.iter().map(|(effect, cost)| (*effect, *cost, rounded_down(self.percent(*cost, without)))).collect()
    }

    /// By money if that is known of every request, and else by weighted tokens.
    fn percent(&self, share: Cost, whole: Cost) -> f64 {
        let is_in_usd = self.priced == self.requests && self.cost.usd > 0.0;
        let (share, whole) = if is_in_usd { (share.usd, whole.usd) } else { (share.weighted, whole.weighted) };
        Some(100.0 * share / whole).filter(|percent| whole > 0.0 && percent.is_finite()).unwrap_or(0.0)
    }

    /// The sentences that a report leads with. `count` writes a number of tokens.
    pub fn headline(&self, count: impl Fn(i64) -> String) -> Vec<String> {
        let money = |cost: Cost| self.usd(cost).map(|usd| format!(", for {}", text::dollars(usd))).unwrap_or_default();
        let requests = text::plural(self.requests as usize, "request");
        let mut lines = vec![format!("Used {} tokens in {requests}{}.", count(self.total_tokens()), money(self.cost))];
        if let Some(((tokens, cost), percent)) = self.without_pando().zip(self.percent_saved()) {
            let outcome = if percent < 0.0 {
                format!("Pando added {:.1}% to the cost", -percent)
            } else {
                format!("Pando saved {percent:.1}% of the cost")
            };
            lines.push(format!("Without Pando: about {} tokens{}. {outcome}.", count(tokens), money(cost)));
        }
        lines
    }

    /// What a reader must know in order not to be misled by the figures.
    pub fn notes(&self) -> Vec<String> {
        let requests = |count: u64| text::plural(count as usize, "request");
        let mut notes = Vec::new();
        if self.estimated < self.requests {
            let older = requests(self.requests - self.estimated);
            notes.push(format!("An older Pando recorded {older} without an estimate, so no saving is counted there."));
        }
        if self.priced < self.requests {
            let Prices { cache_read, cache_write, output, .. } = Prices::USUAL;
            let left_out = if self.priced > 0 { ", which the sums in USD leave out" } else { "" };
            notes.push(format!("Prices are unknown for {}{left_out}.", requests(self.requests - self.priced)));
            notes.push(format!(
                "The percentages take a cache read as {cache_read} of the input price, a write as {cache_write} and output as {output}."
            ));
        }
        notes
    }
}

/// To a tenth, so that no screen rounds a saving up. The allowance keeps an error of the floats from taking off a tenth.
fn rounded_down(percent: f64) -> f64 {
    (10.0 * percent + 1e-6).floor() / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(bill: &mut Bill, fresh: u32, usd: Option<f64>, saved: i32) {
        let spent = Estimate::all_spent_on(Part::Prefix, fresh.into());
        let estimate = Estimate { saved_tokens: saved, saved: [(Effect::LeftOut, saved)].into(), ..spent };
        bill.add_request(Usage { fresh: fresh.into(), ..Usage::default() }, usd, Some(&estimate));
    }

    #[test]
    fn a_saving_on_a_cheap_model_counts_for_little() {
        let mut bill = Bill::default();
        add(&mut bill, 1000, Some(1.0), 1000);
        add(&mut bill, 1000, Some(98.0), 0);
        assert_eq!(
            bill.headline(|count| count.to_string()),
            [
                "Used 2000 tokens in 2 requests, for $99.00.",
                "Without Pando: about 3000 tokens, for $100.00. Pando saved 1.0% of the cost."
            ]
        );
        add(&mut bill, 1000, None, -2000);
        assert!(bill.headline(|count| count.to_string())[1].ends_with("Pando added 50.0% to the cost."));
        assert_eq!(bill.notes()[0], "Prices are unknown for 1 request, which the sums in USD leave out.");
    }
}
