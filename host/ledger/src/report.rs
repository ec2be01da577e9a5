//! Adds up ledger files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use pando_base::{Error, Result};

use crate::rows::{self, Row, USAGE};
use crate::{SavingSource, Usage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub events: u64,
    pub baseline: i64,
    pub actual: i64,
}

impl Tally {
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
        (self.events, self.baseline, self.actual) =
            (self.events + more.events, self.baseline + more.baseline, self.actual + more.actual);
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct UsageTally {
    pub requests: u64,
    pub tokens: Usage,
    /// Of the requests whose model had known prices.
    pub usd: Option<f64>,
}

/// Named lists are sorted with the most saved, or for `unfiltered` the most spent, first.
#[derive(Debug, Clone, Default)]
pub struct Report {
    pub since: Option<Timestamp>,
    pub total: Tally,
    /// At the input price of each row's model, for the rows that have one.
    pub saved_usd: Option<f64>,
    pub by_source: Vec<(String, Tally)>,
    pub by_filter: Vec<(String, Tally)>,
    pub by_file: Vec<(String, Tally)>,
    /// By UTC day.
    pub by_day: BTreeMap<Date, Tally>,
    pub unfiltered: Vec<(String, Tally)>,
    pub usage: UsageTally,
    /// By file, the count of lines that were not rows.
    pub skipped: BTreeMap<PathBuf, usize>,
}

impl Report {
    /// For each file with lines that were not rows.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.skipped.iter().map(|(file, count)| {
            format!(
                "skipped {} of {}; a row is JSON with ts, source, and whole numbers for baseline_tokens and actual_tokens",
                pando_base::text::plural(*count, "line"),
                file.display()
            )
        })
    }

    /// Adds up these files, on as many threads as there are cores.
    pub fn read(paths: &[PathBuf], days: Option<u32>) -> Result<Self> {
        let window = days.filter(|days| *days > 0).map(|days| SignedDuration::from_hours(24 * i64::from(days)));
        let since =
            window.map(|window| Timestamp::now().checked_sub(window).unwrap_or_default().max(Timestamp::UNIX_EPOCH));
        let pieces = rows::pieces(paths)?;
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(pieces.len());
        let sum_share = |share: usize| {
            let mut sums = Sums { report: Self { since, ..Self::default() }, ..Sums::default() };
            pieces
                .iter()
                .skip(share)
                .step_by(threads)
                .try_for_each(|piece| piece.rows(|row| sums.add(row, piece.path)))
                .map(|()| sums)
        };
        let mut all = Sums { report: Self { since, ..Self::default() }, ..Sums::default() };
        std::thread::scope(|scope| {
            let shares: Vec<_> = (0..threads).map(|share| scope.spawn(move || sum_share(share))).collect();
            shares.into_iter().try_for_each(|share| {
                share
                    .join()
                    .unwrap_or_else(|_| Err(Error::system("cannot add up the ledger")))
                    .map(|sums| all.merge(sums))
            })
        })?;
        let [by_source, by_filter, by_file, unfiltered] = all.lists.map(sorted);
        Ok(Self { by_source, by_filter, by_file, unfiltered, ..all.report })
    }
}

/// A report whose named lists are still maps: by source, filter, file and unfiltered command.
#[derive(Default)]
struct Sums {
    report: Report,
    lists: [HashMap<String, Tally>; 4],
}

impl Sums {
    /// `None` is a line that is no row.
    fn add(&mut self, row: Option<Row>, file: &Path) {
        let (report, [sources, filters, files, unfiltered]) = (&mut self.report, &mut self.lists);
        let Some(row) = row else { return *report.skipped.entry(file.to_owned()).or_default() += 1 };
        if report.since.is_some_and(|since| row.ts < since) {
            return;
        }
        let [baseline, actual] = [row.baseline_tokens, row.actual_tokens].map(|tokens| tokens.unwrap_or(0).into());
        let (tally, is) = (Tally { events: 1, baseline, actual }, |source: SavingSource| row.source() == source.name());
        if row.source() == USAGE {
            return report.usage.add(UsageTally { requests: 1, tokens: row.usage(), usd: row.usd });
        } else if is(SavingSource::Unfiltered) {
            return count(unfiltered, row.detail(), tally);
        } else if is(SavingSource::Bash) || is(SavingSource::Tool) {
            count(filters, row.mode(), tally);
        } else if is(SavingSource::View) || is(SavingSource::Dedup) || is(SavingSource::Bounce) {
            count(files, row.detail(), tally);
        }
        count(sources, Some(row.source()), tally);
        report.total += tally;
        add_money(&mut report.saved_usd, row.input_price.map(|price| tally.saved_at(price)));
        *report.by_day.entry(Offset::UTC.to_datetime(row.ts).date()).or_default() += tally;
    }

    fn merge(&mut self, more: Self) {
        let report = &mut self.report;
        report.total += more.report.total;
        more.report.skipped.into_iter().for_each(|(file, count)| *report.skipped.entry(file).or_default() += count);
        report.usage.add(more.report.usage);
        add_money(&mut report.saved_usd, more.report.saved_usd);
        more.report.by_day.into_iter().for_each(|(day, tally)| *report.by_day.entry(day).or_default() += tally);
        for (list, more) in self.lists.iter_mut().zip(more.lists) {
            more.into_iter().for_each(|(name, tally)| *list.entry(name).or_default() += tally);
        }
    }
}

impl UsageTally {
    fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.tokens += more.tokens;
        add_money(&mut self.usd, more.usd);
    }
}

fn add_money(sum: &mut Option<f64>, more: Option<f64>) {
    if let Some(more) = more {
        *sum.get_or_insert(0.0) += more;
    }
}

fn count(list: &mut HashMap<String, Tally>, name: Option<&str>, tally: Tally) {
    let Some(name) = name else { return };
    // Most rows have a known name, which needs no copy.
    match list.get_mut(name) {
        Some(sum) => *sum += tally,
        None => drop(list.insert(name.to_owned(), tally)),
    }
}

fn sorted(list: HashMap<String, Tally>) -> Vec<(String, Tally)> {
    let mut list: Vec<_> = list.into_iter().collect();
    list.sort_by(|(a, first), (b, second)| (second.saved(), second.actual, a).cmp(&(first.saved(), first.actual, b)));
    list
}
