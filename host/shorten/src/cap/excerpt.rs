//! Picks the distinct errors from the part of a text that the size cap cuts.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::LazyLock;

use pando_base::text;
use regex::Regex;

use super::Focus;

const LONGEST_ERROR_LINE: usize = 400;
const GAP: &str = "[…]\n";
/// Lines around an error that hold its place and values, the most useful first.
const NEAR: [isize; 5] = [1, 2, -1, 3, -2];
/// Those that often hold the name of its test, or the rest of a comparison.
const FAR: [isize; 15] = [-3, 4, -4, 5, -5, 6, -6, 7, -7, 8, -8, 9, -9, 10, -10];
const REACH: usize = 10;
const MOST_AT_ONE_END: usize = 2_500;
const MOST_REMEMBERED: usize = 100_000;

/// Whether a line reports a failure, and is not a passing test with such a word in its name.
pub(crate) fn is_failure(line: &str) -> bool {
    static PASSED: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r"^[ \t]*(ok [0-9]|[✓✔√] |(--- )?PASS[: ])|(\.\.\. ?(ok|OK)| PASSED( +\[[ 0-9]+%\])?)$")
    });
    text::reports_failure(line) && !PASSED.is_match(line)
}

/// The distinct errors of a text, with as many of the lines around them as fit.
pub(super) struct Excerpt {
    pub text: String,
    pub has_every_error: bool,
    pub has_all_context: bool,
}

impl Excerpt {
    pub(super) fn new(plain: &str, room: usize, focus: Focus) -> Self {
        let (unlike, alike) = distinct_errors(plain);
        let errors: BTreeSet<_> = unlike.iter().chain(&alike).copied().collect();
        let is_near = |(at, _): &(usize, &str)| errors.range(at.saturating_sub(REACH)..=at + REACH).next().is_some();
        let lines = plain.lines().enumerate().filter(is_near).collect();
        let mut chosen = Chosen { lines, kept: BTreeMap::new(), room, focus };
        let has_unlike = chosen.add(&unlike, &[0]);
        let has_near = chosen.add(&unlike, &NEAR);
        let has_every_error = chosen.add(&alike, &[0]) && has_unlike;
        let has_near = chosen.add(&alike, &NEAR) && has_near;
        let has_far = focus == Focus::Ends || chosen.add(&[unlike, alike].concat(), &FAR);
        let mut text = String::new();
        for (at, line) in &chosen.kept {
            text.extend([line.as_str(), "\n", if chosen.kept.contains_key(&(at + 1)) { "" } else { GAP }]);
        }
        Self { text, has_every_error, has_all_context: has_every_error && has_near && has_far }
    }
}

/// The places of the errors that are the first of their wording, and of those that differ from an earlier one only in
/// numbers or in the lines around them.
fn distinct_errors(plain: &str) -> (Vec<usize>, Vec<usize>) {
    let (mut wordings, mut passages) = (Seen::default(), Seen::default());
    let (mut unlike, mut alike) = (Places::default(), Places::default());
    // Two lines above the one at `at`, and three below.
    let mut passage = [""; 6];
    let mut ahead = plain.lines();
    passage[3..].fill_with(|| ahead.next().unwrap_or_default());
    for (at, line) in plain.lines().enumerate() {
        passage.rotate_left(1);
        passage[5] = ahead.next().unwrap_or_default();
        if is_failure(line) && passages.is_new(passage) {
            let is_unlike = wordings.is_new(line.replace(|c: char| c.is_ascii_digit(), ""));
            if is_unlike { &mut unlike } else { &mut alike }.push(at);
        }
    }
    (unlike.alternating(), alike.alternating())
}

/// A set of hashes that starts again when it is full, so that a flood of errors takes little memory.
#[derive(Default)]
struct Seen(HashSet<u64>);

impl Seen {
    fn is_new(&mut self, value: impl Hash) -> bool {
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        self.0.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
    }
}

/// The first and the last of a list of lines' places, more than can ever fit.
#[derive(Default)]
struct Places {
    first: Vec<usize>,
    last: VecDeque<usize>,
}

impl Places {
    fn push(&mut self, at: usize) {
        if self.first.len() < MOST_AT_ONE_END {
            return self.first.push(at);
        }
        if self.last.len() == MOST_AT_ONE_END {
            self.last.pop_front();
        }
        self.last.push_back(at);
    }

    /// From both ends in turn, so that each gets its share of room.
    fn alternating(self) -> Vec<usize> {
        let all: Vec<_> = self.first.into_iter().chain(self.last).collect();
        all.iter().zip(all.iter().rev()).flat_map(|(early, late)| [*early, *late]).take(all.len()).collect()
    }
}

struct Chosen<'a> {
    /// Those near an error, by their place.
    lines: BTreeMap<usize, &'a str>,
    kept: BTreeMap<usize, String>,
    room: usize,
    focus: Focus,
}

impl Chosen<'_> {
    /// Adds the line at each distance from each error. False if there is no room for all of them.
    fn add(&mut self, errors: &[usize], distances: &[isize]) -> bool {
        let mut places = distances.iter().flat_map(|distance| errors.iter().map(move |error| (*error, *distance)));
        places.all(|(error, distance)| error.checked_add_signed(distance).is_none_or(|at| self.add_line(at, distance)))
    }

    fn add_line(&mut self, at: usize, distance: isize) -> bool {
        let Some(line) = self.lines.get(&at).filter(|_| !self.kept.contains_key(&at)) else { return true };
        let has = |place: Option<usize>| place.is_some_and(|place| self.kept.contains_key(&place));
        let (above, below) = (has(at.checked_sub(1)), has(Some(at + 1)));
        let is_wanted = match self.focus {
            _ if distance == 0 => true,
            Focus::Failures => above || below,
            Focus::Ends => distance > 0 && above && line.starts_with([' ', '\t']),
        };
        if !is_wanted {
            return true;
        }
        let start = text::error_position(line).unwrap_or(0).saturating_sub(LONGEST_ERROR_LINE / 2);
        let start = if line.len() > LONGEST_ERROR_LINE { line.floor_char_boundary(start) } else { 0 };
        let shown = text::head(&line[start..], LONGEST_ERROR_LINE);
        let shown = format!("{shown}{}", if start + shown.len() < line.len() { "…" } else { "" });
        // A line on its own needs a mark after it, and one that joins two passages saves a mark.
        let freed = GAP.len() * (usize::from(above) + usize::from(below));
        let Some(room) = (self.room + freed).checked_sub(shown.len() + 1 + GAP.len()) else { return false };
        self.room = room;
        self.kept.insert(at, shown);
        true
    }
}
