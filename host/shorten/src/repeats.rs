//! A long stretch of lines that the outgoing request already holds becomes a reference, whichever tool gave either.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pando_base::{text, tokens};
use pando_ledger::{Saving, SavingSource};

use crate::{Held, RecallStore, Shortened};

/// Less is easier to read again than to look up.
const FEWEST_LINES: usize = 4;
pub(crate) const FEWEST_BYTES: usize = 240;
/// A shorter line, such as `}`, is no place to start looking from.
const SHORTEST_ANCHOR: usize = 8;
const MOST_PLACES_TRIED: usize = 16;
const REFERENCE: &str = " lines cut, as in ";

#[derive(Clone, Copy)]
struct Line<'a> {
    whole: &'a str,
    /// As `cat -n`, `grep -n` or a view puts it before the text.
    number: Option<&'a str>,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn of(whole: &'a str) -> Self {
        let (line, start) = (whole.strip_suffix('\n').unwrap_or(whole), whole.trim_start_matches(' '));
        let digits = start.bytes().take_while(u8::is_ascii_digit).count();
        // Numbers that are data must not pass for a label: `cat -n` pads to six, and nothing else is indented.
        let margin = whole.len() - start.len();
        let is_label = if start[digits..].starts_with('\t') { margin + digits >= 6 } else { margin == 0 };
        match start[digits..].strip_prefix(['\t', '|', ':', '-']).filter(|_| digits > 0 && is_label) {
            Some(text) => Self { whole, number: Some(&start[..digits]), text: text.strip_suffix('\n').unwrap_or(text) },
            None => Self { whole, number: None, text: line },
        }
    }

    /// A number is news unless the old line had it too. Pando's own marks are always sent.
    fn is_told_by(&self, old: &Self) -> bool {
        let is_mark =
            self.text.ends_with(']') && (self.text.starts_with("[exit code") || self.text.contains("recall "));
        self.text == old.text && (self.number.is_none() || self.number == old.number) && !is_mark
    }
}

/// Shortens a result in place. A stretch keeps its first and last lines, by which the model can find it.
pub(crate) fn replace(result: &mut Shortened, held: &[Held], recall: &RecallStore) {
    let lines: Vec<_> = result.text.split_inclusive('\n').map(Line::of).collect();
    let stretches = stretches(&lines, held);
    if stretches.is_empty() {
        return;
    }
    let (id, mut short, mut from) = (recall.id_for(result.text.as_bytes()), String::new(), 0);
    for (cut, source) in &stretches {
        short.extend(lines[from..cut.start].iter().map(|line| line.whole));
        short += &format!("[{}{REFERENCE}{} above; recall {id}]\n", cut.len(), held[*source].source);
        from = cut.end;
    }
    short.extend(lines[from..].iter().map(|line| line.whole));
    let saving = Saving::new(SavingSource::Dedup, tokens::count(&result.text), tokens::count(&short)).mode("repeat");
    if saving.saved() > 0 && recall.keep_as(&id, result.text.as_bytes()) {
        result.refers_to = stretches.iter().map(|(_, source)| held[*source].position).collect();
        result.savings.push(saving.detail(result.subject.reads().first().map_or("", |read| &read.path)));
        result.recall_id.get_or_insert(id);
        result.spelt_out = Some(std::mem::replace(&mut result.text, short));
        result.is_whole = false;
    }
}

/// The lines to cut, each with the held text that has them.
fn stretches(lines: &[Line], held: &[Held]) -> Vec<(Range<usize>, usize)> {
    let anchors = lines.iter().filter(|line| line.text.trim().len() >= SHORTEST_ANCHOR);
    let mut places: HashMap<&str, Vec<(usize, usize)>> = anchors.map(|line| (line.text, Vec::new())).collect();
    let old: Vec<Vec<_>> = held.iter().map(|held| held.text.split_inclusive('\n').map(Line::of).collect()).collect();
    for (source, lines) in old.iter().enumerate().rev() {
        for (at, line) in lines.iter().enumerate() {
            if let Some(places) = places.get_mut(line.text).filter(|places| places.len() < MOST_PLACES_TRIED) {
                places.push((source, at));
            }
        }
    }
    let (mut found, mut free, mut at) = (Vec::new(), 0, 0);
    while at < lines.len() {
        let extent = |(source, there): &(usize, usize)| {
            let is_same = |(new, old): &(&Line, &Line)| new.is_told_by(old);
            let ahead = lines[at..].iter().zip(&old[*source][*there..]).take_while(is_same).count();
            let behind =
                lines[free..at].iter().rev().zip(old[*source][..*there].iter().rev()).take_while(is_same).count();
            (at - behind..at + ahead, *source)
        };
        let longest =
            places.get(lines[at].text).into_iter().flatten().rev().map(extent).max_by_key(|(same, _)| same.len());
        at = longest.as_ref().map_or(0, |(same, _)| same.end).max(at + 1);
        let Some((same, source)) = longest else { continue };
        let has_words = |at: &usize| lines[*at].text.contains(char::is_alphanumeric);
        let (Some(first), Some(last)) = (same.clone().find(has_words), same.clone().rfind(has_words)) else { continue };
        let cut = (first + 1).min(last)..last;
        // Boilerplate that merely repeats itself is no sign that this is the same text.
        let distinct: HashSet<_> = lines[cut.clone()].iter().map(|line| line.whole).collect();
        if distinct.len() >= FEWEST_LINES && distinct.iter().map(|line| line.len()).sum::<usize>() >= FEWEST_BYTES {
            free = last;
            found.push((cut, source));
        }
    }
    found
}

/// The parts of a result that are not references.
pub fn between_references(result: &str) -> Vec<String> {
    let lines: Vec<_> = result.split_inclusive('\n').collect();
    lines.split(|line| line.starts_with('[') && line.contains(REFERENCE)).map(<[&str]>::concat).collect()
}

/// How a reference names a command.
pub fn source_of_command(line: &str) -> String {
    format!("`{}`", text::brief(&line.replace(['[', ']'], ""), 50))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(range: Range<usize>, label: impl Fn(usize) -> String) -> String {
        range.map(|n| format!("{}    let value_{n} = compute(first, second, third);\n", label(n))).collect()
    }

    fn cuts(new: &str, old: &str) -> Vec<(usize, usize)> {
        let held = [Held { position: 0, source: String::new(), text: old.to_owned() }];
        let lines: Vec<_> = new.split_inclusive('\n').map(Line::of).collect();
        stretches(&lines, &held).into_iter().map(|(cut, _)| (cut.start, cut.end)).collect()
    }

    #[test]
    fn numbers_are_news_unless_they_were_there() {
        let (plain, numbered) = (rows(0..20, |_| String::new()), rows(0..20, |n| format!("{n:6}\t")));
        assert_eq!(cuts(&plain, &numbered), [(1, 19)]);
        assert_eq!(cuts(&rows(5..30, |n| format!("{n}|")), &numbered), [(1, 14)]);
        assert_eq!(cuts(&numbered, &plain), []);
        assert_eq!(cuts(&rows(0..20, |n| format!("{}:", n + 1)), &numbered), []);
    }

    #[test]
    fn a_changed_line_is_sent_between_its_neighbours() {
        let old = rows(0..30, |_| String::new());
        assert_eq!(cuts(&old.replace("value_15 =", "value_15 +="), &old), [(1, 14), (17, 29)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(18), ..ProptestConfig::default() })]

        #[test]
        fn what_is_cut_stands_in_the_held_text_between_the_lines_that_are_kept(pieces in prop::collection::vec((0..40usize, 0..14usize), 0..8)) {
            let old = rows(0..25, |_| String::new()) + &rows(10..35, |_| String::new());
            let new: String = pieces.iter().map(|(start, length)| rows(*start..start + length, |_| String::new())).collect();
            let (lines, cuts): (Vec<_>, _) = (new.split_inclusive('\n').collect(), cuts(&new, &old));
            prop_assert!(cuts.iter().all(|(start, end)| old.contains(&lines[start - 1..=*end].concat())));
            prop_assert!(cuts.windows(2).all(|pair| pair[0].1 < pair[1].0));
        }
    }
}
