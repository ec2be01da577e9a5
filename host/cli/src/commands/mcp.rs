//! `pando mcp`

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use pando_base::files;
use pando_config::{Config, Transport, server_edit};
use pando_mcp::{Login, TokenFile};
use pando_tools::servers::{NO_SERVERS, ServerState};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Setup, block_on};
use crate::terminal::{self, say};
use crate::wiring::Parts;

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Start each server, and show its state
    List,
    /// Add a server to your config
    Add(AddArgs),
    /// Take a server out of the config
    Remove {
        /// The server
        name: String,
    },
    /// Log in to a server through a browser, and store the token
    Login {
        /// The server
        name: String,
        /// The id of an OAuth app that you registered, for a server that does not let Pando register itself
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// The port that the browser comes back to, at http://127.0.0.1:N/callback; 0 picks a free one
        #[arg(long, value_name = "N", default_value_t = 0)]
        port: u16,
    },
    /// Delete the stored token of a server
    Logout {
        /// The server
        name: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct AddArgs {
    /// What its tools' names start with
    name: String,

    /// Its URL, or after `--` its program with the arguments
    #[arg(required = true, value_name = "URL_OR_CMD")]
    target: Vec<String>,

    /// A variable for the program; may be repeated
    #[arg(short = 'e', long = "env", value_name = "NAME=VALUE")]
    variables: Vec<String>,

    /// A header for the URL; may be repeated
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,

    /// Add it to the project's config instead
    #[arg(long)]
    project: bool,
}

pub(super) fn run(setup: &Setup, command: McpCommand) -> Result<ExitCode> {
    let parts = setup.parts()?;
    let config = &parts.config;
    match command {
        McpCommand::List => return list(&parts),
        McpCommand::Add(args) => add(config, &args)?,
        McpCommand::Remove { name } => {
            let file = server_edit::remove(config, &name)?.with_context(|| no_such_server(config, &name))?;
            say(&format!("Removed {name} from {}.", file.display()));
            if let Ok((_, tokens)) = login_of(config, &name) {
                files::remove_if_present(tokens.path())?;
            }
        }
        McpCommand::Login { name, client_id, port } => log_in(config, &name, client_id, port)?,
        McpCommand::Logout { name } => {
            let was_there = files::remove_if_present(login_of(config, &name)?.1.path())?;
            say(if was_there { "The stored token is deleted." } else { "No token was stored." });
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn add(config: &Config, args: &AddArgs) -> Result<()> {
    // A value may be a secret, so an error does not repeat it.
    let pairs = |given: &[String], separator: char, form: &str| -> Result<BTreeMap<String, String>> {
        let pair =
            |text: &String| text.split_once(separator).map(|(name, value)| (name.trim().into(), value.trim().into()));
        given.iter().map(pair).collect::<Option<_>>().with_context(|| format!("write {form}"))
    };
    let transport = match &args.target[..] {
        [url] if url.contains("://") && !url.contains(' ') => {
            ensure!(args.variables.is_empty(), "--env is for a program; a server at a URL takes --header");
            Transport::Http { url: url.clone(), headers: pairs(&args.headers, ':', "--header 'NAME: VALUE'")? }
        }
        words => {
            ensure!(args.headers.is_empty(), "--header is for a URL; a program takes --env");
            let is_a_line = words.len() == 1 && !config.places.cwd.join(&words[0]).exists();
            let words = if is_a_line { shlex::split(&words[0]).unwrap_or_default() } else { words.to_vec() };
            let (command, arguments) = words.split_first().context("give a URL, or a program after `--`")?;
            // The user's servers start in every project's folder.
            let is_local = !args.project && command.contains('/') && !command.starts_with('/');
            let command = if is_local {
                files::real_path(&config.places.cwd.join(command)).display().to_string()
            } else {
                command.clone()
            };
            Transport::Stdio {
                command,
                arguments: arguments.to_vec(),
                variables: pairs(&args.variables, '=', "--env NAME=VALUE")?,
            }
        }
    };
    let file = server_edit::add(config, &args.name, &transport, args.project)?;
    let next = if args.project { "`pando trust` lets it start" } else { "`pando mcp list` tries it" };
    say(&format!("Added {} to {}; {next}.", args.name.to_lowercase(), file.display()));
    Ok(())
}

fn no_such_server(config: &Config, name: &str) -> String {
    let names: Vec<_> = config.servers.iter().map(|server| server.name.as_str()).collect();
    match names[..] {
        _ if names.iter().any(|known| known.eq_ignore_ascii_case(name)) => {
            format!("{name} is set up in another program's file; `pando config show` says which")
        }
        [] => format!("there is no MCP server {name:?}, and none is set up"),
        _ => format!("there is no MCP server {name:?}; there are {}", names.join(", ")),
    }
}

/// The server's URL, and the file for its tokens.
fn login_of<'a>(config: &'a Config, name: &str) -> Result<(&'a str, TokenFile)> {
    let server = config.servers.iter().find(|server| server.name.eq_ignore_ascii_case(name));
    match &server.with_context(|| no_such_server(config, name))?.transport {
        Transport::Http { url, .. } => Ok((url, TokenFile::new(&config.places.auth_folder(), url))),
        Transport::Stdio { .. } => {
            bail!("{name} is a program, and only a server at a URL has a login; give it a key in Env")
        }
        Transport::Unusable(cause) => bail!("{name} cannot be used: {cause}"),
    }
}

fn log_in(config: &Config, name: &str, client_id: Option<String>, port: u16) -> Result<()> {
    let (url, tokens) = login_of(config, name)?;
    block_on(async {
        let login = Login::start(url, &tokens, client_id, port).await?;
        say(&format!("Open this page to log in to {name}:\n\n{}\n", login.page()));
        say("If your browser is on another machine, paste the address that it ends at.");
        let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| config.places.variable(name).is_some());
        if has_desktop && std::io::stdout().is_terminal() && login.page().starts_with("http") {
            let mut opener = std::process::Command::new("xdg-open");
            // The page is on the screen too.
            let _ = opener.arg(login.page()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        }
        Ok(login.finish(pasted_address()).await?)
    })?;
    say(&format!("Logged in. The token is in {}, which only you can read.", tokens.path().display()));
    Ok(())
}

async fn pasted_address() -> String {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if line.trim().starts_with("http") {
            return line.trim().to_owned();
        }
    }
    std::future::pending().await
}

/// Starts the MCP servers, and waits until each is ready or dead. `None` if none is set up.
pub(super) fn settled_servers(parts: &Parts) -> Result<Option<BTreeMap<String, ServerState>>> {
    let Some(servers) = &parts.servers else { return Ok(None) };
    block_on(async {
        servers.settled().await;
        Ok(Some(servers.states()))
    })
}

fn list(parts: &Parts) -> Result<ExitCode> {
    parts.config.warn_of_unused_settings(&parts.notices);
    let Some(states) = settled_servers(parts)? else {
        say(NO_SERVERS);
        return Ok(ExitCode::SUCCESS);
    };
    let row = |(name, state): (&String, &ServerState)| {
        let (word, more) = state.in_words();
        vec![name.clone(), word.into(), parts.secrets.redact(&more)]
    };
    terminal::show(&terminal::table("", "lll", &states.iter().map(row).collect::<Vec<_>>()));
    Ok(if states.values().all(|state| matches!(state, ServerState::Ready(_))) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
