//! `@file` in what a person types.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use image::ImageFormat;
use pando_base::text;
use pando_workspace::Gate;
use regex::Regex;

use super::FORMATS;
use pando_protocol::images::is_image;

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?:^|[\s(\[`"'])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|\S)+))"#));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\\(.)"));

/// The image files that a prompt names. Any other word with an `@` is only a word.
pub(super) fn mentioned(prompt: &str, gate: &Gate) -> Vec<PathBuf> {
    if !prompt.contains('@') {
        return Vec::new();
    }
    let file = |name: String| {
        let unpunctuated = name.trim_end_matches(|last| ".,;:!?)]`\"'".contains(last));
        let paths = [&name, unpunctuated].map(|name| gate.resolve(name));
        paths.into_iter().find(|path| is_image(path) || is_named_as_image(path))
    };
    names(prompt).filter_map(file).collect()
}

/// Such a file is meant as an image, so the person must hear if it is none.
fn is_named_as_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| FORMATS.contains(&format)) && path.is_file()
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
