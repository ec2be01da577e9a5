//! Some grammars keep state in a buffer of fixed size, and abort the process when it overflows.
//! These checks turn such files away first.

use crate::language::Language;

const DEEPEST_INDENT: usize = 240;
const LONGEST_HEREDOC_NAMES: usize = 200;

pub(super) fn would_overflow(language: &Language, text: &str) -> bool {
    match language.name {
        "python" | "yaml" => nests_too_deeply(text),
        "ruby" => text.lines().any(has_long_heredoc_names),
        _ => false,
    }
}

/// Each level of a block starts in a column of its own, so few columns mean few levels.
fn nests_too_deeply(text: &str) -> bool {
    let mut columns = std::collections::HashSet::new();
    for line in text.split(['\n', '\r']) {
        let indent = line.len() - line.trim_start_matches([' ', '\t', '-', '?', ':']).len();
        // In YAML, `- - a` opens two levels on one line.
        let openers = line[..indent].match_indices(' ').map(|(at, _)| at + 1);
        columns.extend(openers.filter(|&at| line.as_bytes().get(at) != Some(&b' ')).chain([indent]));
    }
    // A list may stand in the column of its key, which makes two levels of one column.
    columns.len() * 2 > DEEPEST_INDENT
}

fn has_long_heredoc_names(line: &str) -> bool {
    let length = |after: &str| {
        let name = after.trim_start_matches(['~', '-']);
        let end = match name.chars().next() {
            // A quote that the line does not close takes in the lines after it. `"<<"` is only a string.
            Some('"' | '\'') if name.len() == 1 || name[1..].starts_with([',', ')', ']', ' ']) => 0,
            Some(quote @ ('"' | '\'' | '`')) => name[1..].find(quote).unwrap_or(LONGEST_HEREDOC_NAMES),
            _ => name.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(name.len()),
        };
        if end == 0 { 0 } else { end + 4 }
    };
    line.split("<<").skip(1).map(length).sum::<usize>() > LONGEST_HEREDOC_NAMES
}
