//! Reads a TOML file's `[checks]` table.

use std::sync::Arc;

use pando_base::{Error, Result};

use crate::toml_table::Table;
use crate::{CheckFacts, CheckKind, Kind, Manifest, Plugin, ProjectCheck, TestPart};

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "description", "project", "test_commands", "nothing_ran", "not_installed", "repeatable", "side_effects",
    "safe_flags", "whole_selections", "harness_paths", "installed_paths", "test_parts", "copy_variables",
    "test_words", "source_paths", "variables", "goals_about_tests", "goals_about_builds", "goals_about_lints",
];
const GOALS_ABOUT: [(CheckKind, &str); 3] = [
    (CheckKind::Test, "goals_about_tests"),
    (CheckKind::Build, "goals_about_builds"),
    (CheckKind::Lint, "goals_about_lints"),
];
const PROJECT_KEYS: &[&str] = &["kind", "command", "files", "contains", "group", "guess", "recursive"];
const PART_KEYS: &[&str] = &["path", "pattern", "harness"];

pub(crate) struct ChecksPlugin {
    manifest: Manifest,
    facts: Arc<CheckFacts>,
}

impl ChecksPlugin {
    pub(crate) fn read(name: &str, table: &Table) -> Result<Self> {
        let texts_by_name = |key| Result::<_>::Ok(table.value(key, "a table of texts")?.unwrap_or_default());
        let facts = CheckFacts {
            project: table.tables("project").map(|row| project_check(&row)).collect::<Result<_>>()?,
            test_commands: table.any_pattern("test_commands")?,
            nothing_ran: table.any_pattern("nothing_ran")?,
            not_installed: table.any_pattern("not_installed")?,
            repeatable: table.any_pattern("repeatable")?,
            side_effects: table.any_pattern("side_effects")?,
            safe_flags: texts_by_name("safe_flags")?,
            whole_selections: table.any_pattern("whole_selections")?,
            harness_paths: table.any_pattern("harness_paths")?,
            installed_paths: table.any_pattern("installed_paths")?,
            test_words: table.any_pattern("test_words")?,
            source_paths: table.any_pattern("source_paths")?,
            test_parts: table.tables("test_parts").map(|row| test_part(&row)).collect::<Result<_>>()?,
            variables: texts_by_name("variables")?,
            goals_about: GOALS_ABOUT
                .into_iter()
                .map(|(kind, key)| Ok((kind, table.any_pattern(key)?)))
                .collect::<Result<_>>()?,
            copy_variables: texts_by_name("copy_variables")?,
        };
        let description = table.value("description", "text")?.unwrap_or_default();
        let manifest = Manifest { kind: Kind::Checks, name: name.to_owned(), description, ..Manifest::default() };
        Ok(Self { manifest, facts: Arc::new(facts) })
    }
}

impl Plugin for ChecksPlugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn check_facts(&self) -> Option<Arc<CheckFacts>> {
        Some(self.facts.clone())
    }
}

fn project_check(row: &Table) -> Result<ProjectCheck> {
    row.unknown_key(PROJECT_KEYS).map_or(Ok(()), Err)?;
    let kind = row.value("kind", "\"test\", \"build\" or \"lint\"")?.unwrap_or_default();
    if kind == CheckKind::Verify {
        return Err(Error::at(row.file, row.node.line, "kind must be \"test\", \"build\" or \"lint\""));
    }
    let command = row.value::<String>("command", "text")?.filter(|command| !command.trim().is_empty());
    let command = command.ok_or_else(|| row.missing("command"))?;
    let files = Some(row.texts("files")?).filter(|files| !files.is_empty()).ok_or_else(|| row.missing("files"))?;
    Ok(ProjectCheck {
        kind,
        files,
        contains: row.pattern("contains")?,
        group: row.value("group", "text")?.unwrap_or_else(|| command.clone()),
        command,
        is_guess: row.switch("guess")?,
        is_recursive: row.switch("recursive")?,
    })
}

fn test_part(row: &Table) -> Result<TestPart> {
    row.unknown_key(PART_KEYS).map_or(Ok(()), Err)?;
    let path = row.pattern("path")?.ok_or_else(|| row.missing("path"))?;
    Ok(TestPart { path, pattern: row.required_pattern()?, is_harness: row.switch("harness")? })
}
