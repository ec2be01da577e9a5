//! For an edit that failed: the place in the file that is most like what was asked for.

use std::collections::HashMap;

use pando_base::text;

use pando_base::text::numbered;

const MOST_SHOWN: usize = 30;
const COMPARED_BYTES: usize = 200;
const LEAST_LIKENESS: f64 = 0.5;

pub(super) fn advice(content: &str, wanted: &str) -> String {
    let lines: Vec<_> = content.lines().collect();
    let wanted: Vec<_> = wanted.lines().map(str::trim).collect();
    let Some(start) = by_equal_lines(&lines, &wanted).or_else(|| by_likeness(&lines, &wanted)) else {
        return "Nothing like it is; view the file again.".to_owned();
    };
    let shown = lines.iter().enumerate().skip(start).take(wanted.len().min(MOST_SHOWN));
    let shown: String = shown.map(|(at, line)| numbered(at + 1, text::head(line, 400), line.len() > 400)).collect();
    format!("The nearest match is:\n{shown}")
}

/// The start at which most of the wanted lines stand in their place, but for indentation.
fn by_equal_lines(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let offsets: HashMap<_, _> =
        wanted.iter().enumerate().rev().filter(|(_, line)| line.len() > 3).map(|(at, line)| (*line, at)).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (at, line) in lines.iter().enumerate() {
        if let Some(offset) = offsets.get(line.trim()) {
            *votes.entry(at.saturating_sub(*offset)).or_default() += line.trim().len();
        }
    }
    votes.into_iter().max_by_key(|(start, votes)| (*votes, std::cmp::Reverse(*start))).map(|(start, _)| start)
}

/// The start that puts the longest wanted line on the line most like it.
fn by_likeness(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let likeness = |line: &&str| {
        strsim::sorensen_dice(text::head(line.trim(), COMPARED_BYTES), text::head(longest, COMPARED_BYTES))
    };
    let (at, best) =
        lines.iter().take(50_000).map(likeness).enumerate().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
    (best >= LEAST_LIKENESS).then_some(at.saturating_sub(offset))
}
