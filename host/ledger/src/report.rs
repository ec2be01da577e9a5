//! Adds up ledger files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use pando_base::{Error, Result, text};

use crate::rows::{self, Row, USAGE};
use crate::{Bill, Cuts, SavingSource, Selection, Tallies, Tally};

#[derive(Debug, Clone, Default)]
pub struct Report {
    pub since: Option<Timestamp>,
    /// The root of the one project, and the whole id of the one conversation, that it is limited to.
    pub project: Option<String>,
    pub session_id: Option<String>,
    pub bill: Bill,
    pub in_conversations: Cuts,
    /// Where Pando saw no request: `pando run`, the hook, the MCP server and Go Pando's rows.
    pub outside: Cuts,
    /// Each cut once, at the input price of its row's model, for the rows that have one.
    pub saved_usd: Option<f64>,
    pub unfiltered: Tallies,
    /// By file, the count of lines that were not rows.
    pub skipped: BTreeMap<PathBuf, usize>,
}

impl Report {
    /// For each file with lines that were not rows.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.skipped.iter().map(|(file, count)| {
            format!(
                "skipped {} of {}; a row is JSON with ts, source, and whole numbers for baseline_tokens and actual_tokens",
                text::plural(*count, "line"),
                file.display()
            )
        })
    }

    pub fn is_empty(&self) -> bool {
        self.bill.requests == 0 && self.in_conversations.total.events == 0 && self.outside.total.events == 0
    }

    pub fn all_cuts(&self) -> Cuts {
        let mut all = self.in_conversations.clone();
        all.merge(&self.outside);
        all
    }

    /// The cuts in conversations and those outside, if there are any, each with a sentence that says what they are.
    /// `count` writes a number of tokens.
    pub fn sections(&self, count: impl Fn(i64) -> String) -> Vec<(String, &Cuts)> {
        let places = [
            ("In conversations", &self.in_conversations, "each counted once"),
            ("Outside conversations, as by pando run", &self.outside, "in no bill that Pando sees"),
        ];
        let described = places.into_iter().filter(|(_, cuts, _)| cuts.total.events > 0).map(|(place, cuts, caveat)| {
            let (tokens, events) = (count(cuts.total.saved()), text::plural(cuts.total.events as usize, "event"));
            (format!("{place}: {tokens} tokens cut in {events}, {caveat}."), cuts)
        });
        described.collect()
    }

    /// Adds up these files, on as many threads as there are cores.
    pub fn read(paths: &[PathBuf], selection: &Selection) -> Result<Self> {
        let days = selection.days.filter(|days| *days > 0);
        let window = days.map(|days| SignedDuration::from_hours(24 * i64::from(days)));
        let since =
            window.map(|window| Timestamp::now().checked_sub(window).unwrap_or_default().max(Timestamp::UNIX_EPOCH));
        let empty = || Sums { selection, report: Self { since, ..Self::default() }, sessions: BTreeSet::new() };
        let pieces = rows::pieces(paths)?;
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(pieces.len());
        let sum_share = |share: usize| {
            let mut sums = empty();
            pieces
                .iter()
                .skip(share)
                .step_by(threads)
                .try_for_each(|piece| piece.rows(|row| sums.add(row, piece.path)))
                .map(|()| sums)
        };
        let mut all = empty();
        std::thread::scope(|scope| {
            let shares: Vec<_> = (0..threads).map(|share| scope.spawn(move || sum_share(share))).collect();
            shares.into_iter().try_for_each(|share| {
                share
                    .join()
                    .unwrap_or_else(|_| Err(Error::system("cannot add up the ledger")))
                    .map(|sums| all.merge(sums))
            })
        })?;
        let project = selection.project.as_ref().map(|project| project.root.clone());
        Ok(Self { project, session_id: selection.only_session(all.sessions)?, ..all.report })
    }
}

/// One thread's share of a report.
struct Sums<'a> {
    selection: &'a Selection,
    report: Report,
    /// The ids that fit the selection's `session`.
    sessions: BTreeSet<String>,
}

impl Sums<'_> {
    /// `None` is a line that is no row.
    fn add(&mut self, row: Option<Row>, file: &Path) {
        let report = &mut self.report;
        let Some(row) = row else { return *report.skipped.entry(file.to_owned()).or_default() += 1 };
        if self.selection.session.is_some() {
            let Some(id) = self.selection.session_of(&row) else { return };
            self.sessions.insert(id.to_owned());
        }
        if report.since.is_some_and(|since| row.ts < since) || !self.selection.has_project_of(&row) {
            return;
        }
        let tally = Tally::of(&row);
        if row.source() == USAGE {
            report.bill.add_request(row.usage(), row.usd, row.estimate.as_ref());
        } else if row.source() == SavingSource::Unfiltered.name() {
            report.unfiltered.add(row.detail(), tally);
        } else {
            let cuts = if row.is_of_a_conversation() { &mut report.in_conversations } else { &mut report.outside };
            cuts.add(&row, tally);
            add_money(&mut report.saved_usd, row.input_price.map(|price| tally.saved_at(price)));
        }
    }

    fn merge(&mut self, more: Self) {
        self.sessions.extend(more.sessions);
        let (report, more) = (&mut self.report, more.report);
        report.bill.merge(more.bill);
        report.in_conversations.merge(&more.in_conversations);
        report.outside.merge(&more.outside);
        report.unfiltered.merge(&more.unfiltered);
        add_money(&mut report.saved_usd, more.saved_usd);
        for (file, count) in more.skipped {
            *report.skipped.entry(file).or_default() += count;
        }
    }
}

fn add_money(sum: &mut Option<f64>, more: Option<f64>) {
    if let Some(more) = more {
        *sum.get_or_insert(0.0) += more;
    }
}
