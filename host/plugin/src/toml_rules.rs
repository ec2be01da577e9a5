//! The steps of a TOML filter, in their fixed order.

use std::borrow::Cow;
use std::time::Instant;

use pando_base::{Error, Result, text};

use crate::regexes::Pattern;
use crate::{Call, RESULT_LIMIT};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Pando,
    Rtk,
}

#[derive(Debug, Default)]
pub(super) struct Rules {
    pub dialect: Dialect,
    pub strip_ansi: bool,
    pub replace: Vec<(Pattern, String)>,
    pub shortcuts: Vec<Shortcut>,
    pub strip: Vec<Pattern>,
    pub keep: Vec<Pattern>,
    pub width: Option<usize>,
    pub head: Option<usize>,
    pub tail: Option<usize>,
    pub most: Option<usize>,
    pub on_empty: Option<String>,
}

/// A message that stands for the whole output.
#[derive(Debug)]
pub(super) struct Shortcut {
    pub pattern: Pattern,
    pub message: String,
    pub unless: Option<Pattern>,
}

type Lines<'a> = Vec<Cow<'a, str>>;

impl Rules {
    /// A stock message, from `match_output` or `on_empty`, stands only for a command that `has_succeeded`.
    pub(super) fn apply(&self, output: &str, has_succeeded: bool, call: &Call) -> Result<String> {
        let deadline = Instant::now() + call.time_limit;
        let in_time = || if Instant::now() < deadline { Ok(()) } else { Err(Error::plugin(call.out_of_time())) };
        let output = if self.strip_ansi { text::strip_escapes(output) } else { output.into() };
        let mut lines: Lines = match self.dialect {
            Dialect::Pando => output.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line).into()).collect(),
            Dialect::Rtk => output.lines().map(Cow::from).collect(),
        };
        for (pattern, replacement) in &self.replace {
            let pattern = pattern.compiled()?;
            let mut size = 0;
            for line in lines.iter_mut().filter(|line| pattern.is_match(line.as_bytes())) {
                *line = pattern.replace(line, replacement)?.into();
                size += line.len();
                if size > RESULT_LIMIT {
                    return Err(Error::plugin(Call::out_of_memory()));
                }
            }
            in_time()?;
        }
        if has_succeeded && let Some(message) = self.shortcut(&lines, in_time)? {
            return Ok(message.to_owned());
        }
        for pattern in &self.strip {
            let pattern = pattern.compiled()?;
            lines.retain(|line| !pattern.is_match(line.as_bytes()));
            in_time()?;
        }
        // One pattern at a time, as they may not all fit in the cache at once.
        let mut are_kept = vec![self.keep.is_empty(); lines.len()];
        for pattern in &self.keep {
            let pattern = pattern.compiled()?;
            for (line, is_kept) in lines.iter().zip(&mut are_kept) {
                *is_kept = *is_kept || pattern.is_match(line.as_bytes());
            }
            in_time()?;
        }
        let mut are_kept = are_kept.into_iter();
        lines.retain(|_| are_kept.next() == Some(true));
        if let Some(width) = self.width {
            lines.iter_mut().for_each(|line| self.narrow(line, width));
        }
        self.cut(&mut lines);
        let result = lines.join("\n");
        Ok(self.on_empty.clone().filter(|_| has_succeeded && result.trim().is_empty()).unwrap_or(result))
    }

    fn shortcut(&self, lines: &Lines, in_time: impl Fn() -> Result<()>) -> Result<Option<&str>> {
        let text = if self.shortcuts.is_empty() { String::new() } else { lines.join("\n") };
        for rule in &self.shortcuts {
            if rule.pattern.is_match(&text) && !rule.unless.as_ref().is_some_and(|unless| unless.is_match(&text)) {
                return Ok(Some(&rule.message));
            }
            in_time()?;
        }
        Ok(None)
    }

    fn narrow(&self, line: &mut Cow<str>, width: usize) {
        match self.dialect {
            Dialect::Pando if line.len() > width => *line = format!("{}…", text::head(line, width)).into(),
            Dialect::Rtk if line.chars().count() > width => {
                *line = line.chars().take(width.saturating_sub(3)).chain("...".chars()).collect()
            }
            _ => {}
        }
    }

    fn cut(&self, lines: &mut Lines) {
        // Keeps `head` and `tail` lines, with a marker for what was between them.
        let mut keep = |head: usize, tail: usize, marker: fn(usize) -> String| {
            if let Some(cut) = lines.len().checked_sub(head + tail).filter(|cut| *cut > 0) {
                lines.splice(head..head + cut, [marker(cut).into()]);
            }
        };
        match self.dialect {
            Dialect::Pando => {
                let more = |cut| format!("… [{cut} more lines omitted]");
                self.head.inspect(|head| keep(*head, 0, more));
                self.tail.inspect(|tail| keep(0, *tail, |cut| format!("… [{cut} earlier lines omitted]")));
                self.most.inspect(|most| keep(*most, 0, more));
            }
            Dialect::Rtk => {
                if self.head.is_some() || self.tail.is_some() {
                    keep(self.head.unwrap_or(0), self.tail.unwrap_or(0), |cut| format!("... ({cut} lines omitted)"));
                }
                self.most.inspect(|most| keep(*most, 0, |cut| format!("... ({cut} lines truncated)")));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn apply(rules: Rules, output: &str) -> String {
        rules.apply(output, true, &Call::default()).unwrap()
    }

    #[test]
    fn head_with_tail_means_something_else_in_each_dialect() {
        let rules = |dialect| Rules { dialect, head: Some(3), tail: Some(2), ..Rules::default() };
        let output = "1\n2\n3\n4\n5\n6\n7\n";
        assert_eq!(apply(rules(Dialect::Pando), output), "… [2 earlier lines omitted]\n3\n… [5 more lines omitted]");
        assert_eq!(apply(rules(Dialect::Rtk), output), "1\n2\n3\n... (2 lines omitted)\n6\n7");
    }

    #[test]
    fn width_counts_bytes_in_one_dialect_and_characters_in_the_other() {
        let rules = |dialect| Rules { dialect, width: Some(5), ..Rules::default() };
        assert_eq!(apply(rules(Dialect::Pando), "語語語語語語"), "語…");
        assert_eq!(apply(rules(Dialect::Rtk), "語語語語語語"), "語語...");
    }

    proptest! {
        #[test]
        fn max_lines_bounds_the_result(output in "[a語\r\n]{0,40}", rtk: bool, limits: [Option<u8>; 3], most in 0usize..5) {
            let [width, head, tail] = limits.map(|limit| limit.map(|limit| usize::from(limit % 6)));
            let dialect = if rtk { Dialect::Rtk } else { Dialect::Pando };
            let result = apply(Rules { dialect, width, head, tail, most: Some(most), ..Rules::default() }, &output);
            prop_assert!(result.lines().count() <= most + 1);
        }
    }
}
