//! `pando auth`

use anyhow::{Result, bail};
use clap::{Subcommand, ValueEnum};
use pando_providers::copilot::{self, Login};

use super::{Setup, block_on};
use crate::terminal::say;

#[derive(Subcommand)]
pub(crate) enum AuthCommand {
    /// Log in through a browser, and store the token
    Login(Target),
    /// Delete the stored token
    Logout(Target),
    /// Say where the token comes from; exits with 1 if there is none
    Status(Target),
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The provider to log in to; all others use an API key from the environment or the config
    #[arg(value_enum, ignore_case = true)]
    provider: Provider,
}

#[derive(Clone, ValueEnum)]
enum Provider {
    Copilot,
}

pub(super) fn run(setup: &Setup, command: AuthCommand) -> Result<()> {
    let places = &setup.places;
    match command {
        AuthCommand::Login(Target { provider: Provider::Copilot }) => block_on(async {
            let login = Login::start(places).await?;
            say(&format!("Open {} and enter the code {}", login.page(), login.code()));
            let file = login.finish(places).await?;
            say(&format!("Logged in. The token is in {}, which only you can read.", file.display()));
            Ok(())
        })?,
        AuthCommand::Logout(Target { provider: Provider::Copilot }) => {
            say(if copilot::log_out(places)? { "The stored token is deleted." } else { "No token was stored." });
            if let Some(variable) = copilot::token_origin(places) {
                say(&format!("{variable} still contains a token."));
            }
        }
        AuthCommand::Status(Target { provider: Provider::Copilot }) => {
            let config = setup.parts()?.config;
            let mut accounts = config.accounts.iter().filter(|account| account.provider == "copilot");
            let in_config = accounts.any(|account| account.api_key.as_ref().is_some_and(|key| !key.trim().is_empty()));
            match in_config.then(|| "the config".to_owned()).or_else(|| copilot::token_origin(places)) {
                Some(origin) => say(&format!("Copilot's token comes from {origin}.")),
                None => bail!("Copilot has no token; run `pando auth login copilot`, or set COPILOT_GITHUB_TOKEN"),
            }
        }
    }
    Ok(())
}
