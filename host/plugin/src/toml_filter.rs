//! Reads filters that are rules, not code, in the dialects of Go Pando and of rtk.

use std::sync::Arc;

use pando_base::document::Node;
use pando_base::{Error, Result};
use serde_json::Value;

use crate::toml_rules::{Dialect, Rules, Shortcut};
use crate::toml_table::{Table, items};
use crate::{Call, CheckKind, CheckReport, Manifest, Plugin, Run};

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "description", "match_command", "strip_ansi", "replace", "match_output", "strip_lines_matching", "keep_lines_matching",
    "truncate_lines_at", "head_lines", "tail_lines", "max_lines", "on_empty", "filter_stderr", "tests",
    "commands", "sniff", "composable", "runner", "exclusive", "check",
];

pub(crate) struct TomlFilter {
    manifest: Manifest,
    label: String,
    rules: Rules,
    /// The kind of check that its commands are, passed or failed by their exit code.
    check: Option<CheckKind>,
    tests: Vec<Value>,
    /// What is wrong with the other filters of its file.
    pub(crate) skipped: Arc<[Error]>,
}

impl TomlFilter {
    pub(crate) fn read(name: &str, table: &Table, dialect: Dialect, outer_tests: Option<&Node>) -> Result<Self> {
        let manifest = Manifest {
            name: name.to_owned(),
            description: table.value("description", "text")?.unwrap_or_default(),
            commands: table.value("commands", "a list of commands")?.unwrap_or_default(),
            match_command: table.pattern("match_command")?.map(|pattern| pattern.to_string()),
            sniff: table.patterns("sniff")?.iter().map(ToString::to_string).collect(),
            composable: table.switch("composable")?,
            runner: table.switch("runner")?,
            exclusive: table.switch("exclusive")?,
            ..Manifest::default()
        };
        if manifest.matches_nothing() {
            return Err(table.missing("match_command"));
        }
        let tests = table.items("tests").iter().chain(outer_tests.map_or(&[][..], items)).map(Node::to_json).collect();
        let check = table.value("check", "\"test\", \"build\" or \"lint\"")?;
        let rules = Self::rules(table, dialect)?;
        Ok(Self { manifest, label: table.file.to_owned(), rules, check, tests, skipped: Arc::default() })
    }

    fn rules(table: &Table, dialect: Dialect) -> Result<Rules> {
        let replacement =
            |rule: Table| Ok((rule.required_pattern()?, rule.value("replacement", "text")?.unwrap_or_default()));
        let shortcut = |rule: Table| {
            let message = rule.value("message", "text")?.unwrap_or_default();
            Ok(Shortcut { pattern: rule.required_pattern()?, message, unless: rule.pattern("unless")? })
        };
        let limit = |key: &str| -> Result<Option<usize>> {
            let limit: Option<u32> = table.value(key, "a whole number, 0 or more")?;
            Ok(limit.filter(|limit| *limit > 0 || dialect == Dialect::Rtk).map(|limit| limit as usize))
        };
        let rules = Rules {
            dialect,
            strip_ansi: table.switch("strip_ansi")?,
            replace: table.tables("replace").map(replacement).collect::<Result<_>>()?,
            shortcuts: table.tables("match_output").map(shortcut).collect::<Result<_>>()?,
            strip: table.patterns("strip_lines_matching")?,
            keep: table.patterns("keep_lines_matching")?,
            width: limit("truncate_lines_at")?,
            head: limit("head_lines")?,
            tail: limit("tail_lines")?,
            most: limit("max_lines")?,
            on_empty: table.value("on_empty", "text")?,
        };
        if !rules.strip.is_empty() && !rules.keep.is_empty() {
            return Err(Error::at(
                table.file,
                table.node.line,
                "use strip_lines_matching or keep_lines_matching, not both",
            ));
        }
        Ok(rules)
    }
}

impl Plugin for TomlFilter {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn apply(&self, run: &Run, call: &Call) -> Result<Option<String>> {
        let result = self.rules.apply(&run.output, run.own_exit_code == Some(0), call);
        result.map(Some).map_err(|cause| Error::plugin(format!("{}: {cause}", self.label)))
    }

    fn check(&self, run: &Run, _call: &Call) -> Result<Option<CheckReport>> {
        Ok(self.check.map(|kind| CheckReport {
            kind,
            passed: run.own_exit_code.map(|code| code == 0),
            ..CheckReport::default()
        }))
    }

    fn inline_tests(&self) -> Result<Vec<Value>> {
        Ok(self.tests.clone())
    }

    fn skipped_in_file(&self) -> &[Error] {
        &self.skipped
    }
}
