//! `pando plugin build`

use super::Kit;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use pando_base::{Error, files};
use pando_plugin::{PluginEntry, plugin_files};
use serde_json::Value;

use super::{new, project_folder, selection, typed};
use crate::terminal::{self, Spinner, say};

const RUST_TARGET: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "install Rust from https://rustup.rs, then run `rustup target add wasm32-unknown-unknown`";
const INSTALL_PYTHON: &str = "install it with `pip install componentize-py`";
const LARGEST_PYPROJECT: u64 = 1 << 20;

pub(super) fn run(kit: &Kit, name: &Path) -> Result<()> {
    let mut places = [kit.config.places.cwd.join(name), project_folder(kit).join(name)].into_iter();
    let Some(folder) = places.find_map(|place| place.canonicalize().ok().filter(|place| place.is_dir())) else {
        bail!("there is no folder {}; `pando plugin new` makes one", name.display());
    };
    let path = typed(kit, &folder);
    let wasm = if folder.join("Cargo.toml").is_file() {
        rust(kit, &folder)?
    } else if folder.join("pyproject.toml").is_file() {
        python(&folder)?
    } else {
        ensure!(!plugin_files(&folder).is_empty(), "{path} has no Cargo.toml or pyproject.toml, so nothing to build");
        selection::loaded(kit, &folder)?;
        // A clone lacks them, as git ignores them.
        if folder.join(".luarc.json").is_file() {
            for (name, text) in new::lua_types() {
                let file = folder.join(name);
                files::write_atomically(&file, text.as_bytes()).map_err(|cause| Error::io("write", &file, cause))?;
            }
        }
        say(&format!("{path} needs no build. Next: pando plugin test {path}"));
        return Ok(());
    };
    let file = folder.join(folder.file_name().unwrap_or_default()).with_added_extension("wasm");
    files::write_atomically(&file, &wasm).map_err(|cause| Error::io("write", &file, cause))?;
    // This also fills the cache, so that the first real call is quick.
    kit.plugins.load(&file)?;
    let size = terminal::grouped(wasm.len().div_ceil(1000) as u64);
    say(&format!("Built {} ({size} kB). Next: pando plugin test {path}", typed(kit, &file)));
    Ok(())
}

fn rust(kit: &Kit, folder: &Path) -> Result<Vec<u8>> {
    supply_wit(folder)?;
    let arguments = ["build", "--release", "--target", RUST_TARGET, "--message-format=json-render-diagnostics"];
    let built = tool("cargo", &arguments, folder, INSTALL_RUST)?;
    if !built.status.success() {
        let rustc = kit.config.places.variable("RUSTC").unwrap_or("rustc");
        let found = tool(rustc, &["--print", "target-libdir", "--target", RUST_TARGET], folder, INSTALL_RUST)?;
        ensure!(
            Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_dir(),
            "Rust's target {RUST_TARGET} is not installed; run `rustup target add {RUST_TARGET}`"
        );
        bail!("cargo could not build {}; its errors are above", typed(kit, folder));
    }
    // Only Cargo knows where its settings and variables have put the file.
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().map_while(Result::ok);
    let artifacts =
        messages.filter_map(|message| serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()).ok());
    let module = artifacts.flatten().filter(|file| file.extension() == Some(OsStr::new("wasm"))).last();
    let module = module.context("cargo made no .wasm file; Cargo.toml needs [lib] with crate-type = [\"cdylib\"]")?;
    Ok(std::fs::read(&module).map_err(|cause| Error::io("read", &module, cause))?)
}

fn python(folder: &Path) -> Result<Vec<u8>> {
    let project = folder.join("pyproject.toml");
    let settings: toml::Table =
        files::read_text(&project, LARGEST_PYPROJECT)?.parse().map_err(|cause| Error::io("read", &project, cause))?;
    let Some(world) = settings.get("tool").and_then(|tool| tool.get("pando")?.get("world")?.as_str()) else {
        bail!(
            "{} needs [tool.pando] with world = \"output-filter\", \"read-strategy\" or \"goal-evaluator\"",
            project.display()
        );
    };
    supply_wit(folder)?;
    let _progress = Spinner::new("Running componentize-py");
    let componentize = |arguments: &[&str]| {
        let arguments = [&["--quiet", "--wit-path", "wit", "--world", world], arguments].concat();
        let ran = tool("componentize-py", &arguments, folder, INSTALL_PYTHON)?;
        ensure!(ran.status.success(), "componentize-py could not build {}; its errors are above", folder.display());
        Ok(())
    };
    // Types for the editor. The tool refuses to write over old ones.
    let _ = std::fs::remove_dir_all(folder.join(".bindings"));
    componentize(&["bindings", ".bindings"])?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let component = scratch.path().join("app.wasm");
    let entry = scratch.path().join("entry");
    files::write_atomically(&entry.join("pando_entry.py"), include_bytes!("templates/python/pando_entry.py"))
        .context("cannot write to a temporary folder")?;
    let paths = ["--python-path", ".", "--python-path", &entry.to_string_lossy()];
    componentize(
        &[&["componentize", "--stub-wasi", "pando_entry", "--output", &component.to_string_lossy()], &paths[..]]
            .concat(),
    )?;
    Ok(std::fs::read(&component).map_err(|cause| Error::io("read", &component, cause))?)
}

/// A project that was copied without its contract, or with only a link to it, gets this pando's.
fn supply_wit(folder: &Path) -> Result<(), Error> {
    let wit = folder.join("wit");
    if wit.exists() {
        return Ok(());
    }
    let _ = std::fs::remove_file(&wit);
    files::write_atomically(&wit.join("plugin.wit"), pando_wasm::WIT.as_bytes())
        .map_err(|cause| Error::io("write", &wit, cause))
}

/// Runs a program of a guest's toolchain, with its stderr on the person's.
fn tool(program: &str, arguments: &[&str], folder: &Path, install: &str) -> Result<Output> {
    match Command::new(program).args(arguments).current_dir(folder).stderr(Stdio::inherit()).output() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => bail!("{program} is not on PATH; {install}"),
        ran => ran.with_context(|| format!("cannot run {program}")),
    }
}

/// Testing yesterday's build by mistake costs an author more time than any other slip.
pub(super) fn warn_if_outdated(kit: &Kit, entry: &PluginEntry) {
    let Some(wasm) = entry.source.path.as_deref().filter(|_| entry.engine() == "wasm") else { return };
    let Some(folder) = wasm.parent().filter(|folder| folder.file_name() == wasm.file_stem()) else { return };
    let changed = |path: &Path| path.metadata().and_then(|stat| stat.modified()).ok();
    let mut sources =
        [folder.to_owned(), folder.join("src")].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let is_source = |path: &Path| path.extension().is_some_and(|extension| extension == "rs" || extension == "py");
    if let Some(newer) = sources.find(|file| is_source(&file.path()) && changed(&file.path()) > changed(wasm)) {
        let (source, folder) = (typed(kit, &newer.path()), typed(kit, folder));
        kit.notices.warn(format!("{source} is newer than {}; run `pando plugin build {folder}`", entry.source.label));
    }
}
