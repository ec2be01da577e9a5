//! For a text that is in the file but for tabs, trailing spaces or curly quotes, which models often cannot tell.

use std::ops::Range;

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
        let found = plain.match_indices(&wanted).filter(|(at, _)| is_edge(*at) && is_edge(at + wanted.len()));
        found.map(|(at, _)| origins[at]..origins[at + wanted.len()]).collect::<Vec<_>>()
    };
    let is_worth_it = text.len() <= LARGEST_SEARCHED && !wanted.trim().is_empty();
    TAB_WIDTHS.into_iter().filter(|_| is_worth_it).map(with_width).find(|found| !found.is_empty()).unwrap_or_default()
}

/// `new` in the style of the place where `old` was found.
pub(super) fn restyled(text: &str, place: &Range<usize>, old: &str, new: &str) -> String {
    let found = &text[place.clone()];
    let width = TAB_WIDTHS.into_iter().find(|width| folded(found, *width).0 == folded(old, *width).0).unwrap_or(4);
    let has_tabs = |text: &str| text.lines().any(|line| line.starts_with('\t'));
    let is_curled =
        |straight: char, curly: &[char]| found.contains(curly) && !found.contains(straight) && old.contains(straight);
    let (apostrophes, quotes) = (is_curled('\'', &['‘', '’']), is_curled('"', &['“', '”']));
    let kept: Vec<_> = old.split_inclusive('\n').zip(found.split_inclusive('\n')).collect();
    let restyle = |line: &str| {
        if let Some((_, own)) = kept.iter().find(|(given, _)| *given == line) {
            return (*own).to_owned();
        }
        let words = line.trim_start_matches([' ', '\t']);
        let depth = folded(&line[..line.len() - words.len()], width).0.len();
        let mut styled = match (has_tabs(found), has_tabs(old)) {
            (true, false) => "\t".repeat(depth / width) + &" ".repeat(depth % width),
            (false, true) => " ".repeat(depth),
            _ => line[..line.len() - words.len()].to_owned(),
        };
        for c in words.chars() {
            let opens = styled.chars().next_back().is_none_or(|before| before.is_whitespace() || "([".contains(before));
            styled.push(match c {
                '\'' if apostrophes => {
                    if opens {
                        '‘'
                    } else {
                        '’'
                    }
                }
                '"' if quotes => {
                    if opens {
                        '“'
                    } else {
                        '”'
                    }
                }
                '‘' | '’' if old.contains(c) && !found.contains(['‘', '’']) => '\'',
                '“' | '”' if old.contains(c) && !found.contains(['“', '”']) => '"',
                _ => c,
            });
        }
        styled
    };
    new.split_inclusive('\n').map(restyle).collect()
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
        ] {
            assert_eq!(edited(text, old, new).as_deref(), Some(expected));
        }
        assert_eq!(edited("a\n\tb\n", "a\nb", "c"), None, "another depth is another text");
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
