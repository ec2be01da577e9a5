//! `pando plugin`

mod bench;
mod build;
mod eject;
mod list;
mod new;
pub(crate) mod record;
mod replay;
mod selection;
pub(super) mod test;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use pando_core::Host;

use crate::args::TestArgs;

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// Show each chain in order, what overrides what, and what failed to load
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make a folder with a working plugin and its tests
    New(new::NewArgs),
    /// Compile a Rust or Python plugin to NAME/NAME.wasm
    Build {
        /// The plugin's folder
        #[arg(default_value = ".")]
        name: PathBuf,
    },
    /// Run plugins' tests, or replay a goal through an evaluator
    Test {
        #[command(flatten)]
        tests: TestArgs,
        /// Judge this stored goal's iterations again, and fail if a verdict differs
        #[arg(long, value_name = "ID", conflicts_with = "thorough")]
        goal: Option<String>,
    },
    /// Measure time per call and tokens saved, on plugins' test cases
    Bench {
        /// A plugin's file, folder or name; without it, every plugin in use
        path: Option<PathBuf>,
    },
    /// Copy a default plugin into the project, where it overrides the default
    Eject {
        /// A name that `pando plugin list` shows
        name: String,
    },
}

pub(super) fn run(host: &Host, command: PluginCommand) -> Result<ExitCode> {
    match command {
        PluginCommand::List { json } => list::run(host, json),
        PluginCommand::New(args) => new::run(host, &args)?,
        PluginCommand::Build { name } => build::run(host, &name)?,
        PluginCommand::Test { tests, goal: None } => return test::run(host, &tests, None),
        PluginCommand::Test { tests, goal: Some(id) } => return replay::run(host, tests.path.as_deref(), &id),
        PluginCommand::Bench { path } => return bench::run(host, path.as_deref()),
        PluginCommand::Eject { name } => eject::run(host, &name)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Where a project keeps its own plugins.
fn project_folder(host: &Host) -> PathBuf {
    host.config.project_root.join(".pando/plugins")
}

/// A path as the person can type it in a command.
fn typed(host: &Host, path: &std::path::Path) -> String {
    let shown = pando_base::files::shown(path, &host.config.places.cwd);
    shlex::try_quote(&shown).map_or_else(|_| shown.clone(), Into::into)
}
