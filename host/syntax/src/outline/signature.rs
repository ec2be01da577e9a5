//! A declaration's first words, on one line.

use pando_base::text;
use tree_sitter::Node;

use crate::language::{Language, listed};

/// Longer values, annotations and anonymous functions become `…`.
const LONGEST_VALUE: usize = 48;
const LONGEST_SIGNATURE: usize = 2000;

/// The text of `node` before byte `end`, without comments and long values.
pub(super) fn before(end: usize, node: Node, language: &Language, text: &str) -> String {
    let (mut kept, mut copied_to) = (String::new(), node.start_byte());
    let (mut cursor, mut is_value) = (node.walk(), false);
    let mut has_next = cursor.goto_first_child();
    while has_next && cursor.node().start_byte() < end && kept.len() < 4 * LONGEST_SIGNATURE {
        let part = cursor.node();
        let stand_in = stand_in(part, is_value, language, text).filter(|_| part.end_byte() <= end);
        if let Some(stand_in) = &stand_in {
            kept.extend([text.get(copied_to..part.start_byte()).unwrap_or_default(), stand_in]);
            copied_to = part.end_byte();
        }
        is_value = part.kind() == language.assignment || is_value && part.is_extra();
        has_next = stand_in.is_none() && cursor.goto_first_child() || cursor.goto_next_sibling();
        while !has_next && cursor.goto_parent() {
            has_next = cursor.goto_next_sibling();
        }
    }
    kept.push_str(text.get(copied_to..end).unwrap_or_default());
    folded(&kept)
}

fn stand_in(part: Node, is_value: bool, language: &Language, text: &str) -> Option<String> {
    let (kind, source) = (part.kind(), text.get(part.byte_range())?);
    if kind.ends_with("comment") {
        return Some(if source.ends_with('\n') { "\n" } else { " " }.to_owned());
    }
    if source.len() <= LONGEST_VALUE && !source.trim_end().contains('\n') {
        return None;
    }
    if listed(language.annotations, kind) {
        let closing = if source.ends_with(']') { "]" } else { "" };
        return source.split_once('(').map(|(name, _)| format!("{name}(…){closing}"));
    }
    let is_function = listed(language.opaque, kind) && !kind.ends_with("_list") && kind != "call";
    (is_value || is_function || kind == "preproc_arg").then(|| "…".to_owned())
}

/// One line, as the text would have been written had it fitted.
pub(super) fn folded(source: &str) -> String {
    let mut line = String::new();
    for part in text::head(source, 8 * LONGEST_SIGNATURE).lines() {
        let part = part.trim().trim_end_matches('\\');
        if part.starts_with([')', ']', '}', '>']) && line.ends_with(',') {
            line.pop();
        }
        let mut is_joined =
            line.is_empty() || line.ends_with(['(', '[', '<']) || part.starts_with([')', ']', '>', '.']);
        is_joined |= part.starts_with('}') && line.contains("::{") || line.ends_with("::{");
        for word in part.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
            if !std::mem::take(&mut is_joined) && !matches!(word, "," | ")") {
                line.push(' ');
            }
            line.push_str(word);
        }
    }
    text::brief(&line, LONGEST_SIGNATURE)
}

/// Without the punctuation that led to the body or closed the statement.
pub(super) fn trimmed(signature: &str) -> &str {
    let signature = signature.trim_end_matches(['{', ':', ';', ',', ' ']);
    let is_empty_body =
        |rest: &&str| rest.ends_with([')', ';']) || rest.starts_with("def ") || rest.starts_with("class ");
    let rest = signature.strip_suffix(" end").filter(is_empty_body).or_else(|| signature.strip_suffix(" do"));
    rest.or_else(|| signature.strip_suffix(" =")).unwrap_or(signature).trim_end_matches(';')
}

/// A name without its quotes, sigil or type arguments.
pub(super) fn name(source: &str) -> String {
    let source = folded(text::head(source, 400));
    if source.contains("operator") {
        return source.split_once("()").map_or(&*source, |(name, _)| name).to_owned();
    }
    if let Some(quoted) = source.strip_prefix(['"', '\'', '`', '<', '(']).filter(|rest| rest.len() > 1) {
        return quoted.strip_suffix(['"', '\'', '`', '>', ')']).unwrap_or(&source).to_owned();
    }
    let mut nesting = 0;
    let outside = source.chars().filter(|&c| {
        nesting += i32::from(c == '<');
        let is_outside = nesting <= 0;
        nesting -= i32::from(c == '>');
        is_outside
    });
    let plain: String = outside.collect();
    let plain = plain.trim_start_matches(['$', ':']);
    if plain.is_empty() { source.clone() } else { plain.to_owned() }
}
