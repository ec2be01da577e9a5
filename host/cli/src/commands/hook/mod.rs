//! `pando hook`

mod claude;
mod settings;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Subcommand, ValueEnum};
use pando_base::files;
use pando_config::Places;

pub(super) use self::claude::answer as answer_claude;
use super::Setup;
use crate::terminal::say;

#[derive(Subcommand)]
pub(crate) enum HookCommand {
    /// Handle one PostToolUse event; Claude Code runs this automatically
    Claude,
    /// Add the hook to an agent's settings
    Install(Target),
    /// Remove the hook from an agent's settings
    Uninstall(Target),
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The agent whose settings to change: claude
    #[arg(value_enum, ignore_case = true)]
    agent: Agent,

    /// Change this project's .claude/settings.local.json, not the user's settings
    #[arg(long)]
    project: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Agent {
    Claude,
}

pub(super) fn set_up(setup: &Setup, command: HookCommand) -> Result<()> {
    let (target, hook) = match command {
        HookCommand::Claude => return Ok(()),
        HookCommand::Install(target) => (target, Some(format!("{} hook claude", own_name(&setup.places)?))),
        HookCommand::Uninstall(target) => (target, None),
    };
    let file = settings_file(&setup.places, &target)?;
    let news = match (settings::set_hook(&file, hook.as_deref())?, hook.is_some()) {
        (true, true) => "Claude Code's next session will get shortened output. The hook is now in",
        (false, true) => "The hook is already in",
        (true, false) => "Removed the hook from",
        (false, false) => "The hook is not in",
    };
    say(&format!("{news} {}", file.display()));
    Ok(())
}

fn settings_file(places: &Places, Target { agent: Agent::Claude, project }: &Target) -> Result<PathBuf> {
    let own_folder =
        places.variable("CLAUDE_CONFIG_DIR").map(|path| files::expand(path, &places.cwd, places.home.as_deref()));
    Ok(match own_folder {
        _ if *project => places.project_root().join(".claude/settings.local.json"),
        Some(folder) => folder.join("settings.json"),
        None => places.home.as_ref().context("cannot find the home folder; set HOME")?.join(".claude/settings.json"),
    })
}

/// How a shell runs this program: as `pando` if the `PATH` leads to it, which outlasts an upgrade.
fn own_name(places: &Places) -> Result<String> {
    let program = files::real_path(&std::env::current_exe().context("cannot find pando's own file")?);
    let mut on_path =
        std::env::split_paths(places.variable("PATH").unwrap_or_default()).map(|folder| folder.join("pando"));
    if on_path.find(|path| path.is_file()).is_some_and(|path| files::real_path(&path) == program) {
        return Ok("pando".to_owned());
    }
    Ok(shlex::try_quote(&program.to_string_lossy())?.into_owned())
}
