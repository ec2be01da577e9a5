//! `pando plugin`

pub(super) mod test;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use pando_core::Host;

use crate::args::TestArgs;

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// Run plugins' tests
    Test(TestArgs),
}

pub(super) fn run(host: &Host, command: PluginCommand) -> Result<ExitCode> {
    match command {
        PluginCommand::Test(args) => test::run(host, &args, None),
    }
}
