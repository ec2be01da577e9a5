//! Reads a TOML file's `[commands]` table.

use std::collections::BTreeMap;
use std::sync::Arc;

use pando_base::{Error, Result};

use crate::regexes::Pattern;
use crate::toml_table::Table;
use crate::{CommandFacts, Flags, Kind, Manifest, Plugin};

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "description", "wrappers", "global_flags", "data_commands", "data_patterns", "searches", "inline_patterns",
    "narrowing_variables", "test_paths", "test_markers",
];

pub(crate) struct CommandsPlugin {
    manifest: Manifest,
    facts: Arc<CommandFacts>,
}

impl CommandsPlugin {
    pub(crate) fn read(name: &str, table: &Table) -> Result<Self> {
        let description = table.value("description", "text")?.unwrap_or_default();
        let facts = CommandFacts {
            wrappers: flags(table, "wrappers")?,
            global_flags: flags(table, "global_flags")?,
            data_commands: texts(table, "data_commands")?,
            data_patterns: patterns(table, "data_patterns")?,
            searches: texts(table, "searches")?,
            inline_patterns: patterns(table, "inline_patterns")?,
            narrowing_variables: texts(table, "narrowing_variables")?,
            test_paths: patterns(table, "test_paths")?,
            test_markers: texts(table, "test_markers")?,
        };
        let manifest = Manifest { kind: Kind::Commands, name: name.to_owned(), description, ..Manifest::default() };
        Ok(Self { manifest, facts: Arc::new(facts) })
    }
}

impl Plugin for CommandsPlugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn command_facts(&self) -> Option<Arc<CommandFacts>> {
        Some(self.facts.clone())
    }
}

/// An empty text would match every command.
fn texts(table: &Table, key: &str) -> Result<Vec<String>> {
    let text = |node| match table.parse::<String>(node, key, "a list of texts in quotes")? {
        text if text.trim().is_empty() => {
            Err(Error::at(table.file, node.line, format!("{key} has an empty item; remove it")))
        }
        text => Ok(text),
    };
    table.items(key).iter().map(text).collect()
}

fn patterns(table: &Table, key: &str) -> Result<Pattern> {
    Pattern::any_in_ascii(texts(table, key)?).or_else(|reason| {
        // Compiling each alone finds the line of the wrong one.
        table.patterns(key)?;
        let line = table.node.get(key).map_or(table.node.line, |node| node.line);
        Err(Error::at(table.file, line, format!("{key}: {reason}; use fewer or plainer patterns, with ASCII classes")))
    })
}

fn flags(table: &Table, key: &str) -> Result<BTreeMap<String, Flags>> {
    let Some(node) = table.node.get(key) else { return Ok(BTreeMap::new()) };
    if !node.to_json().is_object() {
        return Err(Error::at(table.file, node.line, format!("{key} must be a table, as in [commands.{key}]")));
    }
    let mut all = BTreeMap::new();
    for (name, node) in node.entries() {
        let wrong = |problem: &dyn std::fmt::Display| Error::at(table.file, node.line, format!("{key}: {problem}"));
        if name.trim().is_empty() {
            return Err(wrong(&"a name is empty; give the command's leading words"));
        }
        let in_lower_case = node.entries().iter().map(|(key, value)| (key.to_lowercase(), value.to_json()));
        let given = if node.to_json().is_object() { in_lower_case.collect() } else { node.to_json() };
        all.insert(name.trim().to_owned(), serde_json::from_value(given).map_err(|cause| wrong(&cause))?);
    }
    Ok(all)
}
