//! What plugins can teach the host about checks: which a project has, which may be repeated, and what belongs to them.

use std::collections::BTreeMap;

use crate::CheckKind;
use crate::regexes::Pattern;

/// The `[checks]` table of one file. `plugins/checks.toml` explains each key.
#[derive(Debug)]
pub struct CheckFacts {
    pub project: Vec<ProjectCheck>,
    pub test_commands: Pattern,
    pub nothing_ran: Pattern,
    pub not_installed: Pattern,
    pub repeatable: Pattern,
    pub side_effects: Pattern,
    pub safe_flags: BTreeMap<String, String>,
    pub whole_selections: Pattern,
    pub harness_paths: Pattern,
    pub installed_paths: Pattern,
    pub test_words: Pattern,
    pub source_paths: Pattern,
    pub test_parts: Vec<TestPart>,
    pub variables: BTreeMap<String, String>,
    pub goals_about: BTreeMap<CheckKind, Pattern>,
    pub copy_variables: BTreeMap<String, String>,
}

/// A command that checks a folder with certain files.
#[derive(Debug)]
pub struct ProjectCheck {
    pub kind: CheckKind,
    pub command: String,
    pub files: Vec<String>,
    pub contains: Option<Pattern>,
    /// Of one group and kind, only the first that gives a result counts.
    pub group: String,
    /// The files only suggest it, so any whole run of its kind stands for it.
    pub is_guess: bool,
    /// It checks the folders below too.
    pub is_recursive: bool,
}

/// The parts of a file that belong to the tests, where the rest of it is code.
#[derive(Debug)]
pub struct TestPart {
    pub path: Pattern,
    pub pattern: Pattern,
    pub is_harness: bool,
}

impl CheckFacts {
    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let of_commands = [&self.test_commands, &self.repeatable, &self.side_effects, &self.whole_selections];
        let others = [&self.nothing_ran, &self.not_installed, &self.harness_paths, &self.installed_paths];
        let others = others.into_iter().chain([&self.test_words, &self.source_paths]).chain(self.goals_about.values());
        let of_parts = self.test_parts.iter().flat_map(|part| [&part.path, &part.pattern]);
        of_commands.into_iter().chain(others).chain(of_parts).chain(self.project.iter().flat_map(|it| &it.contains))
    }
}
