//! Terminal output as plain text, and cuts that fall between characters.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Lines that report a failure, in the words that most tools share.
pub const ERROR_WORDS: &str = r"(?-u)(?i:\b(?:errors?|erreur|fehler|fatal|fail|failed|failures?|panic|panicked|exception|traceback|denied|refused|cannot|aborted|not found|no such|segmentation fault|undefined reference|timed out)\b)|[a-z](?:Error|Exception)\b|\bERR!|\bnot ok\b|\bCONFLICT\b|\bCRITICAL\b";

static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(ERROR_WORDS));

/// Compiles a pattern that is part of the source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns in the source are valid")
}

pub fn looks_like_error(line: &str) -> bool {
    ERROR.is_match(line)
}

/// Looks like an error, and not only for a count of none such as `0 failed`.
pub fn reports_failure(text: &str) -> bool {
    static NONE_FAILED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b(0|no) (errors?|failed|failures?)\b"));
    looks_like_error(text) && looks_like_error(&NONE_FAILED.replace_all(text, ""))
}

pub fn error_position(line: &str) -> Option<usize> {
    ERROR.find(line).map(|found| found.start())
}

pub fn strip_escapes(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    // Line by line, so that an escape code which never ends cannot swallow the rest of the output.
    let mut stripped = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let content = line.trim_end_matches(['\n', '\r']);
        match content.contains('\x1b') {
            true => stripped.extend(anstream::adapter::strip_str(content).chain([&line[content.len()..]])),
            false => stripped.push_str(line),
        }
    }
    Cow::Owned(stripped)
}

/// What a terminal would show: no escape codes, LF line ends, and of a redrawn line its last
/// state. An error that a redraw overwrote keeps a line of its own.
pub fn plain(text: &str) -> Cow<'_, str> {
    let text = strip_escapes(text);
    if !text.contains('\r') {
        return text;
    }
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        let mut states = content.split('\r').filter(|state| !state.trim().is_empty());
        let last = states.next_back().unwrap_or(if content.contains('\r') { "" } else { content });
        let mut previous = "";
        for state in states {
            if looks_like_error(state) && !same_but_for_numbers(state, previous) && !same_but_for_numbers(state, last) {
                shown.push_str(state);
                shown.push('\n');
                previous = state;
            }
        }
        shown.push_str(last);
        if line.ends_with('\n') {
            shown.push('\n');
        }
    }
    Cow::Owned(shown)
}

fn same_but_for_numbers(a: &str, b: &str) -> bool {
    a.chars().filter(|c| c.is_alphabetic()).eq(b.chars().filter(|c| c.is_alphabetic()))
}

/// Text that is safe to print on a terminal: no escape codes or other controls but tab and newline.
pub fn inert(text: &str) -> String {
    strip_escapes(text).chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

/// For what the person approves: dropping an escape code could hide a command inside it.
pub fn spelt_out(words: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    words.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Output as text, with one `\u{fffd}` for each run of bytes that are none. One for each byte could triple its size.
pub fn of_output(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if !chunk.invalid().is_empty() && !text.ends_with(char::REPLACEMENT_CHARACTER) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        text.into()
    })
}

/// At most the first `bytes` bytes.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes` bytes.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// At most about `bytes` of a text: a third from its start and the rest from its end.
pub fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}\n[…]\n{}", head(text, bytes / 3), tail(text, bytes - bytes / 3))
}

/// The first line, cut at `bytes`, with `…` if anything was left out.
pub fn brief(text: &str, bytes: usize) -> String {
    let text = text.trim();
    let start = head(text.lines().next().unwrap_or_default(), bytes);
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}

/// A patch for one file; empty if nothing differs.
pub fn diff(path: &str, old: &str, new: &str) -> String {
    named_diff([&format!("a/{path}"), &format!("b/{path}")], old, new)
}

pub fn named_diff([old_name, new_name]: [&str; 2], old: &str, new: &str) -> String {
    // `diff_lines` would end a line at a lone `\r` too, which `patch` and git do not.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut options = similar::TextDiff::configure();
    let lines = options.timeout(std::time::Duration::from_secs(1)).newline_terminated(true).diff_slices(&old, &new);
    lines.unified_diff().header(old_name, new_name).to_string()
}

/// One file's patch without the lines that name the file.
pub fn hunks(patch: &str) -> &str {
    patch.find("\n@@").filter(|_| patch.starts_with("--- ")).map_or(patch, |at| &patch[at + 1..])
}

/// `text` with each path in the folder `from` moved to `to`. One that only starts with the same letters stays.
pub fn with_folder_moved(text: &str, from: &std::path::Path, to: &std::path::Path) -> String {
    let (from, mut moved, mut done) = (from.to_string_lossy(), String::new(), 0);
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_' | '-');
    for (at, _) in text.match_indices(&*from) {
        if !text[..at].ends_with(is_in_name) && !text[at + from.len()..].starts_with(is_in_name) {
            moved.extend([&text[done..at], &to.to_string_lossy()]);
            done = at + from.len();
        }
    }
    moved + &text[done..]
}

/// `950`, `12.3k`, `1.2M`
pub fn count(number: impl TryInto<i64>) -> String {
    let number = number.try_into().unwrap_or(i64::MAX);
    match number.unsigned_abs() {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// `$1.50`, `-$0.0042`.
pub fn dollars(amount: f64) -> String {
    let (sign, digits) = (if amount < 0.0 { "-" } else { "" }, if amount.abs() < 0.1 { 4 } else { 2 });
    format!("{sign}${:.digits$}", amount.abs())
}

/// A line of a file as the model gets it in a range.
pub fn numbered(number: usize, line: &str, is_cut: bool) -> String {
    format!("{number}|{line}{}\n", if is_cut { "…" } else { "" })
}

/// `1 line`, `2 lines`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The 1-based line that holds byte `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_line_feed_ends_a_line_of_a_patch() {
        assert_eq!(
            hunks(&diff("f", "a\rb\nc", "a\rb\nd\n")),
            "@@ -1,2 +1,2 @@\n a\rb\n-c\n\\ No newline at end of file\n+d\n"
        );
    }

    #[test]
    fn plain_shows_the_last_redraw_and_keeps_an_overwritten_error() {
        assert_eq!(plain("\x1b[1;32mok\x1b[0m\r\n10%\r50%\r100%\r\nend"), "ok\n100%\nend");
        assert_eq!(plain("10%\rerror: disk full\r20%\n"), "error: disk full\n20%\n");
        assert_eq!(plain("1/9 (0 failed)\r2/9 (0 failed)\r9/9 (1 failed)\n"), "9/9 (1 failed)\n");
    }

    #[test]
    fn an_escape_code_that_never_ends_takes_only_its_own_line() {
        assert_eq!(strip_escapes("\x1b]0;title\nerror: \x1b[31mé\x1b[0m\tx\r\n"), "\nerror: é\tx\r\n");
    }

    #[test]
    fn error_lines_are_told_from_names() {
        for line in ["error[E0308]: mismatched types", "KeyError: 'a'", "npm ERR! code 1", "--- FAIL: TestX"] {
            assert!(looks_like_error(line), "{line}");
        }
        assert!(!looks_like_error("test_error_handling ... ok"));
    }

    proptest! {
        #[test]
        fn cuts_fall_between_characters(text in "[a語é🙂\n]{0,20}", bytes in 0usize..40) {
            prop_assert!(head(&text, bytes).len() <= bytes && text.starts_with(head(&text, bytes)));
            prop_assert!(tail(&text, bytes).len() <= bytes && text.ends_with(tail(&text, bytes)));
        }

        #[test]
        fn inert_text_has_no_controls(text in "[a\\x1b\\[\\]0;m\\x07\r\n\\x9b]{0,30}") {
            prop_assert!(inert(&text).chars().all(|c| c == '\n' || !c.is_control()));
        }
    }
}
