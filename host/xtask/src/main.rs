//! Chores of the repository: generated files, benchmarks, end-to-end tests and packaging.

mod bench;
mod dist;
mod e2e;
mod generate;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use pando::wiring::Parts;
use pando_base::Notices;
use pando_config::{Config, Places};

#[derive(Parser)]
enum Task {
    /// Write the generated pages of the manual and the index of default plugins
    Generate {
        /// Fail if one is out of date, and write nothing
        #[arg(long)]
        check: bool,
    },
    /// Measure speed and memory against their targets, in a release build
    Bench { topics: Vec<String> },
    /// One topic of `bench`, in this process
    #[command(hide = true)]
    Measure { topic: String },
    /// Run the tests that need real clients and guest toolchains, after installing those
    E2e { filter: Option<String> },
    /// Lint the page's scripts and those of the tests, and check the page's types
    Lint,
    /// Pack the release binary with its completions, man pages, schema and manual
    Dist,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Generate { check } => generate::run(check),
        Task::Bench { topics } => bench::run(&topics),
        Task::Measure { topic } => bench::measure(&topic),
        Task::E2e { filter } => e2e::run(filter.as_deref()),
        Task::Dist => dist::run(),
        Task::Lint => e2e::lint(),
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is two folders below the root").to_owned()
}

/// Where Cargo puts a release build. This program is in `examples`, in a profile's folder.
fn release_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(3).context("xtask is not in a target folder")?.join("release"))
}

fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).current_dir(root());
    // Cargo sets these for xtask itself, and build scripts that watch them would run again.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.starts_with(start)))
    {
        command.env_remove(name);
    }
    command
}

fn add_guest_target() -> Result<()> {
    succeed(Command::new("rustup").args(["target", "add", "wasm32-unknown-unknown"]))
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{} failed", command.get_program().display());
    Ok(())
}

/// Pando's parts with default settings, whose project and data are in `folder`.
fn parts_in(folder: &Path) -> Result<Parts> {
    let [cwd, config, data, cache] = ["project", "config", "data", "cache"].map(|name| folder.join(name));
    std::fs::create_dir_all(&cwd)?;
    let (places, notices) =
        (Places { cwd, config, data, cache, home: Some(folder.to_owned()), ..Places::default() }, Notices::default());
    notices.listen(|warning| eprintln!("warning: {warning}"));
    Ok(Parts::new(Config::load(places, false, &notices)?, notices, Default::default()))
}
