//! TOML and JSON as one tree that remembers the line of every value.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::line_at;
use crate::{Error, Result};

#[derive(Debug)]
pub struct Node {
    pub line: usize,
    /// Where its value is in the text, in bytes.
    pub span: Range<usize>,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Node {
    pub fn from_toml(file: &str, text: &str) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|cause| toml_error(file, text, &cause))?;
        Ok(Self { line: 1, span: 0..text.len(), content: toml_table(text, table.get_ref()) })
    }

    pub fn from_json(file: &str, text: &str) -> Result<Self> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).map_err(|cause| {
            Error::at(file, cause.line_display(), format!("this is not valid JSON: {}", cause.kind()))
        })?;
        Ok(match parsed.value {
            Some(value) => json_node(text, &value),
            None => Self { line: 1, span: 0..text.len(), content: Content::Table(Vec::new()) },
        })
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Table(entries) => entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect(),
        }
    }

    /// The entries of a table; none for anything else.
    pub fn entries(&self) -> &[(String, Node)] {
        match &self.content {
            Content::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| same_key(name, key)).map(|(_, node)| node)
    }
}

/// Keys ignore case, and the `_` or `-` between words.
pub fn same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = char> {
        key.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

fn toml_error(file: &str, text: &str, cause: &toml::de::Error) -> Error {
    let line = line_at(text, cause.span().map_or(0, |span| span.start));
    let is_pasted = text.lines().nth(line - 1).is_some_and(|line| line.contains(['\u{a0}', '“', '”', '‘', '’']));
    let advice = if is_pasted { "; retype its curly quotes or non-breaking spaces" } else { "" };
    Error::at(file, line, format!("this is not valid TOML: {}{advice}", cause.message().trim()))
}

fn toml_table(text: &str, table: &DeTable) -> Content {
    Content::Table(table.iter().map(|(key, value)| (key.get_ref().to_string(), toml_node(text, value))).collect())
}

fn toml_node(text: &str, value: &Spanned<DeValue>) -> Node {
    let as_typed = || Value::from(text.get(value.span()).unwrap_or_default());
    let content = match value.get_ref() {
        DeValue::Table(table) => toml_table(text, table),
        DeValue::Array(items) => Content::List(items.iter().map(|item| toml_node(text, item)).collect()),
        DeValue::String(string) => Content::Scalar(string.as_ref().into()),
        DeValue::Boolean(flag) => Content::Scalar((*flag).into()),
        DeValue::Integer(number) => Content::Scalar(
            i64::from_str_radix(number.as_str(), number.radix()).map_or_else(|_| as_typed(), Value::from),
        ),
        DeValue::Float(number) => Content::Scalar(serde_json::from_str(number.as_str()).unwrap_or_else(|_| as_typed())),
        DeValue::Datetime(_) => Content::Scalar(as_typed()),
    };
    Node { line: line_at(text, value.span().start), span: value.span(), content }
}

fn json_node(text: &str, value: &ast::Value) -> Node {
    let content = match value {
        ast::Value::Object(object) => Content::Table(
            object
                .properties
                .iter()
                .map(|entry| (entry.name.as_str().to_owned(), json_node(text, &entry.value)))
                .collect(),
        ),
        ast::Value::Array(array) => Content::List(array.elements.iter().map(|item| json_node(text, item)).collect()),
        ast::Value::StringLit(string) => Content::Scalar(string.value.as_ref().into()),
        ast::Value::BooleanLit(flag) => Content::Scalar(flag.value.into()),
        ast::Value::NumberLit(number) => {
            Content::Scalar(serde_json::from_str(number.value).unwrap_or_else(|_| number.value.into()))
        }
        ast::Value::NullKeyword(_) => Content::Scalar(Value::Null),
    };
    Node { line: line_at(text, value.start()), span: value.start()..value.end(), content }
}
