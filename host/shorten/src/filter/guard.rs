//! What a filter's result must keep before it may stand for the original.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use pando_base::text;
use pando_shell::ClassifiedLine;
use regex::Regex;

use crate::cap;

/// Filters may reword an error line, so it counts as kept with this share of its words.
const KEPT_SHARE: f64 = 0.6;
/// A stock message is no longer than this.
const MOST_STOCK_WORDS: usize = 6;

/// Why the original goes to the model in place of a filter's result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    FilterFailed,
    NoFilterAnswered,
    Unchanged,
    LostEcho,
    LostErrors,
    ClaimsSuccess,
    NoSaving { before: usize, after: usize },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::FilterFailed => "a filter failed",
            Self::NoFilterAnswered => "every filter declined",
            Self::Unchanged => "the result is the same as the output",
            Self::LostEcho => "the result lacks what an `echo` in the line printed",
            Self::LostErrors => {
                "the command may have failed, and the result keeps none of the lines that look like errors"
            }
            Self::ClaimsSuccess => {
                "the command may have failed, and the result reports success in words that it did not print"
            }
            Self::NoSaving { before, after } => {
                return write!(f, "the result takes {after} tokens with its recall mark, and the output {before}");
            }
        })
    }
}

/// Whether the result has a stock message, such as `all passed`, that is not in the command's own words.
/// A count of what passed is a fact, and no such message.
pub(super) fn claims_success(original: &str, result: &str) -> bool {
    static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?i-u)\b(ok|pass(ed|es|ing)?|success\w*|succeeded|clean|done|good|green|up[ -]to[ -]date|(0|no) (errors?|failures?|issues?|problems?))\b",
        )
    });
    let is_count = |word: &str| word.parse::<u64>().is_ok_and(|number| number > 0);
    let is_stock = |line: &&str| {
        words(line).count() <= MOST_STOCK_WORDS
            && SUCCESS.is_match(line)
            && !text::reports_failure(line)
            && !words(line).any(is_count)
    };
    let original = LazyCell::new(|| text::plain(original));
    let printed = LazyCell::new(|| words(&original).collect::<HashSet<_>>());
    text::plain(result).lines().filter(is_stock).any(|line| words(line).any(|word| !printed.contains(word)))
}

/// Whether the result still holds one of the lines that look like errors, if there were any.
pub(super) fn keeps_an_error(original: &str, result: &str) -> bool {
    let result = text::plain(result);
    let kept: HashSet<_> = words(&result).collect();
    let original = text::plain(original);
    let mut errors = original.lines().filter(|line| cap::is_failure(line)).peekable();
    errors.peek().is_none()
        || errors.any(|line| {
            let (found, all) =
                words(line).fold((0, 0), |(found, all), word| (found + u32::from(kept.contains(word)), all + 1));
            f64::from(found) >= KEPT_SHARE * f64::from(all)
        })
}

/// Whether the result still holds what the line's own `echo` commands printed.
pub(super) fn keeps_echoes(line: &ClassifiedLine, original: &str, result: &str) -> bool {
    let echoes: Vec<_> =
        line.commands.iter().filter(|command| command.prints()).filter_map(|command| command.echoed()).collect();
    echoes
        .iter()
        .flat_map(|echo| echo.lines())
        .map(str::trim)
        .all(|echo| result.contains(echo) || !original.contains(echo))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reworded_error_counts_and_the_word_error_alone_does_not() {
        let original = "compiling\nsrc/a.c:3:9: \x1b[31merror\x1b[0m: unknown type name 'ticket'\n";
        assert!(keeps_an_error(original, "src/a.c\n 3 error: unknown type name 'ticket'"));
        assert!(!keeps_an_error(original, "1 error"));
        assert!(keeps_an_error("9 passed; 0 failed\n", ""));
        assert!(!keeps_an_error("9 passed; 0 failed\nfatal: no disk\n", "9 passed; 0 failed"));
    }

    #[test]
    fn a_passing_test_with_error_in_its_name_is_no_error() {
        assert!(keeps_an_error("ok 1 throws an error\n  ✔ gives a TypeError\n", "2 passed"));
        assert!(!keeps_an_error("not ok 1 throws\n", "0 passed"));
    }

    #[test]
    fn a_stock_message_differs_from_a_count_and_from_the_commands_own_words() {
        assert!(claims_success("case 1 passed\n", "all passed"));
        assert!(claims_success("step 1\n", "step 1\nbuild: no errors"));
        assert!(!claims_success("--- PASS: a\n", "(1 passed)"));
        assert!(!claims_success("lint   ok\n", "lint ok"));
    }
}
