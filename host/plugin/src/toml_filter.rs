//! Reads filters that are rules, not code, in the dialects of Go Pando and of rtk.

use std::sync::Arc;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Notices, Result, regexes, text};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::toml_rules::{Dialect, Rules, Shortcut};
use crate::{Call, CheckKind, CheckReport, Engine, Manifest, Plugin, Run, Source};

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "description", "match_command", "strip_ansi", "replace", "match_output", "strip_lines_matching", "keep_lines_matching",
    "truncate_lines_at", "head_lines", "tail_lines", "max_lines", "on_empty", "filter_stderr", "tests",
    "commands", "sniff", "composable", "runner", "check",
];

pub(super) struct TomlEngine {
    pub notices: Notices,
}

struct TomlFilter {
    manifest: Manifest,
    label: String,
    rules: Rules,
    /// The kind of check that its commands are, passed or failed by their exit code.
    check: Option<CheckKind>,
    tests: Vec<Value>,
}

impl Engine for TomlEngine {
    fn extension(&self) -> &'static str {
        "toml"
    }

    fn load(&self, source: &Source) -> Result<Vec<Arc<dyn Plugin>>> {
        let file = source.label.as_str();
        let root = Node::from_toml(file, &source.text()?)?;
        let dialect = match root.get("schema_version") {
            None => Dialect::Pando,
            Some(version) if version.to_json() == 1 => Dialect::Rtk,
            Some(version) => return Err(Error::at(file, version.line, "schema_version must be 1")),
        };
        let mut tables: Vec<_> = root.get("filters").map_or(&[][..], Node::entries).iter().collect();
        if tables.is_empty()
            && root.entries().iter().any(|(key, _)| !same_key(key, "schema_version") && !same_key(key, "filters"))
        {
            return Err(Error::at(file, 1, "no filter is defined; start one with [filters.NAME]"));
        }
        tables.sort_by_key(|(name, _)| name);
        let (mut filters, mut problems) = (Vec::<Arc<dyn Plugin>>::new(), Vec::new());
        for (name, node) in tables {
            let table = Table { file, node, dialect };
            if let Some(unknown) = table.unknown_key() {
                match dialect {
                    Dialect::Rtk => return Err(unknown),
                    Dialect::Pando => self.notices.warn(unknown.to_string()),
                }
            }
            match table.filter(name, root.get("tests").and_then(|tests| tests.get(name))) {
                Ok(filter) => filters.push(Arc::new(filter)),
                Err(problem) => problems.push(problem),
            }
        }
        if filters.is_empty() && !problems.is_empty() {
            return Err(problems.swap_remove(0));
        }
        problems.iter().for_each(|problem| self.notices.warn(format!("{problem}; that filter is skipped")));
        Ok(filters)
    }
}

struct Table<'a> {
    file: &'a str,
    node: &'a Node,
    dialect: Dialect,
}

impl Table<'_> {
    fn unknown_key(&self) -> Option<Error> {
        let (key, node) = self.node.entries().iter().find(|(key, _)| !KEYS.iter().any(|known| same_key(known, key)))?;
        let advice = text::nearest(key, KEYS.iter().copied()).map(|near| format!("; did you mean {near}?"));
        Some(Error::at(self.file, node.line, format!("unknown key {key}{}", advice.unwrap_or_default())))
    }

    fn filter(&self, name: &str, outer_tests: Option<&Node>) -> Result<TomlFilter> {
        let manifest = Manifest {
            name: name.to_owned(),
            description: self.value("description", "text")?.unwrap_or_default(),
            commands: self.value("commands", "a list of commands")?.unwrap_or_default(),
            match_command: self.pattern("match_command")?.map(|pattern| pattern.to_string()),
            sniff: self.patterns("sniff")?.iter().map(Regex::to_string).collect(),
            composable: self.switch("composable")?,
            runner: self.switch("runner")?,
            ..Manifest::default()
        };
        if manifest.matches_nothing() {
            return Err(self.missing("match_command"));
        }
        let tests = self.items("tests").iter().chain(outer_tests.map_or(&[][..], items)).map(Node::to_json).collect();
        let check = self.value("check", "\"test\", \"build\" or \"lint\"")?;
        Ok(TomlFilter { manifest, label: self.file.to_owned(), rules: self.rules()?, check, tests })
    }

    fn rules(&self) -> Result<Rules> {
        let replacement =
            |table: Table| Ok((table.required_pattern()?, table.value("replacement", "text")?.unwrap_or_default()));
        let shortcut = |table: Table| {
            let message = table.value("message", "text")?.unwrap_or_default();
            Ok(Shortcut { pattern: table.required_pattern()?, message, unless: table.pattern("unless")? })
        };
        let rules = Rules {
            dialect: self.dialect,
            strip_ansi: self.switch("strip_ansi")?,
            replace: self.tables("replace").map(replacement).collect::<Result<_>>()?,
            shortcuts: self.tables("match_output").map(shortcut).collect::<Result<_>>()?,
            strip: self.patterns("strip_lines_matching")?,
            keep: self.patterns("keep_lines_matching")?,
            width: self.limit("truncate_lines_at")?,
            head: self.limit("head_lines")?,
            tail: self.limit("tail_lines")?,
            most: self.limit("max_lines")?,
            on_empty: self.value("on_empty", "text")?,
        };
        if !rules.strip.is_empty() && !rules.keep.is_empty() {
            return Err(Error::at(
                self.file,
                self.node.line,
                "use strip_lines_matching or keep_lines_matching, not both",
            ));
        }
        Ok(rules)
    }

    fn value<T: DeserializeOwned>(&self, key: &str, allowed: &str) -> Result<Option<T>> {
        self.node.get(key).map(|node| self.parse(node, key, allowed)).transpose()
    }

    fn parse<T: DeserializeOwned>(&self, node: &Node, key: &str, allowed: &str) -> Result<T> {
        serde_json::from_value(node.to_json())
            .map_err(|_| Error::at(self.file, node.line, format!("{key} must be {allowed}")))
    }

    fn switch(&self, key: &str) -> Result<bool> {
        Ok(self.value(key, "true or false")?.unwrap_or_default())
    }

    fn limit(&self, key: &str) -> Result<Option<usize>> {
        let limit: Option<u32> = self.value(key, "a whole number, 0 or more")?;
        Ok(limit.filter(|limit| *limit > 0 || self.dialect == Dialect::Rtk).map(|limit| limit as usize))
    }

    fn compile(&self, node: &Node, key: &str) -> Result<Regex> {
        let pattern: String = self.parse(node, key, "a regular expression in quotes")?;
        regexes::compile(&pattern).map_err(|cause| Error::at(self.file, node.line, format!("{key}: {cause}")))
    }

    fn pattern(&self, key: &str) -> Result<Option<Regex>> {
        self.node.get(key).filter(|node| node.to_json() != "").map(|node| self.compile(node, key)).transpose()
    }

    fn required_pattern(&self) -> Result<Regex> {
        self.pattern("pattern")?.ok_or_else(|| self.missing("pattern"))
    }

    fn patterns(&self, key: &str) -> Result<Vec<Regex>> {
        self.items(key).iter().map(|node| self.compile(node, key)).collect()
    }

    fn items(&self, key: &str) -> &[Node] {
        self.node.get(key).map_or(&[], items)
    }

    fn tables(&self, key: &str) -> impl Iterator<Item = Table<'_>> {
        self.items(key).iter().map(|node| Table { node, ..*self })
    }

    fn missing(&self, key: &str) -> Error {
        Error::at(self.file, self.node.line, format!("{key} is missing"))
    }
}

fn items(node: &Node) -> &[Node] {
    match &node.content {
        Content::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

impl Plugin for TomlFilter {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn apply(&self, run: &Run, call: &Call) -> Result<Option<String>> {
        self.rules.apply(&run.output, call).map(Some).map_err(|cause| Error::plugin(format!("{}: {cause}", self.label)))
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
}
