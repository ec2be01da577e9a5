//! Chooses old tool results to replace with stubs.
//!
//! Keeping a result costs a cache read on every step. Masking it costs, once, a cache write of all
//! that follows it. How long the work will go on is unknown, so this is the rent-or-buy problem,
//! and has its answer: mask when the rent paid on results that are no longer needed has reached
//! the price of masking them. Most tasks end within 40 steps, so it must also pay for itself soon.

use std::collections::HashMap;

use pando_base::tokens;
use pando_protocol::model::ModelInfo;
use pando_shorten::Subject;

use super::{History, ToolResult, Visible, size_of};

/// A result is needed for this many steps after its last use.
const NEEDED_FOR: usize = 6;
/// While no edit has followed, the model is still gathering what it needs for one.
const NEEDED_FOR_UNTIL_AN_EDIT: usize = 24;
/// Or within a third of the steps so far, if that is more.
const PAYS_WITHIN_STEPS: usize = 8;
const STUB_TOKENS: usize = 16;
const SMALLEST_MASKED: usize = 3 * STUB_TOKENS;
const SMALLEST_BATCH: usize = 2000;
/// The share of masked text that the model is expected to fetch again.
const FETCHED_AGAIN: f64 = 0.1;

/// The positions of the results to mask before the next request; usually none.
/// `at_any_price` is for a window that is filling up.
pub(crate) fn choose(history: &History, model: &ModelInfo, at_any_price: bool) -> Vec<usize> {
    let unneeded = unneeded_since(history);
    let (mut kept, mut masked, mut rent) = (0, 0, 0);
    let (mut first, (read_price, write_price)) = (None, model.cache_prices());
    let horizon = PAYS_WITHIN_STEPS.max(history.step() / 3);
    let oldest = unneeded.iter().position(Option::is_some).unwrap_or(usize::MAX);
    for (position, message) in history.messages().rev().take_while(|(position, _)| *position >= oldest) {
        let size = size_of(&message);
        let Some(since) = unneeded[position] else {
            // The newest step is not in the cache yet, so it costs the same either way.
            kept += if history.steps[position] < history.step() { size } else { 0 };
            continue;
        };
        let saved = size.saturating_sub(STUB_TOKENS);
        (kept, masked, rent) = (kept + STUB_TOKENS, masked + saved, rent + saved * (history.step() + 1 - since));
        let price = (write_price - read_price) * kept as f64 + write_price * FETCHED_AGAIN * masked as f64;
        // A small batch would not make room either, and would break the cache at every step.
        if masked >= SMALLEST_BATCH && (at_any_price || read_price * rent.min(masked * horizon) as f64 >= price) {
            first = Some(position);
        }
    }
    (first.unwrap_or(usize::MAX)..unneeded.len()).filter(|position| unneeded[*position].is_some()).collect()
}

/// By position: for a result that the work no longer needs, the step since which that is so.
fn unneeded_since(history: &History) -> Vec<Option<usize>> {
    let results: Vec<_> = history.visible_results().collect();
    let is_large = |visible: &Visible| {
        tokens::estimate(visible.result.text.len()) >= SMALLEST_MASKED || !visible.result.images.is_empty()
    };
    let latest_failure = results
        .iter()
        .rfind(|seen| seen.result.failed && matches!(seen.result.subject, Subject::Command { .. }) && is_large(seen));
    let mut later = Later::default();
    let mut due: Vec<Option<usize>> = vec![None; history.items.len()];
    // A result stays for as long as a later one that refers to it is needed.
    let mut referrers: HashMap<usize, Vec<usize>> = HashMap::new();
    for seen in results.iter().rev() {
        let is_latest_failure = latest_failure.is_some_and(|failure| failure.position == seen.position);
        let aged = (!is_latest_failure).then(|| later.aged_at(seen)).flatten();
        let own = later.superseded_at(seen).into_iter().chain(aged).min();
        let mut others = referrers.remove(&seen.position).into_iter().flatten();
        due[seen.position] = own.and_then(|own| others.try_fold(own, |step, other| Some(step.max(due[other]?))));
        seen.result.refers_to.iter().for_each(|base| referrers.entry(*base).or_default().push(seen.position));
        later.note(seen);
    }
    // A reference or a diff goes when the text that it refers to does, and no sooner.
    let due_of = |seen: &Visible| match &seen.result.subject {
        Subject::Read(read) => read.base.filter(|base| history.visible(*base).is_some()).unwrap_or(seen.position),
        _ => seen.position,
    };
    let mut unneeded = vec![None; due.len()];
    for seen in
        results.iter().filter(|seen| is_large(seen) && seen.step < history.step() && !seen.result.is_never_masked)
    {
        unneeded[seen.position] = due[due_of(seen)].filter(|step| *step <= history.step());
    }
    unneeded
}

/// A read's path, range and mode.
type Section<'a> = (&'a str, Option<(usize, usize)>, &'a str);

/// What happened after the result in hand, gathered while walking back through the log.
#[derive(Default)]
struct Later<'a> {
    /// By command line or by section of a file: the next step that gave it afresh.
    commands: HashMap<&'a str, usize>,
    sections: HashMap<Section<'a>, usize>,
    /// By file: the last step that edited or read it.
    used: HashMap<&'a str, usize>,
    last_edited: Option<&'a str>,
}

impl<'a> Later<'a> {
    fn note(&mut self, seen: &Visible<'a>) {
        match &seen.result.subject {
            Subject::Command { line, .. } => drop(self.commands.insert(line, seen.step)),
            Subject::Read(read) => {
                self.used.entry(&read.path).or_insert(seen.step);
                if read.base.is_none() {
                    self.sections.insert((&read.path, read.range, &read.mode), seen.step);
                }
            }
            Subject::Reads { reads } => {
                reads.iter().for_each(|read| _ = self.used.entry(&read.path).or_insert(seen.step))
            }
            Subject::Edit { path, .. } => {
                self.used.entry(path).or_insert(seen.step);
                self.last_edited.get_or_insert(path);
            }
            Subject::Other => {}
        }
    }

    fn superseded_at(&self, seen: &Visible) -> Option<usize> {
        match &seen.result.subject {
            Subject::Command { line, .. } => self.commands.get(line.as_str()).copied(),
            Subject::Read(read) => self.sections.get(&(read.path.as_str(), read.range, read.mode.as_str())).copied(),
            _ => None,
        }
    }

    /// `None` for the file that is being edited.
    fn aged_at(&self, seen: &Visible) -> Option<usize> {
        let reads = seen.result.subject.reads();
        if reads.iter().any(|read| self.last_edited == Some(&read.path)) {
            return None;
        }
        let last_use =
            reads.iter().filter_map(|read| self.used.get(read.path.as_str()).copied()).max().unwrap_or(seen.step);
        Some(last_use + if self.last_edited.is_some() { NEEDED_FOR } else { NEEDED_FOR_UNTIL_AN_EDIT })
    }
}

/// The one line that stands for a masked result.
pub(crate) fn stub(result: &ToolResult, recall_id: &str) -> String {
    format!("[old {} cut; recall {recall_id}]", if result.failed { "failure" } else { "result" })
}

#[cfg(test)]
mod tests {
    use pando_ledger::Prices;
    use pando_protocol::model::Reply;
    use pando_shorten::FileRead;

    use super::*;
    use crate::history::Item;

    fn step(history: &mut History, subject: Subject, tokens: usize, failed: bool) -> usize {
        history.push(Item::Reply(Reply::default()));
        history.push(Item::ToolResult(ToolResult {
            text: "word".repeat(tokens),
            subject,
            failed,
            ..ToolResult::default()
        }));
        history.items().len() - 1
    }

    fn read(path: &str, base: Option<usize>) -> Subject {
        Subject::Read(FileRead { path: path.into(), base, ..FileRead::default() })
    }

    fn edit(path: &str) -> Subject {
        Subject::Edit { path: path.into(), file_hash: None, is_known: false }
    }

    fn idle(history: &mut History, steps: usize) {
        for _ in 0..steps {
            step(history, Subject::Other, 5, false);
        }
    }

    #[test]
    fn the_latest_failure_and_the_file_being_edited_stay() {
        let history = &mut History::default();
        let older_failure = step(history, Subject::Command { line: "a".into(), check: None }, 3000, true);
        let consulted = step(history, read("other", None), 3000, false);
        step(history, read("edited", None), 3000, false);
        step(history, Subject::Command { line: "b".into(), check: None }, 500, true);
        step(history, edit("edited"), 5, false);
        idle(history, 40);
        assert_eq!(choose(history, &ModelInfo::assumed(""), false), [older_failure, consulted]);
    }

    #[test]
    fn nothing_is_masked_until_it_pays() {
        let history = &mut History::default();
        let old = step(history, read("old", None), 3000, false);
        step(history, read("large", None), 20_000, false);
        step(history, edit("large"), 5, false);
        idle(history, 20);
        let model = ModelInfo::assumed("");
        assert_eq!(choose(history, &model, false), [0; 0], "rewriting the large file costs more");
        assert_eq!(choose(history, &model, true), [old]);
        assert_eq!(
            choose(
                history,
                &ModelInfo {
                    prices: Some(Prices { input: 3.0, cache_read: 3.0, cache_write: 3.0, output: 9.0 }),
                    ..model
                },
                false
            ),
            [old],
            "no cache to break"
        );
    }

    #[test]
    fn a_diff_keeps_its_base_and_goes_with_it() {
        let history = &mut History::default();
        let base = step(history, read("a", None), 3000, false);
        step(history, edit("b"), 5, false);
        idle(history, 20);
        let diff = step(history, read("a", Some(base)), 100, false);
        idle(history, 2);
        assert_eq!(choose(history, &ModelInfo::assumed(""), true), [0; 0]);
        idle(history, 20);
        assert_eq!(choose(history, &ModelInfo::assumed(""), false), [base, diff]);
    }
}
