//! Fills in `$ARGUMENTS` and the like, in the text of a skill or a command.

use std::sync::LazyLock;

use pando_base::text;
use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?x) \$\{(?<variable>CLAUDE_\w+)\}
             | (?<slashes>\\*) \$ (?: ARGUMENTS\[(?<index>[0-9]+)\] | (?<number>[0-9]+(?:\.[0-9])?) | (?<name>[A-Za-z_][A-Za-z0-9_]*) )",
    )
});
static COMMAND_LINE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?m)(?:^|\s)!`[^`\n]+`|^\s*```!\s*$"));

pub(crate) struct Values<'a> {
    /// As they were typed.
    pub arguments: &'a str,
    /// For the first arguments.
    pub names: &'a [String],
    pub variables: &'a [(&'a str, String)],
    /// The number of the first argument.
    pub first: usize,
}

/// Claude Code counts arguments from `$0` now, and counted from `$1` when many commands were written.
pub(crate) fn first_number(template: &str) -> usize {
    let counts_from_zero =
        |found: Captures| found.name("index").is_some() || found.name("number").is_some_and(|it| it.as_str() == "0");
    usize::from(!PLACEHOLDER.captures_iter(template).any(counts_from_zero))
}

pub(crate) fn has_command_lines(template: &str) -> bool {
    COMMAND_LINE.is_match(template)
}

impl Values<'_> {
    /// In one pass, so that an argument is never taken for a placeholder. True if one took an argument.
    pub(crate) fn fill(&self, template: &str) -> (String, bool) {
        let words = self.words();
        let mut has_used_one = false;
        let filled = PLACEHOLDER.replace_all(template, |found: &Captures| {
            let part = |name| found.name(name).map(|part| part.as_str());
            if let Some(variable) = part("variable") {
                let known = self.variables.iter().find(|(name, _)| *name == variable);
                return known.map_or(&found[0], |(_, value)| value).to_owned();
            }
            let (position, named) = (part("index").or(part("number")), part("name"));
            let value = match named {
                Some("ARGUMENTS") => Some(self.arguments),
                Some(name) => {
                    self.names.iter().position(|known| known == name).map(|at| words.get(at).map_or("", String::as_str))
                }
                None => position
                    .and_then(|at| words.get(at.parse::<usize>().ok()?.checked_sub(self.first)?))
                    .map(String::as_str),
            };
            match (&found["slashes"], value) {
                ("\\", _) if value.is_some() || position.is_some() => found[0][1..].to_owned(),
                (slashes, Some(value)) => {
                    has_used_one = true;
                    format!("{slashes}{value}")
                }
                (_, None) => found[0].to_owned(),
            }
        });
        (filled.into_owned(), has_used_one)
    }

    /// As a shell would split them. But `#12` is no comment, and an apostrophe or a backslash is most often just that.
    fn words(&self) -> Vec<String> {
        let has_quotes = self.arguments.split_whitespace().any(|word| word.starts_with(['"', '\'']));
        let protected = self.arguments.replace('#', "\0");
        match shlex::split(&protected).filter(|_| has_quotes) {
            Some(words) => words.iter().map(|word| word.replace('\0', "#")).collect(),
            None => self.arguments.split_whitespace().map(str::to_owned).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fill(template: &str, arguments: &str) -> String {
        let (names, variables) = (["issue".to_owned(), "branch".to_owned()], [("CLAUDE_SKILL_DIR", "/s".to_owned())]);
        Values { arguments, names: &names, variables: &variables, first: first_number(template) }.fill(template).0
    }

    #[test]
    fn arguments_go_by_position_and_by_name() {
        assert_eq!(fill("$0|$ARGUMENTS[1]|$2|$ARGUMENTS", "#7 'a #b'"), "#7|a #b|$2|#7 'a #b'");
        assert_eq!(fill("$1 then $2", "it's Bob's"), "it's then Bob's");
        assert_eq!(fill("$issue on $branch, $issues", "7"), "7 on , $issues");
        assert_eq!(
            fill(r"\$1 $1.50 \\$1 \$HOME ${CLAUDE_SKILL_DIR} ${CLAUDE_X}", "a"),
            r"$1 $1.50 \\a \$HOME /s ${CLAUDE_X}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn arguments_arrive_as_typed(arguments in r#"(\$ARGUMENTS|\$[0-9]|\$\{CLAUDE_SKILL_DIR\}|["'\\ é#])*"#) {
            prop_assert_eq!(fill("<$ARGUMENTS>", &arguments), format!("<{arguments}>"));
        }
    }
}
