//! For a text that is in the file but for tabs, trailing spaces or curly quotes, which models often cannot tell.

use std::ops::Range;
use std::sync::LazyLock;

use pando_base::text::pattern;
use regex::{Captures, Regex};

const TAB_WIDTHS: [usize; 3] = [4, 2, 8];
const LARGEST_SEARCHED: usize = 4 << 20;

/// A text without those differences, and for each of its bytes where that came from.
fn folded(text: &str, tab_width: usize) -> (String, Vec<usize>) {
    let (mut plain, mut origins, mut start) = (String::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let kept = if line.ends_with('\n') { line.trim_end_matches([' ', '\t', '\r', '\n']) } else { line };
        for (at, c) in kept.char_indices() {
            match c {
                '\t' => plain += &" ".repeat(tab_width),
                '‘' | '’' => plain.push('\''),
                '“' | '”' => plain.push('"'),
                '\u{a0}' => plain.push(' '),
                _ => plain.push(c),
            }
            origins.resize(plain.len(), start + at);
        }
        if line.ends_with('\n') {
            plain.push('\n');
            origins.push(start + kept.len());
        }
        start += line.len();
    }
    origins.push(text.len());
    (plain, origins)
}

pub(super) fn occurrences(text: &str, wanted: &str) -> Vec<Range<usize>> {
    let with_width = |width| {
        let ((plain, origins), (wanted, _)) = (folded(text, width), folded(wanted, width));
        // A match must not start or end inside a tab.
        let is_edge = |at: usize| at == 0 || origins[at - 1] != origins[at];
        // Nor inside a line's indentation: another depth is another text.
        let is_deeper = |at: usize| {
            let before = plain[..at].trim_end_matches(' ');
            wanted.starts_with(' ') && before.len() < at && (before.is_empty() || before.ends_with('\n'))
        };
        let found = plain.match_indices(&wanted);
        let found = found.filter(|(at, _)| is_edge(*at) && is_edge(at + wanted.len()) && !is_deeper(*at));
        found.map(|(at, _)| origins[at]..origins[at + wanted.len()]).collect::<Vec<_>>()
    };
    let is_worth_it = text.len() <= LARGEST_SEARCHED && !wanted.trim().is_empty();
    TAB_WIDTHS.into_iter().filter(|_| is_worth_it).map(with_width).find(|found| !found.is_empty()).unwrap_or_default()
}

/// `new` in the style of the place where `old` was found. A quote that the edit adds stays as typed: it may be code.
pub(super) fn restyled(text: &str, place: &Range<usize>, old: &str, new: &str) -> String {
    static QUOTE: LazyLock<Regex> = LazyLock::new(|| pattern("['‘’\"“”]"));
    static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"[ \t]{2,}|\t"));
    static APOSTROPHE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\pL{3}|(?i-u:\b(?:i|it|he|we)))'((?:s|t|d|m|re|ve|ll)(?-u:\b))"));
    let found = &text[place.clone()];
    let width = TAB_WIDTHS.into_iter().find(|width| folded(found, *width).0 == folded(old, *width).0).unwrap_or(4);
    let uses_tabs = |text: &str| {
        let is_indented = text.lines().any(|line| line.starts_with([' ', '\t']));
        is_indented.then(|| text.lines().any(|line| line.starts_with('\t')))
    };
    let tabs = (uses_tabs(found).or_else(|| uses_tabs(text)), uses_tabs(old).or_else(|| uses_tabs(new)));
    let curls_apostrophes = APOSTROPHE.is_match(old) && !APOSTROPHE.is_match(found);
    let is_straight = |curly: [char; 2]| old.contains(curly) && !found.contains(curly);
    let pairs: Vec<_> = old.split_inclusive('\n').zip(found.split_inclusive('\n')).collect();
    let changed = pairs.iter().filter(|(given, _)| !new.lines().any(|line| line.trim() == given.trim()));
    let mut models = [(&QUOTE, changed.clone().collect::<Vec<_>>()), (&GAP, changed.collect())];
    let restyle = |line: &str| {
        if let Some((_, own)) = pairs.iter().find(|(given, _)| *given == line) {
            return (*own).to_owned();
        }
        let (margin, rest) = line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len());
        let same = pairs.iter().find(|(given, _)| given.trim() == rest.trim() && !rest.trim().is_empty());
        let mut words = same.map_or(rest.to_owned(), |(given, own)| rest.replacen(given.trim(), own.trim(), 1));
        // Each changed line of the file is the model for one new line.
        for (marks, unused) in models.iter_mut().filter(|_| same.is_none()) {
            let carry = |(at, (given, own)): (usize, &&(&str, &str))| Some((at, carried(marks, given, own, &words)?));
            if let Some((at, styled)) = unused.iter().enumerate().find_map(carry) {
                unused.remove(at);
                words = styled;
            }
        }
        if curls_apostrophes {
            words = APOSTROPHE.replace_all(&words, "$1’$2").into_owned();
        }
        for (curly, straight) in [(['‘', '’'], "'"), (['“', '”'], "\"")] {
            words = if is_straight(curly) { words.replace(curly, straight) } else { words };
        }
        let depth = folded(margin, width).0.len();
        let margin = match tabs {
            (Some(true), Some(false)) => "\t".repeat(depth / width) + &" ".repeat(depth % width),
            (Some(false), Some(true)) => " ".repeat(depth),
            _ => margin.to_owned(),
        };
        margin + &words
    };
    new.split_inclusive('\n').map(restyle).collect()
}

/// `words` with the marks of the file's `own` line, if it has just those that the model gave for that line.
fn carried(marks: &Regex, given: &str, own: &str, words: &str) -> Option<String> {
    let all = |line: &str| marks.find_iter(line.trim()).map(|mark| mark.as_str().to_owned()).collect::<Vec<_>>();
    let (given, own) = (all(given), all(own));
    let is_alike = !given.is_empty() && given.len() == own.len() && given == all(words);
    let mut own = own.into_iter();
    let next = |mark: &Captures| own.next().unwrap_or_else(|| mark[0].to_owned());
    is_alike.then(|| marks.replace_all(words, next).into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edited(text: &str, old: &str, new: &str) -> Option<String> {
        let [place] = &occurrences(text, old)[..] else { return None };
        Some([&text[..place.start], &restyled(text, place, old, new), &text[place.end..]].concat())
    }

    #[test]
    fn the_file_keeps_its_style() {
        for (text, old, new, expected) in [
            (
                "{\n\tif a {\n\t\tb\n",
                "  if a {\n    b\n",
                "  if a {\n    c\n      d\n",
                "{\n\tif a {\n\t\tc\n\t\t\td\n",
            ),
            ("def f():\n    a\n", "f():\n\ta", "f():\n\tb", "def f():\n    b\n"),
            ("one  \r\ntwo\r\n", "one\ntwo", "one\n2", "one  \r\n2\r\n"),
            ("We don’t say “no”.", "don't say \"no\"", "won't say \"yes\"", "We won’t say “yes”."),
            ("print('a')", "print(‘a’)", "print(‘b’)", "print('b')"),
            ("# say “hi”\n", "# say \"hi\"", "# say \"yo\"\nx = \"a\"", "# say “yo”\nx = \"a\"\n"),
            ("say(\"it’s\")", "say(\"it's\")", "say(\"it's\", r'x')", "say(\"it’s\", r'x')"),
            ("# don’t", "# don't", "# won't\nx = b't'", "# won’t\nx = b't'"),
            ("a\t1\nb\t2\n", "b    2", "b    3", "a\t1\nb\t3\n"),
            ("a: \nb:\n\tc\n", "a:\n", "a:\n    d\n", "a: \n\td\nb:\n\tc\n"),
        ] {
            assert_eq!(edited(text, old, new).as_deref(), Some(expected));
        }
        assert_eq!(edited("a\n\tb\n", "a\nb", "c"), None, "another depth is another text");
        assert_eq!(edited("\t\t\tb\n", "    b", "    c\n    d"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(18), ..ProptestConfig::default() })]

        #[test]
        fn a_match_differs_in_nothing_else(text in "[aé’' \t\n]{0,14}", wanted in "[aé’' \t\n]{1,4}") {
            let bare = |text: &str| text.replace('’', "'").split_whitespace().collect::<String>();
            for place in occurrences(&text, &wanted) {
                prop_assert_eq!(bare(&text[place]), bare(&wanted));
            }
        }
    }
}
