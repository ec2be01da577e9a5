use std::path::PathBuf;

use clap::{Parser, Subcommand};

/// A coding agent that you can leave alone with a task
#[derive(Parser)]
#[command(name = "pando", version)]
pub struct Args {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,

    /// Work in this folder
    #[arg(short, long, global = true, value_name = "DIR")]
    pub(crate) cwd: Option<PathBuf>,

    /// Trust the project's config for this run, as in CI
    #[arg(long, global = true)]
    pub(crate) trust: bool,

    /// Show what plugins log
    #[arg(short, long, global = true)]
    pub(crate) debug: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the original of something that was shortened
    Recall {
        /// The id in a mark such as `[12 lines cut; recall ID]`
        id: String,
    },
    /// Try, test and explain output filters
    #[command(subcommand)]
    Filter(FilterCommand),
    /// Write, test and inspect plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
}

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// Run plugins' tests
    Test(TestArgs),
}

#[derive(Subcommand)]
pub(crate) enum FilterCommand {
    /// Shorten standard input as if a command had printed it
    Apply {
        #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
        command: String,
        #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
        exit_code: i32,
    },
    /// Run filters' tests
    Test(TestArgs),
    /// Say which filters match a command, from which file, and why
    Explain {
        /// The command; one word is taken as a whole shell line
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    /// A plugin file or a folder of them; without it, every plugin in use
    pub path: Option<PathBuf>,

    /// Also put unknown lines into each filter's inputs, cut them short and give them CRLF line ends
    #[arg(long)]
    pub thorough: bool,
}
