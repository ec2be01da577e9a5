//! Tells `pando "fix the bug"` from a mistyped subcommand.

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};

use super::args::Args;

/// Exits on a wrong command line, and for `--help`.
pub(crate) fn parse_args() -> Args {
    Args::try_parse().unwrap_or_else(|error| unknown_subcommand().unwrap_or(error).exit())
}

/// clap says that a subcommand is unknown, and suggests another, only where it takes no positional argument.
fn unknown_subcommand() -> Option<clap::Error> {
    let error =
        Args::command().mut_arg("first_prompt", |arg| arg.long("first-prompt").hide(true)).try_get_matches().err()?;
    let word = error.get(ContextKind::InvalidSubcommand)?.to_string();
    (error.kind() == ErrorKind::InvalidSubcommand && !super::args::is_prompt(&word)).then_some(error)
}
