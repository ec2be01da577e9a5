//! Makes an edit's replacements in a file's text: all of them, or none.

use std::ops::Range;

use pando_base::text;
use pando_workspace::Gate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::target::Target;
use super::{loose, nearest};

const MOST_LINES_NAMED: usize = 10;

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(super) struct Replacement {
    #[schemars(extend("aka" = ["old_string", "old_str", "old_text", "search", "find"]))]
    pub old: Option<String>,
    pub through: Option<String>,
    pub after: Option<String>,
    #[schemars(extend("aka" = ["new_string", "new_str", "new_text", "replace", "replacement"]))]
    pub new: String,
    #[schemars(extend("aka" = ["replace_all"]))]
    pub all: Option<bool>,
}

impl Replacement {
    pub(super) fn repeats(&self, other: &Self) -> bool {
        (&self.old, &self.through, &self.after, &self.new) == (&other.old, &other.through, &other.after, &other.new)
    }
}

pub(super) struct Replacer<'a> {
    pub file: &'a Target,
    pub gate: &'a Gate,
    pub path: &'a str,
    /// What the call named the text to replace.
    pub name: &'a str,
}

pub(super) struct Refusal {
    pub problems: String,
    pub sound: Vec<Replacement>,
}

struct Splice {
    range: Range<usize>,
    new: String,
    is_loose: bool,
    is_span: bool,
}

impl Replacer<'_> {
    /// The new text, and what to tell the model. Edits are meant for the file as it is, or else one after another.
    pub(super) fn apply(&self, edits: &[Replacement]) -> Result<(String, String), Refusal> {
        let original = &self.file.text;
        let together = edits.iter().map(|edit| self.splices(original, edit)).collect::<Result<Vec<_>, _>>();
        let mut splices: Vec<_> = together.iter().flatten().flatten().collect();
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let mut report = Report::default();
        let are_apart = splices.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start);
        if together.is_ok() && are_apart && !replaces_all_in_an_earlier(edits) {
            let edited = spliced(original, &splices, &mut report);
            return Ok((edited, report.words()));
        }
        let (mut edited, mut problems, mut sound) = (original.clone(), Vec::new(), Vec::new());
        for (at, edit) in edits.iter().enumerate() {
            match self.splices(&edited, edit) {
                Ok(splices) => {
                    edited = spliced(&edited, &splices.iter().collect::<Vec<_>>(), &mut report);
                    sound.push(edit.clone());
                }
                Err(problem) if edits.len() == 1 => problems.push(problem),
                Err(problem) => problems.push(format!("edit {}: {}", at + 1, problem.trim_end())),
            }
        }
        if problems.is_empty() {
            Ok((edited, report.words()))
        } else {
            Err(Refusal { problems: problems.join("\n"), sound })
        }
    }

    fn splices(&self, text: &str, edit: &Replacement) -> Result<Vec<Splice>, String> {
        let given = |text: &'_ Option<String>| text.clone().filter(|text| !text.is_empty());
        let (name, wanted, through) = match (given(&edit.old), given(&edit.after), given(&edit.through)) {
            (Some(old), None, None) if old == edit.new => {
                return Err(format!("{} and its replacement are the same", self.name));
            }
            (Some(_), None, Some(_)) if edit.all == Some(true) => {
                return Err("through goes without all; give an edit for each place".to_owned());
            }
            (Some(old), None, through) => (self.name, old, through),
            (None, Some(after), None) => ("after", after, None),
            (None, None, _) => {
                return Err(format!(
                    "{} is empty, but the file is not; give the text to replace, or use write",
                    self.name
                ));
            }
            _ => return Err("after goes without old and through".to_owned()),
        };
        let (mut places, is_loose) = find(text, &wanted);
        if places.is_empty() {
            return Err(format!(
                "{name} is not in {}. {}",
                self.path,
                nearest::advice(&self.gate.redact(text), &wanted)
            ));
        } else if places.len() > 1 && (edit.all != Some(true) || is_loose) {
            let lines = places.iter().take(MOST_LINES_NAMED).map(|place| text::line_at(text, place.start).to_string());
            let (lines, all) =
                (lines.collect::<Vec<_>>().join(", "), if self.name == "old" { "all" } else { "replace_all" });
            return Err(match is_loose {
                true => format!(
                    "{name} is not in {} as you wrote it; but for spaces or quotes it is at lines {lines}",
                    self.path
                ),
                false => {
                    format!("{name} occurs {} times, at lines {lines}; add context to it, or set {all}", places.len())
                }
            });
        }
        places.dedup_by(|later, earlier| later.start < earlier.end);
        let splice = |mut range: Range<usize>| {
            let mut new = if is_loose { loose::restyled(text, &range, &wanted, &edit.new) } else { edit.new.clone() };
            if let Some(through) = &through {
                let line = text::line_at(text, range.start);
                range.end = end_of(through, text, &range)
                    .map_err(|problem| format!("through {problem} in {} after line {line}", self.path))?;
            } else if name == "after" {
                // Whole lines after a line go below it.
                let line_end = ["\n", "\r\n"].into_iter().find(|end| text[range.end..].starts_with(end));
                let is_lines = new.ends_with('\n') && !new.starts_with(['\r', '\n']) && !wanted.ends_with('\n');
                range.end += line_end.filter(|_| is_lines).map_or(0, str::len);
                range.start = range.end;
            }
            self.file.check_edges(text, &range).map_err(|error| error.to_string())?;
            if !differ_only_in_line_ends(&wanted, &edit.new) {
                new = with_line_ends_of(&text[range.start..], text, &new);
            }
            Ok(Splice { range, new, is_loose, is_span: through.is_some() })
        };
        places.into_iter().map(splice).collect()
    }
}

/// The nearest end that `through` can mean, since one further on would delete what lies between.
fn end_of(through: &str, text: &str, start: &Range<usize>) -> Result<usize, &'static str> {
    let (opening, rest) = (text[start.clone()].replace("\r\n", "\n"), &text[start.end..]);
    let last = through.trim_end_matches(['\r', '\n']);
    let ends_so = !last.is_empty() && opening.trim_end_matches('\n').ends_with(last);
    let found = occurrences(rest, through).into_iter().chain(loose::occurrences(rest, through));
    match found.map(|found| start.end + found.end).min() {
        Some(_) if ends_so && opening.trim() != last.trim() => {
            Err("must differ from the end of old, or be left out: that text is also")
        }
        Some(end) => Ok(end),
        None if ends_so => Ok(start.end),
        None => Err("is not"),
    }
}

/// A rename of all is meant for what the edits before it wrote too, unless they use the new name already.
fn replaces_all_in_an_earlier(edits: &[Replacement]) -> bool {
    edits.iter().enumerate().any(|(at, edit)| {
        let old = edit.old.as_ref().filter(|_| edit.all == Some(true));
        let is_written =
            |text: &str| edits[..at].iter().any(|other| other.all != Some(true) && other.new.contains(text));
        old.is_some_and(|old| is_written(old) && !(edit.new.contains(old) && is_written(&edit.new)))
    })
}

/// With whether it was found only by looking past spaces and quotes.
fn find(text: &str, wanted: &str) -> (Vec<Range<usize>>, bool) {
    let exact = occurrences(text, wanted);
    if exact.is_empty() { (loose::occurrences(text, wanted), true) } else { (exact, false) }
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    is_loose: bool,
}

impl Report {
    fn words(&self) -> String {
        let more = if self.lines.len() > MOST_LINES_NAMED { ", …" } else { "" };
        let loose = if self.is_loose {
            ". The file's tabs, trailing spaces or quotes differed from yours, and its style was kept"
        } else {
            ""
        };
        format!("Edited at line {}{more}{loose}", self.lines[..self.lines.len().min(MOST_LINES_NAMED)].join(", "))
    }
}

/// `splices` are in order and apart.
fn spliced(text: &str, splices: &[&Splice], report: &mut Report) -> String {
    let (mut edited, mut from) = (String::new(), 0);
    for Splice { range, new, is_loose, is_span } in splices {
        edited.extend([&text[from..range.start], new]);
        from = range.end;
        report.is_loose |= is_loose;
        if report.lines.len() <= MOST_LINES_NAMED {
            // A span is spelt out, as `through` may have reached further than was meant.
            let (first, length) = (text::line_at(text, range.start), text[range.clone()].lines().count());
            let is_range = length > 10 || *is_span && length > 1;
            report.lines.push(if is_range { format!("{first}-{}", first + length - 1) } else { first.to_string() });
        }
    }
    edited + &text[from..]
}

/// Where `wanted` is in `text`, overlaps included, whichever line ends either has.
fn occurrences(text: &str, wanted: &str) -> Vec<Range<usize>> {
    let (plain, wanted) = (text.replace("\r\n", "\n"), wanted.replace("\r\n", "\n"));
    // For each CR that is gone, the place in `plain` of the LF after it.
    let dropped: Vec<_> = text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |at: usize| at + dropped.partition_point(|line_end| *line_end < at);
    let finder = memchr::memmem::Finder::new(&wanted);
    let starts = std::iter::successors(finder.find(plain.as_bytes()), |last| {
        finder.find(&plain.as_bytes()[last + 1..]).map(|at| last + 1 + at)
    });
    starts.map(|start| in_text(start)..in_text(start + wanted.len())).collect()
}

/// A file keeps its line ends, unless a change is about nothing else.
fn differ_only_in_line_ends(old: &str, new: &str) -> bool {
    old != new && old.replace("\r\n", "\n") == new.replace("\r\n", "\n")
}

/// `new` with the first line end of `near`, or failing that of `whole`.
pub(super) fn with_line_ends_of(near: &str, whole: &str, new: &str) -> String {
    let is_crlf = |text: &str| text.find('\n').map(|at| text[..at].ends_with('\r'));
    match is_crlf(near).or_else(|| is_crlf(whole)) {
        Some(true) => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        _ => new.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert_eq!(occurrences("aaa", "aa"), [0..2, 1..3]);
    }

    proptest! {
        #[test]
        fn lf_text_is_found_under_any_line_ends(before in "(a|é|\n|\r\n){0,8}", inner in "X(b|\n|\r\n){0,6}Y(\r\n)?", after in "(c|\n|\r\n){0,8}") {
            let text = format!("{before}{inner}{after}");
            prop_assert_eq!(occurrences(&text, &inner.replace("\r\n", "\n")), std::iter::once(before.len()..before.len() + inner.len()).collect::<Vec<_>>());
        }
    }
}
