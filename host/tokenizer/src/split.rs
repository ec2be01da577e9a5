//! Splits text into the pieces that no token may cross.
//!
//! The encoding defines them by a regular expression with these alternatives, of which the first to
//! match wins. It is written out as code, because compiling it would take longer than most counts.
//!
//! ```text
//! PREFIX? UPPER* LOWER+ CONTRACTION?    PREFIX       [^\r\n\p{L}\p{N}]
//! PREFIX? UPPER+ LOWER* CONTRACTION?    UPPER        [\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]
//! \p{N}{1,3}                            LOWER        [\p{Ll}\p{Lm}\p{Lo}\p{M}]
//! [ ]?[^\s\p{L}\p{N}]+[\r\n/]*          CONTRACTION  (?i:'s|'t|'re|'ve|'m|'ll|'d)
//! \s*[\r\n]+
//! \s+(?!\S)
//! \s+
//! ```
//!
//! Each `after_` function matches at the start of its text, and returns what follows the match.

use unicode_general_category::{GeneralCategory, get_general_category};

pub(crate) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = after_piece(text)?;
        let piece = &text[..text.len() - rest.len()];
        text = rest;
        Some(piece)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Upper,
    Lower,
    /// A letter that counts as both upper and lower case, as in Chinese.
    Caseless,
    /// A combining mark. It counts as a caseless letter and as a symbol.
    Mark,
    Number,
    Space,
    Symbol,
}

fn class(character: char) -> Class {
    use GeneralCategory as Category;
    match character {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Number,
        _ if character.is_whitespace() => Class::Space,
        _ if character.is_ascii() => Class::Symbol,
        _ => match get_general_category(character) {
            Category::UppercaseLetter | Category::TitlecaseLetter => Class::Upper,
            Category::LowercaseLetter => Class::Lower,
            Category::ModifierLetter | Category::OtherLetter => Class::Caseless,
            Category::NonspacingMark | Category::SpacingMark | Category::EnclosingMark => Class::Mark,
            Category::DecimalNumber | Category::LetterNumber | Category::OtherNumber => Class::Number,
            _ => Class::Symbol,
        },
    }
}

/// `None` only for an empty text.
fn after_piece(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let after_first = &text[first.len_utf8()..];
    Some(match class(first) {
        // A mark could also be a prefix, but its word would end in the same place.
        Class::Upper | Class::Lower | Class::Caseless | Class::Mark => after_word(text)?,
        Class::Number => after_number(text),
        Class::Symbol => after_word(after_first).or_else(|| after_symbols(text))?,
        Class::Space => match first {
            '\r' | '\n' => None,
            ' ' => after_word(after_first).or_else(|| after_symbols(after_first)),
            _ => after_word(after_first),
        }
        .unwrap_or_else(|| after_spaces(text)),
    })
}

/// The first two alternatives, without their prefix.
fn after_word(text: &str) -> Option<&str> {
    let mut end = 0;
    let mut end_of_last_caseless = None;
    for character in text.chars() {
        match class(character) {
            Class::Upper => {}
            Class::Caseless | Class::Mark => end_of_last_caseless = Some(end + character.len_utf8()),
            Class::Lower => {
                let is_lower = |next| matches!(class(next), Class::Lower | Class::Caseless | Class::Mark);
                return Some(after_contraction(text[end..].trim_start_matches(is_lower)));
            }
            Class::Number | Class::Space | Class::Symbol => break,
        }
        end += character.len_utf8();
    }
    // With no lower-case letter, the first alternative backtracks to a caseless one. Failing that, the second matches.
    let end = end_of_last_caseless.unwrap_or(end);
    (end > 0).then(|| after_contraction(&text[end..]))
}

fn after_contraction(text: &str) -> &str {
    let Some(ending) = text.strip_prefix('\'') else { return text };
    // Unicode folds the long s to "s".
    let endings = ["s", "ſ", "t", "re", "ve", "m", "ll", "d"];
    let after = |known: &str| {
        let (start, rest) = ending.split_at_checked(known.len())?;
        start.eq_ignore_ascii_case(known).then_some(rest)
    };
    endings.into_iter().find_map(after).unwrap_or(text)
}

fn after_number(text: &str) -> &str {
    let digits = text.chars().take(3).take_while(|&character| class(character) == Class::Number);
    &text[digits.map(char::len_utf8).sum()..]
}

fn after_symbols(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|character| matches!(class(character), Class::Symbol | Class::Mark));
    (rest.len() < text.len()).then(|| rest.trim_start_matches(['\r', '\n', '/']))
}

/// The last three alternatives.
fn after_spaces(text: &str) -> &str {
    let rest = text.trim_start();
    let spaces = &text[..text.len() - rest.len()];
    if let Some(line_end) = spaces.rfind(['\r', '\n']) {
        return &text[line_end + 1..];
    }
    match spaces.char_indices().next_back() {
        // The last of several spaces is left to start the next piece.
        Some((last, _)) if last > 0 && !rest.is_empty() => &text[last..],
        _ => rest,
    }
}
