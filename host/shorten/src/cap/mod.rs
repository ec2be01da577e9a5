//! The size cap: both ends of a long text, and each distinct error between them.

mod excerpt;

use std::borrow::Cow;

use pando_base::text;

use self::excerpt::Excerpt;
pub(crate) use self::excerpt::is_failure;

/// The most bytes of one tool result that reach the model.
pub const CAP: usize = 30_000;

/// Bytes for each part of a capped text.
#[derive(Clone, Copy)]
struct Shares {
    head: usize,
    errors: usize,
    tail: usize,
}

const USUAL: Shares = Shares { head: 9_000, errors: 7_000, tail: 13_000 };
/// Filtered text is denser, so with the usual ends it would cost more than the capped original.
const FILTERED: Shares = Shares { head: 4_500, errors: 7_000, tail: 6_500 };
const MANY_FAILURES: Shares = Shares { head: 2_000, errors: 24_000, tail: 3_500 };

/// What the reader needs most.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Focus {
    Ends,
    /// The command may have failed, so the ends give way to errors.
    Failures,
}

#[derive(Clone, Copy)]
pub(crate) enum Mark<'a> {
    /// It gives the size of the cut, and the recall id if there is one.
    Counted(Option<&'a str>),
    /// For filtered text, whose own mark counts all that was cut.
    Uncounted,
}

pub fn cap<'a>(output: &'a str, recall_id: Option<&str>) -> Cow<'a, str> {
    cap_for(output, Mark::Counted(recall_id), Focus::Ends)
}

pub(crate) fn cap_for<'a>(output: &'a str, mark: Mark, focus: Focus) -> Cow<'a, str> {
    cap_at(CAP, output, mark, focus)
}

/// `most` is at most `CAP`.
pub(crate) fn cap_at<'a>(most: usize, output: &'a str, mark: Mark, focus: Focus) -> Cow<'a, str> {
    if output.len() <= most {
        return output.into();
    }
    let scaled = |Shares { head, errors, tail }| {
        let [head, errors, tail] = [head, errors, tail].map(|share| share * most / CAP);
        Shares { head, errors, tail }
    };
    let mut cut = Cut::new(output, scaled(if matches!(mark, Mark::Uncounted) { FILTERED } else { USUAL }), focus);
    if focus == Focus::Failures && !cut.errors.has_all_context {
        cut = Cut::new(output, scaled(MANY_FAILURES), focus);
    }
    let Cut { head, middle, errors, tail } = cut;
    let exception = match (errors.text.is_empty(), errors.has_every_error) {
        (true, _) => "",
        (false, true) => " but for the errors below",
        (false, false) => " but for the errors below; more errors did not fit",
    };
    let mark = match mark {
        Mark::Uncounted => format!("[cut here{exception}]"),
        Mark::Counted(id) => {
            let size = match middle.lines().count() {
                0..=2 => text::plural(middle.len(), "byte"),
                lines => text::plural(lines, "line"),
            };
            format!("[{size} cut{exception}{}]", id.map(|id| format!("; recall {id}")).unwrap_or_default())
        }
    };
    let start = if head.ends_with('\n') { "" } else { "\n" };
    format!("{head}{start}{mark}\n{}{tail}", errors.text).into()
}

/// Whether the cap takes anything from the failures in a text that is over it.
pub(crate) fn cuts_failures(output: &str) -> bool {
    !Cut::new(output, USUAL, Focus::Failures).errors.text.is_empty()
}

struct Cut<'a> {
    head: &'a str,
    middle: &'a str,
    errors: Excerpt,
    tail: &'a str,
}

impl<'a> Cut<'a> {
    fn new(output: &'a str, shares: Shares, focus: Focus) -> Self {
        let head = text::head(output, shares.head);
        let head = head.rfind('\n').filter(|end| *end > shares.head / 2).map_or(head, |end| &head[..=end]);
        let tail = text::tail(output, shares.tail);
        let tail = tail.find('\n').filter(|end| *end < shares.tail / 2).map_or(tail, |end| &tail[end + 1..]);
        let middle = &output[head.len()..output.len() - tail.len()];
        Self { head, middle, errors: Excerpt::new(&text::plain(middle), shares.errors, focus), tail }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_error_in_the_middle_survives_with_its_place() {
        let warnings = "warning: unused variable\n --> src/lib.rs:1:1\n".repeat(900);
        let output = format!("{warnings}error[E0308]: mismatched types\n --> src/main.rs:7:5\n{warnings}");
        let capped = cap(&output, Some("42"));
        assert!(capped.contains("recall 42]\nerror[E0308]: mismatched types\n --> src/main.rs:7:5\n[…]\n"), "{capped}");
    }

    #[test]
    fn repeats_give_way_to_every_distinct_failure() {
        let filler = "    setup()\n".repeat(150);
        let repeat = format!("{filler}E TypeError: no such keyword\nlib.py:3: TypeError\n");
        let distinct =
            |n| format!("{filler}case_{n}\n> check()\nE assert {n} == -{n}\n\ncase.py:{n}: AssertionError\n");
        let output: String = (100..160).map(|n| distinct(n) + &repeat).collect();
        let capped = cap_for(&output, Mark::Counted(None), Focus::Failures);
        for n in 100..160 {
            assert!(capped.contains(&format!("case_{n}\n> check()\nE assert {n} == -{n}\n\ncase.py:{n}:")), "{n}");
        }
        assert!(capped.len() <= CAP && !capped.contains("did not fit"));
    }

    #[test]
    fn a_rare_error_outlasts_a_storm_and_the_mark_admits_the_loss() {
        let storm: String = (0..3000).map(|n| format!("error: request {n} timed out\n")).collect();
        let output = format!("{storm}fatal: disk full\n{}", storm.replace("request", "query"));
        let capped = cap(&output, None);
        assert!(capped.contains("fatal: disk full") && capped.contains("more errors did not fit]"), "{capped}");
    }

    #[test]
    fn an_error_in_one_endless_line_survives() {
        let output = format!("{0} fatal: disk full {0}", "語".repeat(40_000));
        assert!(cap(&output, None).contains("fatal: disk full"));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn a_capped_text_fits_and_keeps_both_ends(unit in "(語|a|\n|error: x[0-9]\n| y\n){1,30}", failed: bool) {
            let output: String = (0..3 * CAP / unit.len()).map(|n| unit.replace('x', &format!("x{n}"))).collect();
            let capped = cap_for(&output, Mark::Counted(Some("1")), if failed { Focus::Failures } else { Focus::Ends });
            prop_assert!(capped.len() <= CAP);
            prop_assert!(capped.starts_with(text::head(&output, 1000)) && capped.ends_with(text::tail(&output, 1000)));
        }
    }
}
