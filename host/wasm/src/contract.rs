//! Finds which world a component implements, or explains to its author why it implements none.

use pando_base::{Error, Result, text};
use pando_plugin::Kind;
use wasmparser::{Parser, Payload};
use wasmtime::component::Component;

/// The newest contract, for authors to build against.
pub const WIT: &str = include_str!("../../../wit/1.0.0/plugin.wit");

const PACKAGE: &str = "pando:plugin/";
const VERSION: &str = "1.0.0";

pub(crate) fn kind_of(engine: &wasmtime::Engine, component: &Component) -> Result<Kind> {
    let shape = component.component_type();
    for (name, _) in shape.imports(engine).filter(|(name, _)| name.contains(':')) {
        match name.strip_prefix(PACKAGE).map(|rest| rest.split_once('@').map_or("none", |(_, version)| version)) {
            Some(VERSION) => {}
            Some(version) => {
                return Err(Error::plugin(format!(
                    "it is built for pando:plugin version {version}, and this pando has {VERSION}"
                )));
            }
            None => return Err(foreign_import(name)),
        }
    }
    let exports: Vec<_> = shape.exports(engine).map(|(name, _)| name).collect();
    match kind_with(&exports) {
        Some(kind) if exports.contains(&"describe") => Ok(kind),
        _ => {
            let exports = if exports.is_empty() { "nothing".to_owned() } else { text::brief(&exports.join(", "), 200) };
            Err(Error::plugin(format!(
                "it exports {exports}, which is none of the worlds output-filter, read-strategy and goal-evaluator \
                 of pando:plugin@{VERSION}"
            )))
        }
    }
}

fn kind_with(exports: &[&str]) -> Option<Kind> {
    let kinds = [("apply", Kind::Filter), ("read-file", Kind::Read), ("evaluate", Kind::Evaluator)];
    kinds.into_iter().find(|(export, _)| exports.contains(export)).map(|(_, kind)| kind)
}

/// By the exports of the outermost component or module, which takes no compiling.
pub(crate) fn kind_uncompiled(bytes: &[u8]) -> Option<Kind> {
    let (mut exports, mut depth) = (Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.ok()? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().map_while(|it| Some(it.ok()?.name)))
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().map_while(|it| Some(it.ok()?.name.name)))
            }
            _ => {}
        }
    }
    kind_with(&exports)
}

pub(crate) fn foreign_import(name: &str) -> Error {
    Error::plugin(format!(
        "it imports {name}, and a plugin may import only pando:plugin; build Rust for wasm32-unknown-unknown, and Python with --stub-wasi"
    ))
}
