//! One module for each command.

mod filter;
mod plugin_test;

use std::process::ExitCode;

use anyhow::Result;
use pando_core::Notices;
use pando_core::config::{Config, Places};

use crate::args::{Args, Command};
use crate::{terminal, wiring};

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let notices = Notices::default();
    notices.listen(terminal::warn);
    let config = Config::load(Places::of_process(args.cwd.as_deref())?, args.trust, &notices)?;
    let mut host = wiring::host(config, notices);
    host.shows_logs = args.debug;
    match args.command {
        Some(Command::Recall { id }) => terminal::emit(host.recall.get(&id)?),
        Some(Command::Filter(command)) => return filter::run(&host, command),
        Some(Command::Plugin(crate::args::PluginCommand::Test(args))) => return plugin_test::run(&host, &args, None),
        None => {}
    }
    Ok(ExitCode::SUCCESS)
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
