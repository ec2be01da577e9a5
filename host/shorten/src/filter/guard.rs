//! What a filter's result must keep before it may stand for the original.

use std::collections::HashSet;

use pando_base::text;
use pando_shell::ClassifiedLine;

/// Filters may reword an error line, so it counts as kept with this share of its words.
const KEPT_SHARE: f64 = 0.6;

/// Whether the result still holds one of the lines that look like errors, if there were any.
pub(super) fn keeps_an_error(original: &str, result: &str) -> bool {
    let result = text::plain(result);
    let kept: HashSet<_> = words(&result).collect();
    let original = text::plain(original);
    let mut errors = original.lines().filter(|line| text::reports_failure(line)).peekable();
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
}
