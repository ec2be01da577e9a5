//! Adds up the rows of savings and debits. Here each counts once, however many requests it lasted.

use std::collections::{BTreeMap, HashMap};

use jiff::civil::Date;
use jiff::tz::Offset;

use crate::SavingSource;
use crate::rows::Row;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub events: u64,
    pub baseline: i64,
    pub actual: i64,
}

impl Tally {
    pub(crate) fn of(row: &Row) -> Self {
        let [baseline, actual] = [row.baseline_tokens, row.actual_tokens].map(|tokens| tokens.unwrap_or(0).into());
        Self { events: 1, baseline, actual }
    }

    pub fn saved(&self) -> i64 {
        self.baseline - self.actual
    }

    /// In money, at a price for a million tokens.
    pub fn saved_at(&self, price: f64) -> f64 {
        self.saved() as f64 * price / 1e6
    }

    pub fn percent_saved(&self) -> f64 {
        if self.baseline == 0 { 0.0 } else { 100.0 * self.saved() as f64 / self.baseline as f64 }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.baseline += more.baseline;
        self.actual += more.actual;
    }
}

#[derive(Debug, Clone, Default)]
pub struct Tallies(HashMap<String, Tally>);

impl Tallies {
    pub fn add(&mut self, name: Option<&str>, tally: Tally) {
        let Some(name) = name else { return };
        // Most rows have a known name, which needs no copy.
        match self.0.get_mut(name) {
            Some(sum) => *sum += tally,
            None => drop(self.0.insert(name.to_owned(), tally)),
        }
    }

    pub(crate) fn merge(&mut self, more: &Self) {
        for (name, tally) in &more.0 {
            self.add(Some(name), *tally);
        }
    }

    /// The most saved first, and among equals the most spent.
    pub fn sorted(&self) -> Vec<(&str, Tally)> {
        let mut list: Vec<_> = self.0.iter().map(|(name, tally)| (name.as_str(), *tally)).collect();
        list.sort_by_key(|(name, tally)| (-tally.saved(), -tally.actual, *name));
        list
    }
}

#[derive(Debug, Clone, Default)]
pub struct Cuts {
    pub total: Tally,
    pub by_source: Tallies,
    pub by_filter: Tallies,
    pub by_file: Tallies,
    /// By UTC day.
    pub by_day: BTreeMap<Date, Tally>,
}

impl Cuts {
    pub(crate) fn add(&mut self, row: &Row, tally: Tally) {
        let is = |source: SavingSource| row.source() == source.name();
        if is(SavingSource::Bash) || is(SavingSource::Tool) {
            self.by_filter.add(row.mode(), tally);
        } else if is(SavingSource::View) || is(SavingSource::Dedup) || is(SavingSource::Bounce) {
            // A repeat in a command's output has no file.
            self.by_file.add(row.detail().filter(|file| !file.is_empty()), tally);
        }
        self.by_source.add(Some(row.source()), tally);
        self.total += tally;
        *self.by_day.entry(Offset::UTC.to_datetime(row.ts).date()).or_default() += tally;
    }

    pub(crate) fn merge(&mut self, more: &Self) {
        self.total += more.total;
        self.by_source.merge(&more.by_source);
        self.by_filter.merge(&more.by_filter);
        self.by_file.merge(&more.by_file);
        for (day, tally) in &more.by_day {
            *self.by_day.entry(*day).or_default() += *tally;
        }
    }
}
