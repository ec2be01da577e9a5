//! Starts command lines.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use pando_base::{Error, Result, text};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use crate::{EndedCommand, GitWatch, LazyLine, Process, Sandbox};

/// Linux takes no more in one argument, so a longer line is passed in pieces.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;
/// Runs its arguments as one line, which finds `IFS` and `$@` as in a new shell.
const JOIN_AND_RUN: &str = "IFS=; eval \"set --; IFS=' \t\n'; $*\"";

/// No pager, editor or prompt may wait for a person.
const UNATTENDED: [(&str, &str); 9] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("TERM", "dumb"),
];

/// Where and how commands run.
#[derive(Clone, Default)]
pub struct Shell {
    pub cwd: PathBuf,
    /// The `PATH` that bash is looked for on. Without bash, `/bin/sh` runs the commands.
    pub search_path: String,
    /// Variables that commands do not get.
    pub hidden_variables: Vec<String>,
    /// Variables that commands get in place of Pando's own.
    pub changed_variables: Vec<(String, String)>,
    pub sandbox: Sandbox,
    /// `None` where the person runs the commands.
    pub git_watch: Option<Arc<GitWatch>>,
    /// Called before each command starts.
    pub on_start: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Shell {
    /// Runs `line` in a new session without a terminal. Both streams go to one pipe, in order.
    pub fn spawn(&self, line: &str, stdin: Stdio) -> Result<Process> {
        self.spawn_with(line, stdin, None)
    }

    /// With a `stdout`, the process's output is only its standard error.
    pub(crate) fn spawn_with(&self, line: &str, stdin: Stdio, stdout: Option<Stdio>) -> Result<Process> {
        if let Some(on_start) = &self.on_start {
            on_start();
        }
        let git_changes = self.git_watch.as_ref().map(GitWatch::begin);
        let runtime = tokio::runtime::Handle::current();
        let start = || -> io::Result<_> {
            let _context = runtime.enter();
            let (reader, writer) = io::pipe()?;
            let mut command = self.command(line);
            command.stdin(stdin).stdout(stdout.map_or_else(|| writer.try_clone().map(Stdio::from), Ok)?).stderr(writer);
            Ok((tokio::process::Command::from(command).spawn()?, pipe::Receiver::from_owned_fd(reader.into())?))
        };
        let (child, reader) =
            self.sandbox.run(start)?.map_err(|cause| Error::system(format!("cannot start the command: {cause}")))?;
        Process::adopt(child, reader, git_changes)
    }

    /// Runs a line that must not outlive its shell, such as `--verify`. `None` if it was cancelled.
    pub async fn run_to_end(&self, line: &LazyLine, stop: &CancellationToken) -> Result<Option<EndedCommand>> {
        let mut process = self.spawn(line.text(), Stdio::null())?.with_watchdog();
        let exit_code = stop.run_until_cancelled(process.exited()).await;
        process.kill().await;
        Ok(exit_code.map(|exit_code| EndedCommand {
            line: line.clone(),
            exit_code,
            output: process.output(),
            job: None,
        }))
    }

    fn command(&self, line: &str) -> Command {
        let has_bash = std::env::split_paths(&self.search_path).any(|folder| folder.join("bash").is_file());
        let shell = if has_bash { "bash" } else { "/bin/sh" };
        let mut command = Command::new(shell);
        command.args(["-c", "--"]).current_dir(&self.cwd).envs(self.changed_variables.clone()).envs(UNATTENDED);
        if line.len() <= LONGEST_ARGUMENT {
            command.arg(line);
        } else {
            command.args([JOIN_AND_RUN, shell]).args(pieces(line));
        }
        for name in &self.hidden_variables {
            command.env_remove(name);
        }
        #[expect(unsafe_code, reason = "std has no stable way to start a session")]
        // SAFETY: `setsid` is async-signal-safe, and the closure touches no memory.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        command
    }
}

/// Cut between characters, as bash would spoil half of one.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = text::head(line, LONGEST_ARGUMENT);
        line = &line[piece.len()..];
        (!piece.is_empty()).then_some(piece)
    })
}
