//! `@file` in what a person types.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pando_base::text;
use pando_protocol::images::is_image;
use pando_workspace::Gate;
use regex::Regex;

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?:^|[\s(\[`"'])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|\S)+))"#));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\\(.)"));
static WITH_LINES: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^(.+)(?::|#L?)([0-9]+(?:-[0-9]+)?)$"));
const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub(crate) fn images(prompt: &str, gate: &Gate) -> Vec<PathBuf> {
    mentioned(prompt, gate).map(|(path, _)| path).filter(|path| is_meant_as_image(path)).collect()
}

/// The other files, each once, as targets of `view`.
pub(crate) fn files(prompt: &str, gate: &Gate) -> Vec<String> {
    let mut seen = HashSet::new();
    let files = mentioned(prompt, gate).filter(|(path, _)| !is_meant_as_image(path));
    let distinct = files.filter(|(path, lines)| seen.insert((gate.name(path), lines.clone())));
    distinct.map(|(path, lines)| gate.shown(&path) + &lines).collect()
}

/// The files that a prompt names, each with any `:LINES` after it. Any other word with an `@` is only a word.
fn mentioned<'a>(prompt: &'a str, gate: &'a Gate) -> impl Iterator<Item = (PathBuf, String)> + 'a {
    let file = |name: String| {
        let unpunctuated = name.trim_end_matches(|last| ".,;:!?)]`\"'".contains(last));
        let part = WITH_LINES.captures(unpunctuated).map(|found| (gate.resolve(&found[1]), format!(":{}", &found[2])));
        let whole = [&name, unpunctuated].map(|name| (gate.resolve(name), String::new()));
        whole.into_iter().chain(part).find(|(path, _)| path.is_file())
    };
    // Most prompts are spared the cost of compiling the pattern.
    prompt.contains('@').then(|| names(prompt)).into_iter().flatten().filter_map(file)
}

/// If it is only named like one, the person must hear that it is none.
fn is_meant_as_image(path: &Path) -> bool {
    is_image(path)
        || path.extension().is_some_and(|ending| IMAGE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn names(prompt: &str) -> impl Iterator<Item = String> {
    MENTION.captures_iter(prompt).map(|found| match found.get(1).or(found.get(2)) {
        Some(quoted) => quoted.as_str().to_owned(),
        None => ESCAPE.replace_all(&found[3], "$1").into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_be_quoted_or_escaped_and_an_address_is_none() {
        let found: Vec<_> = names(r#"@a.png me@b.png (@"c d.png") @'é f' @g\ \(1\).png @"#).collect();
        assert_eq!(found, ["a.png", "c d.png", "é f", "g (1).png"]);
    }
}
