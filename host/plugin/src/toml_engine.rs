//! Loads a TOML file's plugins: its `[filters.NAME]` tables, its `[commands]` and its `[checks]`.

use std::sync::Arc;
use std::time::Instant;

use pando_base::document::{Node, same_key};
use pando_base::{Error, Notices, Result};

use crate::budget::LOAD_TIME;
use crate::toml_checks::{self, ChecksPlugin};
use crate::toml_commands::{self, CommandsPlugin};
use crate::toml_filter::{self, TomlFilter};
use crate::toml_rules::Dialect;
use crate::toml_table::Table;
use crate::{Engine, Plugin, PluginFile};

type ReadFacts = fn(&str, &Table) -> Result<Arc<dyn Plugin>>;

const TABLES_OF_FACTS: [(&str, &[&str], ReadFacts); 2] = [
    ("commands", toml_commands::KEYS, |name, table| Ok(Arc::new(CommandsPlugin::read(name, table)?))),
    ("checks", toml_checks::KEYS, |name, table| Ok(Arc::new(ChecksPlugin::read(name, table)?))),
];

pub(crate) struct TomlEngine {
    pub notices: Notices,
}

impl Engine for TomlEngine {
    fn extension(&self) -> &'static str {
        "toml"
    }

    fn load(&self, source: &PluginFile) -> Result<Vec<Arc<dyn Plugin>>> {
        let file = source.label.as_str();
        let root = Node::from_toml(file, &source.text()?)?;
        let deadline = Instant::now() + LOAD_TIME;
        let mut plugins = self.filters(file, &root, deadline)?;
        for (key, keys, read) in TABLES_OF_FACTS {
            let Some(node) = root.get(key).filter(|node| !node.entries().is_empty()) else { continue };
            let table = Table { file, node, deadline };
            if let Some(unknown) = table.unknown_key(keys) {
                self.notices.warn(unknown.to_string());
            }
            match read(source.stem(), &table) {
                Ok(plugin) => plugins.push(plugin),
                Err(problem) if plugins.is_empty() => return Err(problem),
                Err(problem) => self.notices.warn(format!("{problem}; [{key}] is skipped")),
            }
        }
        let is_stray = |(key, _): &(String, Node)| !same_key(key, "schema_version") && !same_key(key, "filters");
        if plugins.is_empty() && root.entries().iter().any(is_stray) {
            return Err(Error::at(file, 1, "no filter is defined; start one with [filters.NAME]"));
        }
        Ok(plugins)
    }
}

impl TomlEngine {
    /// A filter that is wrong is skipped with a warning, unless all of them are.
    fn filters(&self, file: &str, root: &Node, deadline: Instant) -> Result<Vec<Arc<dyn Plugin>>> {
        let dialect = match root.get("schema_version") {
            None => Dialect::Pando,
            Some(version) if version.to_json() == 1 => Dialect::Rtk,
            Some(version) => return Err(Error::at(file, version.line, "schema_version must be 1")),
        };
        let mut tables: Vec<_> = root.get("filters").map_or(&[][..], Node::entries).iter().collect();
        tables.sort_by_key(|(name, _)| name);
        let (mut filters, mut problems) = (Vec::new(), Vec::new());
        for (name, node) in tables {
            let table = Table { file, node, deadline };
            if let Some(unknown) = table.unknown_key(toml_filter::KEYS) {
                match dialect {
                    Dialect::Rtk => return Err(unknown),
                    Dialect::Pando => self.notices.warn(unknown.to_string()),
                }
            }
            match TomlFilter::read(name, &table, dialect, root.get("tests").and_then(|tests| tests.get(name))) {
                Ok(filter) => filters.push(filter),
                Err(problem) if Instant::now() > deadline => return Err(problem),
                Err(problem) => problems.push(problem),
            }
        }
        if filters.is_empty() && !problems.is_empty() {
            return Err(problems.swap_remove(0));
        }
        problems.iter().for_each(|problem| self.notices.warn(format!("{problem}; that filter is skipped")));
        let skipped: Arc<[Error]> = problems.into();
        let with_skipped = |mut filter: TomlFilter| -> Arc<dyn Plugin> {
            filter.skipped = skipped.clone();
            Arc::new(filter)
        };
        Ok(filters.into_iter().map(with_skipped).collect())
    }
}
