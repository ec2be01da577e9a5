//! Adds up ledger files.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::Source;
use crate::provider::Usage;
use crate::{Result, files};

pub(super) const USAGE: &str = "usage";
const LARGEST_FILE: u64 = 2 << 30;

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

    fn add(&mut self, row: &Row) {
        self.events += 1;
        self.baseline += i64::from(row.baseline_tokens.unwrap_or(0));
        self.actual += i64::from(row.actual_tokens.unwrap_or(0));
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct UsageTally {
    pub requests: u64,
    pub tokens: Usage,
    /// Of the requests whose model had known prices.
    pub usd: Option<f64>,
}

pub type Day = Date;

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
    pub by_day: BTreeMap<Day, Tally>,
    pub unfiltered: Vec<(String, Tally)>,
    pub usage: UsageTally,
    /// Lines that were not rows.
    pub skipped_lines: u64,
}

#[derive(Deserialize)]
struct Row<'a> {
    ts: Timestamp,
    #[serde(borrow)]
    source: Cow<'a, str>,
    #[serde(borrow, default)]
    detail: Option<Cow<'a, str>>,
    #[serde(borrow, default)]
    mode: Option<Cow<'a, str>>,
    baseline_tokens: Option<u32>,
    actual_tokens: Option<u32>,
    #[serde(default)]
    fresh_tokens: u32,
    #[serde(default)]
    cache_read_tokens: u32,
    #[serde(default)]
    cache_write_tokens: u32,
    #[serde(default)]
    output_tokens: u32,
    input_price: Option<f64>,
    usd: Option<f64>,
}

#[derive(Default)]
struct Tallies(HashMap<String, Tally>);

impl Tallies {
    fn add(&mut self, name: Option<&str>, row: &Row) {
        let Some(name) = name else { return };
        match self.0.get_mut(name) {
            Some(tally) => tally.add(row),
            None => self.0.entry(name.to_owned()).or_default().add(row),
        }
    }

    fn sorted(self) -> Vec<(String, Tally)> {
        let mut list: Vec<_> = self.0.into_iter().collect();
        list.sort_by(|(a, first), (b, second)| {
            (second.saved(), second.actual, a).cmp(&(first.saved(), first.actual, b))
        });
        list
    }
}

impl Report {
    pub fn read(paths: &[PathBuf], days: Option<u32>) -> Result<Self> {
        let window = days.filter(|days| *days > 0).map(|days| SignedDuration::from_hours(24 * i64::from(days)));
        let since =
            window.map(|window| Timestamp::now().checked_sub(window).unwrap_or_default().max(Timestamp::UNIX_EPOCH));
        let mut report = Self { since, ..Self::default() };
        let [mut sources, mut filters, mut files, mut unfiltered]: [Tallies; 4] = Default::default();
        for path in paths {
            for line in text_of(path)?.lines().filter(|line| !line.trim().is_empty()) {
                let row = serde_json::from_str::<Row>(line).ok();
                let Some(row) =
                    row.filter(|row| row.source == USAGE || row.baseline_tokens.and(row.actual_tokens).is_some())
                else {
                    report.skipped_lines += 1;
                    continue;
                };
                let is = |source: Source| row.source == source.name();
                if since.is_some_and(|since| row.ts < since) {
                    continue;
                } else if row.source == USAGE {
                    report.add_usage(&row);
                    continue;
                } else if is(Source::Unfiltered) {
                    unfiltered.add(row.detail.as_deref(), &row);
                    continue;
                } else if is(Source::Bash) || is(Source::Tool) {
                    filters.add(row.mode.as_deref(), &row);
                } else if is(Source::View) || is(Source::Dedup) || is(Source::Bounce) {
                    files.add(row.detail.as_deref(), &row);
                }
                let before = report.total;
                report.total.add(&row);
                row.input_price.inspect(|price| {
                    *report.saved_usd.get_or_insert(0.0) += (report.total.saved() - before.saved()) as f64 * price / 1e6
                });
                sources.add(Some(&row.source), &row);
                report.by_day.entry(Offset::UTC.to_datetime(row.ts).date()).or_default().add(&row);
            }
        }
        Ok(Self {
            by_source: sources.sorted(),
            by_filter: filters.sorted(),
            by_file: files.sorted(),
            unfiltered: unfiltered.sorted(),
            ..report
        })
    }

    fn add_usage(&mut self, row: &Row) {
        self.usage.requests += 1;
        row.usd.inspect(|usd| *self.usage.usd.get_or_insert(0.0) += usd);
        self.usage.tokens += Usage {
            fresh: row.fresh_tokens.into(),
            cache_read: row.cache_read_tokens.into(),
            cache_write: row.cache_write_tokens.into(),
            output: row.output_tokens.into(),
        };
    }
}

/// A crash can leave zeros or half a character in a ledger, which must cost only their own line.
fn text_of(path: &std::path::Path) -> Result<String> {
    use crate::encoding::{Encoding, decode};
    let bytes = files::read(path, LARGEST_FILE).map_err(|cause| crate::Error::io("read", path, cause))?;
    Ok(match decode(&bytes).filter(|(_, encoding)| *encoding != Encoding::Windows1252) {
        Some((text, _)) if text.contains('\n') => text,
        Some((text, _)) => text.replace('\r', "\n"),
        None => String::from_utf8_lossy(&bytes).replace(['\0', '\u{feff}'], ""),
    })
}
