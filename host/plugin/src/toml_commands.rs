//! Reads a TOML file's `[commands]` table.

use std::collections::BTreeMap;
use std::sync::Arc;

use pando_base::{Error, Result};

use crate::toml_table::Table;
use crate::{CommandFacts, Flags, Kind, Manifest, Plugin};

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "description", "wrappers", "global_flags", "data_commands", "data_patterns", "searches", "inline_patterns",
    "narrowing_variables", "test_paths", "test_markers", "brief_patterns", "filterable_data",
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
            data_commands: table.texts("data_commands")?,
            filterable_data: table.texts("filterable_data")?,
            data_patterns: table.any_pattern("data_patterns")?,
            brief_patterns: table.any_pattern("brief_patterns")?,
            searches: table.texts("searches")?,
            inline_patterns: table.any_pattern("inline_patterns")?,
            narrowing_variables: table.texts("narrowing_variables")?,
            test_paths: table.any_pattern("test_paths")?,
            test_markers: table.texts("test_markers")?,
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
