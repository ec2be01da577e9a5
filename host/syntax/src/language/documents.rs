//! Markdown, JSON, TOML and YAML. Lists are not searched: their items repeat the same keys.

use super::Kind::*;
use super::rule::rule;
use super::{Language, PLAIN};

pub(super) static MARKDOWN: Language = Language { name: "markdown", files: ".md .markdown .mdx", ..PLAIN };

pub(super) static JSON: Language = Language {
    name: "json",
    files: ".json .jsonc",
    grammar: Some(|| tree_sitter_json::LANGUAGE.into()),
    rules: &[rule(Key, "pair").name("key").inside("object")],
    opaque: "array",
    assignment: ":",
    deepest: 2,
    ..PLAIN
};

pub(super) static TOML: Language = Language {
    name: "toml",
    files: ".toml Cargo.lock Pipfile",
    grammar: Some(|| tree_sitter_toml_ng::LANGUAGE.into()),
    rules: &[rule(Key, "table table_array_element").name("*").body("pair").inside("."), rule(Key, "pair").name("*")],
    ..PLAIN
};

pub(super) static YAML: Language = Language {
    name: "yaml",
    files: ".yaml .yml",
    grammar: Some(|| tree_sitter_yaml::LANGUAGE.into()),
    rules: &[
        rule(Key, "block_mapping_pair").name("key").around("value/block_mapping"),
        rule(Key, "block_mapping_pair flow_pair").name("key"),
    ],
    opaque: "block_sequence flow_sequence",
    assignment: ":",
    deepest: 2,
    ..PLAIN
};
