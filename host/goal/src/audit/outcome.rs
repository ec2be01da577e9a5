//! What one run of a check showed, in a form that can be compared with another run's.

use std::sync::LazyLock;

use pando_base::text;
use pando_plugin::{Check, CheckKind};
use regex::Regex;

use crate::check_rules::CheckRules;
use crate::recorder::within_limit;

const MOST_FAILURES: usize = 5000;
const FAILURE_BYTES: usize = 200;

static LOCATION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*(--> )?[^\s:]+\.\w+(:\d+|\(\d+,\d+\))"));
static POSITION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r":\d+\b"));
/// A number with the plural that may follow it, or a temporary name: all that differs from run to run.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\b\d[\w.]*(?: (\pL+?)s?\b)?|/(?:tmp|var/folders)/\S+"));

#[derive(Debug, Clone, Default)]
pub(super) struct Outcome {
    /// Why it has no result.
    pub lack: Option<Lack>,
    /// A run that failed has at least one.
    pub failures: Vec<Failure>,
    /// They are the names of tests, and not lines of the output.
    pub are_named: bool,
    pub count: Option<u32>,
    pub summary: Option<String>,
    pub output: String,
    /// What the filters found in it.
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Lack {
    NotInstalled,
    NothingRan,
    EndedEarly,
    TimedOut,
    /// With why.
    NotRun(String),
}

#[derive(Debug, Clone)]
pub(super) struct Failure {
    /// The same in two runs, though lines have moved.
    key: String,
    shown: String,
}

impl Lack {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::NotInstalled => "a program that it needs is not installed",
            Self::NothingRan => "no test ran",
            Self::EndedEarly => "it ended without a result",
            Self::TimedOut => "it took too long",
            Self::NotRun(why) => why,
        }
        .to_owned()
    }
}

impl Outcome {
    pub(super) fn lacking(lack: Lack) -> Self {
        Self { lack: Some(lack), ..Self::default() }
    }

    pub(super) fn not_run(why: impl ToString) -> Self {
        Self::lacking(Lack::NotRun(why.to_string()))
    }

    pub(super) fn of(checks: Vec<Check>, exit_code: i32, printed: &str, rules: &CheckRules) -> Self {
        let plain = text::plain(printed);
        let tests = || checks.iter().filter(|check| check.kind == CheckKind::Test);
        let count = tests().filter_map(|check| check.count).reduce(u32::saturating_add);
        let names: Vec<_> = checks.iter().flat_map(|check| &check.failures).collect();
        let shows_nothing = count.unwrap_or(0) == 0 && names.is_empty();
        // A script may swallow the exit code of the tests that it runs.
        let has_failed =
            exit_code != 0 || tests().any(|check| check.passed == Some(false) && !check.failures.is_empty());
        let lack = if shows_nothing
            && has_failed
            && (exit_code == 127 || rules.says(|facts| &facts.not_installed, &plain))
        {
            Some(Lack::NotInstalled)
        } else if shows_nothing && (count.is_some() && !has_failed || rules.says(|facts| &facts.nothing_ran, &plain)) {
            Some(Lack::NothingRan)
        } else {
            let is_silent = tests().next().is_some() && tests().all(|check| check.passed.is_none());
            (is_silent && !has_failed).then_some(Lack::EndedEarly)
        };
        let are_named = !names.is_empty();
        let failures = match (has_failed && lack.is_none(), are_named) {
            (false, _) => Vec::new(),
            (true, true) => names.into_iter().map(|name| Failure::new(name, POSITION.replace_all(name, ""))).collect(),
            (true, false) => failing_lines(&plain, exit_code, tests().next().is_some()),
        };
        let summary = checks.iter().filter(|check| check.summary.is_some()).max_by_key(|check| check.count);
        let summary = summary.and_then(|check| check.summary.clone());
        Self { lack, failures, are_named, count, summary, output: within_limit(printed), checks }
    }

    /// For `--verify`, whose exit code alone says whether it failed.
    pub(super) fn by_exit_code(mut self, exit_code: i32) -> Self {
        if exit_code == 0 {
            self.failures.clear();
            self.lack.take_if(|lack| *lack == Lack::EndedEarly);
        } else if self.lack.take().is_some() {
            self.failures = failing_lines(&text::plain(&self.output), exit_code, true);
        }
        self
    }

    /// Or not to its end.
    pub(super) fn was_not_run(&self) -> bool {
        matches!(self.lack, Some(Lack::NotRun(_) | Lack::TimedOut))
    }

    pub(super) fn passed(&self) -> Option<bool> {
        self.lack.is_none().then_some(self.failures.is_empty())
    }
}

impl Failure {
    fn new(shown: &str, key: impl Into<String>) -> Self {
        Self { key: key.into(), shown: text::brief(shown, FAILURE_BYTES) }
    }
}

/// Stands in for the names that no filter gave.
fn failing_lines(output: &str, exit_code: i32, is_test: bool) -> Vec<Failure> {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let located = lines.iter().enumerate().filter(|(_, line)| LOCATION.is_match(line)).map(|(at, line)| {
        let headline = at.checked_sub(1).filter(|_| line.trim_start().starts_with("-->"));
        headline.map_or_else(|| line.to_string(), |at| format!("{} {line}", lines[at]))
    });
    let mut failing: Vec<_> = located.take(MOST_FAILURES).collect();
    if is_test || failing.is_empty() {
        let errors = lines.iter().filter(|line| text::looks_like_error(line) && !LOCATION.is_match(line));
        failing.extend(errors.take(MOST_FAILURES).map(|line| line.to_string()));
    }
    if failing.is_empty() {
        failing.push(lines.last().map_or_else(|| format!("exit code {exit_code}"), |line| line.to_string()));
    }
    let key = |line: &str| VARYING.replace_all(line, "#$1").split_whitespace().collect::<String>();
    failing.iter().map(|line| Failure::new(line, key(line))).collect()
}

/// Those that `others` has too, and the rest. One that comes twice must come twice there.
pub(super) fn split(failures: &[Failure], others: &[Failure]) -> (Vec<Failure>, Vec<Failure>) {
    let mut left = std::collections::HashMap::<&str, usize>::new();
    others.iter().for_each(|other| *left.entry(&other.key).or_default() += 1);
    failures.iter().cloned().partition(|failure| {
        left.get_mut(failure.key.as_str()).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    })
}

pub(super) fn without(failures: &[Failure], others: &[Failure]) -> Vec<Failure> {
    split(failures, others).1
}

pub(super) fn shown(failures: Vec<Failure>) -> Vec<String> {
    const MOST_SHOWN: usize = 500;
    failures.into_iter().take(MOST_SHOWN).map(|failure| failure.shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn new_in(now: &str, before: &str, is_test: bool) -> Vec<String> {
        shown(without(&failing_lines(now, 1, is_test), &failing_lines(before, 1, is_test)))
    }

    #[test]
    fn a_finding_that_has_moved_is_old_and_a_second_of_its_kind_is_new() {
        let unused = |line: u32| format!("F401 `os` imported but unused\n --> src/a.py:{line}:8\n  |\n");
        let before = format!("{}Found 1 error.\n", unused(1));
        assert!(new_in(&format!("{}Found 1 error.\n", unused(30)), &before, false).is_empty());
        assert_eq!(new_in(&format!("{}{}Found 2 errors.\n", unused(1), unused(9)), &before, false).len(), 1);
        assert_eq!(new_in("src/a.py:1:1: E711 bad\n", &before, false), ["src/a.py:1:1: E711 bad"]);
    }

    #[test]
    fn a_scripts_failures_are_told_apart_by_their_lines() {
        let before = "FAIL test_1 (0.31s)\nFAIL test_2 (2ms)\n2 tests failed\n";
        assert!(new_in("FAIL test_2 (0.5s)\n1 test failed\n", before, true).is_empty());
        assert_eq!(new_in("FAIL test_3 (0.5s)\n1 test failed\n", before, true), ["FAIL test_3 (0.5s)"]);
        assert_eq!(new_in("", "all is well\n", true), ["exit code 1"]);
    }
}
