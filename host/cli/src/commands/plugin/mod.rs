//! `pando plugin`

mod bench;
mod build;
mod cases;
mod eject;
mod fetch;
mod install;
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
use pando_base::Notices;
use pando_config::Config;
use pando_plugin::Registry;

use super::Setup;
use crate::commands::args::TestArgs;
use crate::wiring::Parts;

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// List the plugins in the order they are tried, what overrides what, and what failed to load
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Install plugins from a folder, a file or a git URL, once their tests pass; nothing is built
    Install(install::InstallArgs),
    /// Install again from the same source, once the tests pass
    Update {
        /// The name it was installed under; defaults to all of your own
        name: Option<String>,
        #[command(flatten)]
        flags: install::ChangeFlags,
    },
    /// Remove what was installed
    Remove {
        /// The name it was installed under
        name: String,
        #[command(flatten)]
        flags: install::ChangeFlags,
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
        /// Re-evaluate this stored goal's iterations, and fail if a verdict differs
        #[arg(long, value_name = "ID", conflicts_with = "thorough")]
        goal: Option<String>,
    },
    /// Measure time per call and tokens saved, on plugins' test cases
    Bench {
        /// A plugin's file, folder or name; defaults to every plugin in use
        path: Option<PathBuf>,
    },
    /// Copy a default plugin into the project, where it overrides the default
    Eject {
        /// A name that `pando plugin list` shows
        name: String,
    },
}

/// What the commands for a plugin's author work with.
pub(crate) struct Kit<'a> {
    config: &'a Config,
    plugins: &'a Registry,
    notices: &'a Notices,
    shows_logs: bool,
}

impl<'a> Kit<'a> {
    pub(super) fn new(parts: &'a Parts, setup: &Setup) -> Self {
        Self { config: &parts.config, plugins: &parts.plugins, notices: &parts.notices, shows_logs: setup.debug }
    }
}

pub(super) fn run(setup: &Setup, command: PluginCommand) -> Result<ExitCode> {
    let parts = setup.parts()?;
    let kit = &Kit::new(&parts, setup);
    match command {
        PluginCommand::List { json } => list::run(kit, json),
        PluginCommand::Install(args) => install::install(kit, args)?,
        PluginCommand::Update { name, flags } => return install::update(kit, name.as_deref(), flags),
        PluginCommand::Remove { name, flags } => install::remove(kit, &name, flags)?,
        PluginCommand::New(args) => new::run(kit, &args)?,
        PluginCommand::Build { name } => build::run(kit, &name)?,
        PluginCommand::Test { tests, goal: None } => return test::run(kit, &tests, None),
        PluginCommand::Test { tests, goal: Some(id) } => {
            let goal = parts.goals().find(Some(&id))?;
            let turns = parts.goals().turns(&goal, &parts.journal, &parts.gate)?;
            return replay::run(kit, tests.path.as_deref(), &goal, turns);
        }
        PluginCommand::Bench { path } => return bench::run(kit, path.as_deref()),
        PluginCommand::Eject { name } => eject::run(kit, &name)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Where a project keeps its own plugins.
fn project_folder(kit: &Kit) -> PathBuf {
    kit.config.project_root.join(".pando/plugins")
}

/// A path as the person can type it in a command.
fn typed(kit: &Kit, path: &std::path::Path) -> String {
    let shown = pando_base::files::shown(path, &kit.config.places.cwd);
    shlex::try_quote(&shown).map_or_else(|_| shown.clone(), Into::into)
}
