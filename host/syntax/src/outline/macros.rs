//! Hides from the C and C++ grammars the macros that most often derail them.

/// The text with spaces for such macros, so that every offset stays.
pub(super) fn blanked(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut start, mut is_continued) = (0, false);
    for line in text.split_inclusive('\n') {
        if !is_continued && let Some((from, length)) = stray_macro(line) {
            bytes[start + from..][..length].fill(b' ');
        }
        is_continued = line.trim_end().ends_with('\\');
        start += line.len();
    }
    bytes
}

/// The offset and length of the macro in `__BEGIN_DECLS`, `EXPORT_API int f()`, `class API Name`,
/// `namespace a VISIBLE(x)` or `int f() __THROW;`.
fn stray_macro(line: &str) -> Option<(usize, usize)> {
    let is_macro = |word: &str| {
        word.len() > 2
            && word.contains(|c: char| c.is_ascii_uppercase())
            && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    };
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let is_type = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_*&:<>".contains(&byte));
    let words: Vec<_> = line.split_ascii_whitespace().collect();
    let found = match words[..] {
        [word] | [word, "//" | "/*", ..] if is_macro(word) && word.contains('_') => word,
        ["class" | "struct", word, name, ..]
            if is_macro(word) && is_name(name) && !name.ends_with(';') && name != "final" =>
        {
            word
        }
        ["namespace", _, word, ..] if word.split('(').next().is_some_and(is_macro) => word.trim_end_matches('{'),
        [word, kind, name, ..]
            if is_macro(word) && is_name(kind) && is_type(kind) && is_name(name.trim_start_matches(['*', '&'])) =>
        {
            word
        }
        [first, .., before, word] if is_name(first) && (before.ends_with(')') || before == "const") => {
            Some(word.trim_end_matches(';')).filter(|word| is_macro(word) && word.starts_with('_'))?
        }
        _ => return None,
    };
    Some((found.as_ptr().addr() - line.as_ptr().addr(), found.len()))
}
