//! The command line. Help and the manual's page of commands both come from here.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Parser, Subcommand, ValueEnum};

use super::plugin::PluginCommand;
use crate::setup::{SessionArgs, dollars};

/// A coding agent that you can leave alone with a task
#[derive(Parser)]
#[command(name = "pando", version, disable_version_flag = true)]
pub struct Args {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,

    /// Open the TUI and send this prompt, which needs quotes and more than one word
    #[arg(value_name = "PROMPT", conflicts_with_all = ["goal", "prompt"], value_parser = first_prompt)]
    pub(crate) first_prompt: Option<String>,

    /// Work toward this objective until the evidence says that it is met, and print the result as JSON
    #[arg(long, value_name = "TEXT", conflicts_with = "prompt", allow_hyphen_values = true, value_parser = not_blank)]
    pub(crate) goal: Option<String>,

    /// Run this after each iteration; the goal cannot complete while it fails. It may be given several times
    #[arg(long, value_name = "CMD", requires = "goal", value_parser = not_blank)]
    pub(crate) verify: Vec<String>,

    /// Have a model read the changes before the goal completes
    #[arg(long, requires = "goal")]
    pub(crate) review: bool,

    /// Give the goal a copy of the project to work in; `pando goal apply` merges the result
    #[arg(long, requires = "goal")]
    pub(crate) worktree: bool,

    /// Answer one prompt and exit; it can also come from piped input or PANDO_PROMPT
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, value_parser = not_blank)]
    pub(crate) prompt: Option<String>,

    /// Send standard input along with the prompt or objective
    #[arg(long)]
    pub(crate) stdin: bool,

    /// Continue the last conversation in this folder
    #[arg(long = "continue", conflicts_with = "resume")]
    pub(crate) carry_on: bool,

    /// Resume the conversation with this id or name, or without one pick it from a list
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) resume: Option<Option<String>>,

    #[command(flatten)]
    pub(crate) agent: AgentArgs,

    /// Work in this folder
    #[arg(short, long, global = true, value_name = "DIR")]
    pub(crate) cwd: Option<PathBuf>,

    /// Read one more config file, which takes precedence over the others
    #[arg(long = "config", global = true, value_name = "FILE")]
    pub(crate) extra_config: Option<PathBuf>,

    /// Trust the project's config for this run, as in CI
    #[arg(long, global = true)]
    pub(crate) trust: bool,

    /// Show what plugins log, and write debug.log in the data folder
    #[arg(short, long, global = true)]
    pub(crate) debug: bool,

    /// The same as `pando acp`, for compatibility with Go Pando
    #[arg(long, hide = true, conflicts_with_all = ["goal", "prompt"])]
    pub(crate) acp_server: bool,

    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),
}

#[derive(clap::Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on; anything but loopback lets others on the network connect, without TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub host: String,

    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8765)]
    pub port: u16,

    /// Also accept this host name, for example behind a proxy; may be repeated
    #[arg(long = "allow-host", value_name = "NAME")]
    pub names: Vec<String>,

    #[command(flatten)]
    pub session: SessionArgs,
}

/// Flags for running a prompt or goal without the TUI.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct AgentArgs {
    #[command(flatten)]
    pub session: SessionArgs,

    /// Show no progress on stderr
    #[arg(short, long)]
    pub quiet: bool,

    /// Attach an image to the prompt or objective; may be repeated
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,

    /// The format of stdout; a goal's result is JSON unless this is jsonl
    #[arg(short = 'f', long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub output_format: Format,

    /// What `--stdin` has read.
    #[arg(skip)]
    pub piped: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Jsonl,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch a goal run on a throwaway project; needs no key
    Demo,
    /// Show what conversations used and cost, and what Pando saved
    #[command(visible_aliases = ["stats", "savings"])]
    Gain(GainArgs),
    /// List, inspect, resume and revert goals
    #[command(subcommand)]
    Goal(GoalCommand),
    /// List, export, rename and delete conversations
    #[command(subcommand, visible_alias = "sessions")]
    Session(super::session::SessionCommand),
    /// Run a command, print its shortened output and exit with its code
    Run {
        /// The command; a single argument is treated as a shell command line
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<String>,
    },
    /// Print what the model gets when it views a file
    Read {
        file: PathBuf,
        /// full, auto, signatures, map, or a plugin's mode
        #[arg(long)]
        mode: Option<String>,
        /// Lines to skip
        #[arg(long, value_name = "N")]
        offset: Option<usize>,
        /// Lines to show
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Print the original of something that was shortened
    Recall {
        /// The id in a mark such as [12 lines cut; recall ID]
        id: String,
    },
    /// Update the code index; the tools that need it also do this automatically
    Index,
    /// List the callers and tests that a change to a symbol affects
    Impact {
        /// The symbol, such as total, Cart.total or Cart::total
        symbol: String,
        /// How many levels of callers to follow
        #[arg(long, value_name = "N", default_value_t = 2)]
        depth: usize,
        /// The maximum number of lines to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Try, test and explain output filters
    #[command(subcommand)]
    Filter(FilterCommand),
    /// Write, test and inspect plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// List and search models, with their context windows and prices
    Models(super::models::ModelsArgs),
    /// Log in to or out of GitHub Copilot
    #[command(subcommand)]
    Auth(super::auth::AuthCommand),
    /// Show which tools the model sees, which are held back, and what each costs
    Tools {
        /// Rank them by these words, as tool_search does
        query: Vec<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add, inspect and log in to MCP servers
    #[command(subcommand)]
    Mcp(super::mcp::McpCommand),
    /// Serve an editor such as Zed, over the Agent Client Protocol on stdio
    Acp(SessionArgs),
    /// Serve the web UI and the HTTP API
    #[command(visible_alias = "app")]
    Serve(ServeArgs),
    /// Offer shortened reads, the code graph, recall and savings to another agent, over MCP on stdio
    McpServer {
        /// Also run commands, and shorten their output
        #[arg(long)]
        system_exec: bool,
        /// Accepted for compatibility with Go Pando; has no effect
        #[arg(long = "no-http", alias = "file-tools", hide = true, action = clap::ArgAction::Count)]
        usual: u8,
    },
    /// Shorten another agent's command output
    #[command(subcommand)]
    Hook(super::hook::HookCommand),
    /// Check the config, the model, plugins, MCP servers and the data folder, and say how to fix any problem
    Doctor {
        /// Skip the test request to the model, which costs a few tokens
        #[arg(long)]
        offline: bool,
        /// Prove the provider with a tool round and a cached request, for about a cent, and print a report without secrets
        #[arg(long, conflicts_with = "offline")]
        live: bool,
    },
    /// Show the settings in effect, or their JSON Schema
    #[command(subcommand)]
    Config(super::config::ConfigCommand),
    /// Print a shell completion script
    Completions {
        #[arg(ignore_case = true)]
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man {
        /// Write a page for each command into this folder instead
        folder: Option<PathBuf>,
    },
    /// Trust the project's config, until a setting that needs trust changes
    Trust {
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
    },
}

#[derive(Default, clap::Args)]
pub(crate) struct GainArgs {
    /// Only the last N days; 0 is all time
    #[arg(long, value_name = "N")]
    pub days: Option<u32>,

    /// Only the project that holds this folder, or else the current one
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    pub project: Option<PathBuf>,

    /// Only the conversation whose id starts so, or else the latest in this folder; its sub-agents count with it
    #[arg(long, value_name = "ID")]
    pub session: Option<Option<String>>,

    /// Use this price for every model, in USD per million input tokens
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub price: Option<f64>,

    /// Add up these ledgers instead of your own: files, or folders to search for .jsonl files
    #[arg(long = "ledger", value_name = "PATH", num_args = 1..)]
    pub ledgers: Vec<PathBuf>,

    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum GoalCommand {
    /// List this project's goals, newest first
    List {
        /// List the goals of every project
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a goal with each iteration's progress and evidence
    Show {
        #[command(flatten)]
        goal: GoalId,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Resume a goal that did not complete, with fresh limits
    Resume {
        #[command(flatten)]
        goal: GoalId,
        /// A note for the model
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = not_blank)]
        message: Option<String>,
        #[command(flatten)]
        agent: AgentArgs,
    },
    /// Tell a running goal something
    Say {
        #[command(flatten)]
        goal: GoalId,
        /// What the model is to know, before its next step
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = not_blank)]
        message: String,
    },
    /// End a running goal
    Cancel {
        #[command(flatten)]
        goal: GoalId,
    },
    /// Print what a goal changed, as a patch
    Diff {
        #[command(flatten)]
        goal: GoalId,
        /// Include files that are not UTF-8 text, so that `git apply` accepts the whole patch
        #[arg(long)]
        binary: bool,
        /// Print only how many lines changed in each file
        #[arg(long, conflicts_with = "binary")]
        stat: bool,
        #[command(flatten)]
        only: GoalPaths,
    },
    /// Restore the files that a goal changed
    Revert {
        #[command(flatten)]
        goal: GoalId,
        /// Go back to the end of this iteration; 0 is before the goal
        #[arg(long, value_name = "N", default_value_t = 0)]
        to: u32,
        /// Undo the last revert or apply; repeat it for those before
        #[arg(long, conflicts_with_all = ["to", "paths"])]
        undo: bool,
        #[command(flatten)]
        only: GoalPaths,
    },
    /// Merge what a goal changed in its worktree into your own tree
    Apply {
        #[command(flatten)]
        goal: GoalId,
        /// Where you changed the same lines, write both versions between conflict markers
        #[arg(long)]
        markers: bool,
        #[command(flatten)]
        only: GoalPaths,
    },
    /// List and remove goals' worktrees
    #[command(subcommand)]
    Worktree(WorktreeCommand),
}

#[derive(Subcommand)]
pub(crate) enum WorktreeCommand {
    /// List this project's worktrees, with what is left to apply
    List {
        /// List those of every project
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a goal's worktree
    Remove {
        #[command(flatten)]
        goal: GoalId,
        /// Remove it even if some of its changes have not been applied
        #[arg(long)]
        force: bool,
    },
    /// Remove this project's worktrees that have nothing left to apply
    Prune {
        /// Remove those of every project
        #[arg(long)]
        all: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct GoalPaths {
    /// Only these files and folders
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct GoalId {
    /// The goal's id, a prefix of it, or its conversation's id; defaults to this project's newest goal, or for `say` and `cancel` its running one
    pub id: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum FilterCommand {
    /// Shorten standard input as if a command had printed it
    Apply {
        /// The command line
        #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
        command: String,
        /// Its exit code
        #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
        exit_code: i32,
    },
    /// Run filters' tests
    Test(TestArgs),
    /// Run a command, and print the run as a test case for its filter
    Record(super::plugin::record::RecordArgs),
    /// Say which filters match a command, from which file, and why
    Explain {
        /// A file with the command's output: also say what the filters and the guard make of it
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
        /// The exit code that goes with --input
        #[arg(long, value_name = "N", default_value_t = 0, requires = "input")]
        exit_code: i32,
        /// The command; a single argument is treated as a shell command line
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    /// A plugin's file, folder or name; defaults to every plugin in use
    pub path: Option<PathBuf>,

    /// Also run each filter's tests with unknown lines inserted, truncated input and CRLF line endings
    #[arg(long)]
    pub thorough: bool,
}

fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}

/// One word is more likely a mistyped subcommand, unless it is a slash command or in a script without spaces.
pub(super) fn is_prompt(text: &str) -> bool {
    const THAI: char = '\u{e00}';
    text.trim().contains(|c: char| c.is_whitespace() || c >= THAI) || text.rfind('/') == Some(0)
}

fn first_prompt(text: &str) -> Result<String, &'static str> {
    if is_prompt(text) { Ok(text.to_owned()) } else { Err("it is no command, and a prompt needs more than one word") }
}
