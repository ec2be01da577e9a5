//! Compiles a `.wasm` file to machine code, and caches the result.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use pando_base::{Error, Result, files, text};
use pando_plugin::PluginFile;
use wasmtime::Engine;
use wasmtime::component::Component;

/// Called with a plugin's name before a compile that may take seconds. What it returns is dropped afterwards.
pub type OnSlowCompile = Box<dyn Fn(&str) -> Box<dyn Any> + Send + Sync>;

const SLOW_FROM_BYTES: usize = 1 << 20;
const LARGEST_COMPILED: u64 = 1 << 30;
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub(crate) fn component(
    engine: &Engine,
    source: &PluginFile,
    cache: &Path,
    on_slow: &dyn Fn(&str) -> Box<dyn Any>,
) -> Result<Component> {
    if !source.bytes.starts_with(b"\0asm") {
        return Err(Error::plugin("this is not a WebAssembly file"));
    }
    let mut compatibility = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compatibility);
    let name = format!("{}-{:016x}", blake3::hash(&source.bytes), compatibility.finish());
    if let Some(component) = cached(engine, &cache.join(&name)) {
        return Ok(component);
    }
    let _progress = (source.bytes.len() >= SLOW_FROM_BYTES).then(|| on_slow(&source.label));
    let wrapped = source.bytes.starts_with(CORE_MODULE).then(|| wrap(&source.bytes)).transpose()?;
    let component = Component::from_binary(engine, wrapped.as_deref().unwrap_or(&source.bytes));
    let component = component
        .map_err(|cause| Error::plugin(format!("it does not compile: {}", text::brief(&format!("{cause:#}"), 400))))?;
    // Without a cache, the next start only takes longer.
    let _ = keep(&component, cache, &name);
    Ok(component)
}

/// Makes a component of a module that `wit-bindgen` has marked with its world.
fn wrap(module: &[u8]) -> Result<Vec<u8>> {
    let encoded = wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)
        .and_then(|mut encoder| encoder.encode());
    encoded.map_err(|cause| {
        let cause = format!("{cause:#}");
        let import = ["failed to resolve import `", "import interface named `"]
            .iter()
            .find_map(|start| cause.split(start).nth(1)?.split('`').next());
        match import.filter(|name| !name.starts_with("pando:")) {
            Some(name) => crate::contract::foreign_import(name),
            None => Error::plugin(format!(
                "this module is not built with wit-bindgen for a world of pando:plugin: {}",
                text::brief(&cause, 400)
            )),
        }
    })
}

/// A cached file is the hash of the code, then the code.
fn cached(engine: &Engine, path: &Path) -> Option<Component> {
    let bytes = files::read(path, LARGEST_COMPILED).ok()?;
    let (hash, code) = bytes.split_first_chunk::<32>()?;
    if blake3::hash(code) != *hash {
        return None;
    }
    // Marks it as in use, for pruning.
    let _ = std::fs::File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
    #[expect(unsafe_code, reason = "loading machine code cannot be checked")]
    // SAFETY: the bytes are what `keep` wrote to the user's own cache, as their hash shows.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn keep(component: &Component, cache: &Path, name: &str) -> std::io::Result<()> {
    let code = component.serialize().map_err(|cause| std::io::Error::other(cause.to_string()))?;
    files::create_private_folder(cache)?;
    files::write_atomically(&cache.join(name), &[blake3::hash(&code).as_bytes(), &code[..]].concat())?;
    for file in cache.read_dir()?.flatten() {
        if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_UNUSED_FOR) {
            std::fs::remove_file(file.path())?;
        }
    }
    Ok(())
}
