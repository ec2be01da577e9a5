//! The size cap: both ends of a long text, and the errors between them.

use std::borrow::Cow;
use std::collections::VecDeque;

use pando_base::text;

/// The most bytes of one tool result that reach the model.
pub const CAP: usize = 30_000;

const HEAD: usize = 9_000;
const TAIL: usize = 13_000;
const ERRORS: usize = 7_000;
const LONGEST_ERROR_LINE: usize = 400;
/// The lines after an error line often hold its place and values.
const LINES_AFTER_ERROR: usize = 3;

pub fn cap<'a>(output: &'a str, recall_id: Option<&str>) -> Cow<'a, str> {
    cap_to_share(output, recall_id, 1)
}

/// What is over the cap is cut to one part in `parts` of it.
pub(crate) fn cap_to_share<'a>(output: &'a str, recall_id: Option<&str>, parts: usize) -> Cow<'a, str> {
    if output.len() <= CAP {
        return output.into();
    }
    let (head_bytes, tail_bytes) = (HEAD / parts, TAIL / parts);
    let head = text::head(output, head_bytes);
    let head = head.rfind('\n').filter(|end| *end > head_bytes / 2).map_or(head, |end| &head[..=end]);
    let tail = text::tail(output, tail_bytes);
    let tail = tail.find('\n').filter(|end| *end < tail_bytes / 2).map_or(tail, |end| &tail[end + 1..]);
    let middle = &output[head.len()..output.len() - tail.len()];
    let errors = errors_in(middle);
    let size = match middle.lines().count() {
        0..=2 => text::plural(middle.len(), "byte"),
        lines => text::plural(lines, "line"),
    };
    let exception = if errors.is_empty() { "" } else { " but for the errors below" };
    let way_back = recall_id.map(|id| format!("; recall {id}")).unwrap_or_default();
    let (start, resume) = (if head.ends_with('\n') { "" } else { "\n" }, if errors.is_empty() { "" } else { "[…]\n" });
    format!("{head}{start}[{size} cut{exception}{way_back}]\n{errors}{resume}{tail}").into()
}

/// The first and the last errors, as many as fit.
fn errors_in(middle: &str) -> String {
    let plain = text::plain(middle);
    let mut previous = String::new();
    let is_no_repeat = |error: &String| *error != std::mem::replace(&mut previous, error.clone());
    let mut errors = errors_with_context(&plain).filter(is_no_repeat).peekable();
    let mut first = String::new();
    while let Some(error) = errors.next_if(|error| first.len() + error.len() <= ERRORS / 2) {
        first.push_str(&error);
    }
    let (mut last, mut last_bytes, mut left_out) = (VecDeque::new(), 0, 0);
    for error in errors {
        last_bytes += error.len();
        last.push_back(error);
        while last_bytes > ERRORS / 2 {
            last_bytes -= last.pop_front().map_or(last_bytes, |oldest| oldest.len());
            left_out += 1;
        }
    }
    let gap = (left_out > 0).then(|| format!("[{left_out} more like these]\n"));
    [first].into_iter().chain(gap).chain(last).collect()
}

/// Each error line with the indented lines right after it.
fn errors_with_context(plain: &str) -> impl Iterator<Item = String> {
    let mut lines = plain.lines().map(|line| (line, text::error_position(line))).peekable();
    std::iter::from_fn(move || {
        let (line, at) = lines.find_map(|(line, at)| Some((line, at?)))?;
        let start = line.floor_char_boundary(at.saturating_sub(LONGEST_ERROR_LINE / 2));
        let mut error = text::brief(&line[start..], LONGEST_ERROR_LINE) + "\n";
        let context = std::iter::from_fn(|| lines.next_if(|(line, at)| at.is_none() && line.starts_with([' ', '\t'])));
        error
            .extend(context.take(LINES_AFTER_ERROR).flat_map(|(line, _)| [text::head(line, LONGEST_ERROR_LINE), "\n"]));
        Some(error)
    })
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
    fn an_error_in_one_endless_line_survives() {
        let output = format!("{0} fatal: disk full {0}", "語".repeat(40_000));
        assert!(cap(&output, None).contains("fatal: disk full"));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn a_capped_text_fits_and_keeps_both_ends(unit in "(語|a|\n|error: x[0-9]\n| y\n){1,30}") {
            let output = unit.repeat(3 * CAP / unit.len());
            let capped = cap(&output, Some("1"));
            prop_assert!(capped.len() <= CAP);
            prop_assert!(capped.starts_with(text::head(&output, 1000)) && capped.ends_with(text::tail(&output, 1000)));
        }
    }
}
