//! Reads the values of a table in a TOML plugin, with errors that give the file and the line.

use std::time::Instant;

use pando_base::document::{Content, Node, same_key};
use pando_base::{Error, Result, text};
use serde::de::DeserializeOwned;

use crate::regexes::Pattern;

pub(crate) struct Table<'a> {
    pub file: &'a str,
    pub node: &'a Node,
    /// No pattern is compiled after this.
    pub deadline: Instant,
}

impl Table<'_> {
    pub(crate) fn unknown_key(&self, known: &[&str]) -> Option<Error> {
        let (key, node) =
            self.node.entries().iter().find(|(key, _)| !known.iter().any(|known| same_key(known, key)))?;
        let advice = text::nearest(key, known.iter().copied()).map(|near| format!("; did you mean {near}?"));
        Some(Error::at(self.file, node.line, format!("unknown key {key}{}", advice.unwrap_or_default())))
    }

    pub(crate) fn value<T: DeserializeOwned>(&self, key: &str, allowed: &str) -> Result<Option<T>> {
        self.node.get(key).map(|node| self.parse(node, key, allowed)).transpose()
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, node: &Node, key: &str, allowed: &str) -> Result<T> {
        serde_json::from_value(node.to_json())
            .map_err(|_| Error::at(self.file, node.line, format!("{key} must be {allowed}")))
    }

    pub(crate) fn switch(&self, key: &str) -> Result<bool> {
        Ok(self.value(key, "true or false")?.unwrap_or_default())
    }

    pub(crate) fn compile(&self, node: &Node, key: &str) -> Result<Pattern> {
        let pattern: String = self.parse(node, key, "a regular expression in quotes")?;
        if Instant::now() > self.deadline {
            return Err(Error::at(
                self.file,
                node.line,
                "the patterns take too long to compile; use fewer or plainer ones",
            ));
        }
        Pattern::new(&pattern).map_err(|cause| Error::at(self.file, node.line, format!("{key}: {cause}")))
    }

    pub(crate) fn pattern(&self, key: &str) -> Result<Option<Pattern>> {
        self.node.get(key).filter(|node| node.to_json() != "").map(|node| self.compile(node, key)).transpose()
    }

    pub(crate) fn required_pattern(&self) -> Result<Pattern> {
        self.pattern("pattern")?.ok_or_else(|| self.missing("pattern"))
    }

    pub(crate) fn patterns(&self, key: &str) -> Result<Vec<Pattern>> {
        self.items(key).iter().map(|node| self.compile(node, key)).collect()
    }

    /// An empty text would match everything.
    pub(crate) fn texts(&self, key: &str) -> Result<Vec<String>> {
        let text = |node| match self.parse::<String>(node, key, "a list of texts in quotes")? {
            text if text.trim().is_empty() => {
                Err(Error::at(self.file, node.line, format!("{key} has an empty item; remove it")))
            }
            text => Ok(text),
        };
        self.items(key).iter().map(text).collect()
    }

    /// A list of patterns as one.
    pub(crate) fn any_pattern(&self, key: &str) -> Result<Pattern> {
        Pattern::any_in_ascii(self.texts(key)?).or_else(|reason| {
            // Compiling each alone finds the line of the wrong one.
            self.patterns(key)?;
            let line = self.node.get(key).map_or(self.node.line, |node| node.line);
            Err(Error::at(
                self.file,
                line,
                format!("{key}: {reason}; use fewer or plainer patterns, with ASCII classes"),
            ))
        })
    }

    pub(crate) fn items(&self, key: &str) -> &[Node] {
        self.node.get(key).map_or(&[], items)
    }

    pub(crate) fn tables(&self, key: &str) -> impl Iterator<Item = Table<'_>> {
        self.items(key).iter().map(|node| Table { node, ..*self })
    }

    pub(crate) fn missing(&self, key: &str) -> Error {
        Error::at(self.file, self.node.line, format!("{key} is missing"))
    }
}

/// One item counts as a list of one.
pub(crate) fn items(node: &Node) -> &[Node] {
    match &node.content {
        Content::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}
