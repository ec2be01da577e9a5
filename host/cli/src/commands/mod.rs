//! One module for each command.

pub(crate) mod args;
mod auth;
mod config;
mod demo;
mod doctor;
mod filter;
pub(crate) mod first_prompt;
mod found_settings;
mod gain;
mod goal;
mod headless;
mod hook;
mod index;
mod instructions;
mod live;
mod manual;
mod mcp;
mod models;
mod piped;
mod plugin;
mod read;
mod run;
mod serve;
mod session;
mod tools;
mod trust;
mod tui;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use pando_base::{Error, files};
use pando_config::{LimitFlags, Places, agent_mark};
use pando_shorten::read::Wanted;

use self::hook::HookCommand;
use crate::commands::args::{Args, Command, GoalCommand};
use crate::setup::Setup;
use crate::{terminal, wiring};

pub(crate) fn run(mut args: Args) -> Result<ExitCode> {
    if let Some(Command::Hook(HookCommand::Claude)) = args.command {
        hook::answer_claude(args.trust, args.extra_config.as_deref());
        return Ok(ExitCode::SUCCESS);
    }
    let places = Places::of_process(args.cwd.as_deref())?;
    let extra_config = args.extra_config.as_deref().map(|file| find_config(file, &places)).transpose()?;
    let setup = Setup { places, extra_config, trust: args.trust, debug: args.debug };
    if args.prompt.is_some() && args.agent.session.limits() != LimitFlags::default() {
        terminal::warn("the --max flags limit only goals; to run this as one, use --goal in place of --prompt");
    }
    // These are the person's own. Any other may start a model's commands, a server or a project's program.
    if !matches!(
        args.command,
        Some(Command::Trust { .. } | Command::Run { .. } | Command::Goal(GoalCommand::Say { .. }))
    ) {
        agent_mark::set(&setup.places);
    }
    let implied = args.acp_server.then(|| Command::Acp(Default::default()));
    let Some(command) = args.command.take().or(implied) else { return headless::start(&setup, args) };
    if args.goal.is_some() || args.prompt.is_some() {
        bail!("--goal and --prompt take one argument, so put their text in quotes");
    }
    if let Some(prompt) = args.first_prompt {
        bail!("{prompt:?} is a prompt, so no command can follow it; to send more words, put them inside its quotes");
    }
    match command {
        Command::Demo => return demo::run(&setup),
        Command::Gain(args) => gain::run(&setup.parts()?, &args)?,
        Command::Goal(command) => return goal::run(&setup, command, args.agent),
        Command::Session(command) => return session::run(&setup.parts()?, command),
        Command::Run { command } => return run::run(&setup.parts()?, &shell_line(&command)?),
        Command::Read { file, mode, offset, limit } => {
            read::run(&setup.parts()?, &file, Wanted::new(offset, limit, None, mode))?
        }
        Command::Recall { id } => terminal::emit(setup.parts()?.pipeline.recall().get(&id)?),
        Command::Index => index::index(&wiring::code_index(&setup.parts()?))?,
        Command::Impact { symbol, depth, limit } => {
            index::impact(&wiring::code_index(&setup.parts()?), &symbol, depth, limit)?
        }
        Command::Filter(command) => return filter::run(&setup, command),
        Command::Plugin(command) => return plugin::run(&setup, command),
        Command::Models(args) => models::run(&setup.parts()?.config, &args)?,
        Command::Auth(command) => auth::run(&setup, command)?,
        Command::Tools { query, json } => tools::tools(&setup.parts()?, &query, json)?,
        Command::Mcp(command) => return mcp::run(&setup, command),
        Command::Acp(own) => serve::editor(setup, own.after(args.agent.session))?,
        Command::Serve(own) => serve::browser(setup, own, args.agent.session)?,
        Command::McpServer { system_exec, .. } => serve::agent(&setup.parts_for(&args.agent.session)?, system_exec)?,
        Command::Hook(command) => hook::set_up(&setup, command)?,
        Command::Doctor { live: true, .. } => return live::run(&setup.parts_for(&args.agent.session)?),
        Command::Doctor { offline, .. } => return doctor::run(&setup, &args.agent.session, offline),
        Command::Config(command) => config::run(&setup, &args.agent.session, command)?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { folder } => manual::man(folder.map(|folder| setup.places.cwd.join(folder)))?,
        Command::Trust { revoke } => trust::run(&setup, revoke)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The absolute path of the file that `--config` names. Fails if there is no such file.
fn find_config(file: &Path, places: &Places) -> Result<PathBuf> {
    let path = match file.to_str() {
        Some(text) => files::expand(text, &places.cwd, places.home.as_deref()),
        None => places.cwd.join(file),
    };
    files::regular_size(&path).map_err(|cause| Error::io("read the --config file", &path, cause))?;
    Ok(path)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping it would wait for a read of standard input.
    runtime.shutdown_background();
    result
}

/// One word is a shell line; several are a program and its arguments, which the shell must not split again.
fn shell_line(words: &[String]) -> Result<String> {
    if let [line] = words {
        return Ok(line.clone());
    }
    let quote = |word: &String| match word.split_once('=') {
        // Quoted whole, an assignment would be taken for a program.
        Some((name, value))
            if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) =>
        {
            Ok(format!("{name}={}", shlex::try_quote(value)?))
        }
        _ => Ok(shlex::try_quote(word)?.into_owned()),
    };
    Ok(words.iter().map(quote).collect::<Result<Vec<_>>>()?.join(" "))
}
