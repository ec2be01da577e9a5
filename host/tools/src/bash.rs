//! `bash`, and `job` for the commands that outlast it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, Result, duration, files};
use pando_session::tool::{Access, Call, CallContext, Progress, ToolOutput};
use pando_shell::{EndedCommand, LazyLine, Process, Sandbox, Shell, ShellParser};
use pando_shorten::{CommandOutput, End, Raw};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{number, positive};

/// How long a background command is watched: long enough for a server that cannot start to say why.
const BACKGROUND_WAIT: Duration = Duration::from_millis(300);
const REFRESH: Duration = Duration::from_millis(100);
const DEFAULT_JOB_WAIT: Duration = Duration::from_secs(600);

/// A command that takes longer than `wait` goes on as a job.
pub fn bash(shell: Shell, parser: Arc<dyn ShellParser>, wait: Duration) -> Tool {
    Tool::new(
        "bash",
        "Run a shell command in the working directory. A slow one goes on as a job.",
        move |mut arguments: BashArguments| {
            arguments.cwd.take_if(|folder| files::real_path(&shell.cwd.join(folder)) == shell.cwd);
            // As part of the line, so that permissions, filters and evidence all see it.
            if let Some(folder) = &arguments.cwd {
                // Spelt so that neither `CDPATH` nor `..` after a link leads the shell elsewhere.
                let folder = match folder.split('/').any(|part| part == "..") {
                    true => files::real_path(&shell.cwd.join(folder)),
                    false => std::path::Path::new(".").join(folder),
                };
                let folder = folder.to_string_lossy();
                arguments.command.insert_str(0, &format!("cd {}\n", shlex::try_quote(&folder).unwrap_or_default()));
            }
            Bash { line: LazyLine::new(&arguments.command, parser.clone()), arguments, shell: shell.clone(), wait }
        },
    )
}

pub fn job(shell: &Shell) -> Tool {
    let sandbox = shell.sandbox.clone();
    Tool::new("job", "Get a job's new output.", move |arguments| JobCall { arguments, sandbox: sandbox.clone() })
}

#[derive(Deserialize, JsonSchema)]
struct BashArguments {
    #[schemars(extend("aka" = ["cmd"], "from" = "words"))]
    command: String,
    #[schemars(extend("hidden" = true, "aka" = ["workdir", "working_directory", "working_dir", "directory", "dir", "dir_path"]))]
    cwd: Option<String>,
    /// In ms
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("aka" = ["timeout_ms"]))]
    timeout: Option<usize>,
    #[schemars(extend("aka" = ["run_in_background", "is_background"]))]
    background: Option<bool>,
    // These two are Go Pando's. Filters choose better lines.
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    head_limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    tail_lines: Option<usize>,
}

struct Bash {
    arguments: BashArguments,
    line: LazyLine,
    shell: Shell,
    wait: Duration,
}

#[async_trait]
impl Call for Bash {
    fn title(&self) -> String {
        self.arguments.command.clone()
    }

    fn access(&self) -> Access {
        Access::Command(self.line.clone())
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let background = self.arguments.background.unwrap_or(false);
        let timeout = positive(self.arguments.timeout).map(|millis| Duration::from_millis(millis as u64));
        // Were the `cd` to fail, the rest would run in the wrong folder.
        if let Some(folder) =
            self.arguments.cwd.as_ref().filter(|folder| !self.shell.cwd.join(folder).join(".").is_dir())
        {
            return Err(Error::not_found(format!("{folder} is no folder that can be entered, so nothing was run")));
        }
        let mut jobs = context.jobs.lock().await;
        if background {
            jobs.ensure_room()?;
        }
        let mut process = self.shell.spawn(self.line.text(), Stdio::null())?.with_watchdog();
        let wait = if background { BACKGROUND_WAIT } else { timeout.unwrap_or(self.wait) };
        let (exit_code, killed) = tokio::select! {
            code = wait_and_show(&mut process, &context.progress) => (Some(code), None),
            () = context.stop.cancelled() => (Some(process.kill().await), Some("cancelled".to_owned())),
            () = tokio::time::sleep(wait) => match !background && (timeout.is_some() || jobs.ensure_room().is_err()) {
                true => (Some(process.kill().await), Some(format!("killed at its timeout of {} ms", wait.as_millis()))),
                false => (None, None),
            },
        };
        let sandbox = self.shell.sandbox.clone();
        if let Some(exit_code) = process.ended().or(exit_code.filter(|_| killed.is_some())) {
            let ended = EndedCommand { line: self.line.clone(), exit_code, output: process.output(), job: None };
            let mut output = CommandOutput::of_ended(&ended, &sandbox);
            let (head, tail) = (positive(self.arguments.head_limit), positive(self.arguments.tail_lines));
            output.only = tail.map(End::LastLines).or(head.map(End::FirstLines));
            if let Some(why) = killed {
                output.status = Some(format!("{why}; exit code {exit_code}"));
            }
            jobs.note_ended(ended);
            return Ok(Raw::Command(output).into());
        }
        if let Some(timeout) = timeout {
            process.kill_after(timeout.saturating_sub(wait.min(BACKGROUND_WAIT)));
        }
        let printed = process.take_unread();
        let id = jobs.adopt(self.line.clone(), process);
        let status = Some(match exit_code {
            Some(code) => format!("exit code {code}; what it left in the background is job {id}"),
            None if background => format!("running as job {id}"),
            None => format!("still running after {}, as job {id}", duration::format(wait)),
        });
        let line = self.line.clone();
        Ok(Raw::Command(CommandOutput { line, printed, exit_code, status, only: None, is_partial: true, sandbox })
            .into())
    }
}

/// Waits for the shell, and meanwhile shows its latest lines to whoever watches.
async fn wait_and_show(process: &mut Process, progress: &Option<Progress>) -> i32 {
    let Some(show) = progress else { return process.exited().await };
    let mut shown = String::new();
    loop {
        if let Ok(code) = tokio::time::timeout(REFRESH, process.exited()).await {
            return code;
        }
        let latest = process.latest_lines();
        if latest != shown {
            show(&latest);
            shown = latest;
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct JobArguments {
    #[serde(deserialize_with = "number")]
    #[schemars(required)]
    id: Option<usize>,
    action: Option<Action>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    timeout: Option<usize>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Wait,
    Read,
    Kill,
}

struct JobCall {
    arguments: JobArguments,
    sandbox: Sandbox,
}

#[async_trait]
impl Call for JobCall {
    fn title(&self) -> String {
        format!("{:?} {}", self.arguments.action.unwrap_or(Action::Read), self.arguments.id.unwrap_or(0)).to_lowercase()
    }

    fn access(&self) -> Access {
        Access::Own
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let JobArguments { id, action, timeout } = self.arguments;
        let id = id.and_then(|id| u32::try_from(id).ok()).ok_or_else(|| Error::invalid("id must be a job's number"))?;
        let mut jobs = context.jobs.lock().await;
        let process = &mut jobs.get(id)?.process;
        match action.unwrap_or(Action::Read) {
            Action::Read => {}
            Action::Kill => drop(process.kill().await),
            Action::Wait => {
                let wait = timeout.map_or(DEFAULT_JOB_WAIT, |millis| Duration::from_millis(millis as u64));
                context.stop.run_until_cancelled(tokio::time::timeout(wait, process.wait_for_all())).await;
            }
        }
        jobs.poll();
        let job = jobs.get(id)?;
        let output = CommandOutput {
            line: job.line.clone(),
            printed: job.process.take_unread(),
            exit_code: job.exit_code,
            status: Some(match job.exit_code {
                Some(code) => format!("job {id} has ended; exit code {code}"),
                None => format!("job {id} is still running"),
            }),
            only: None,
            is_partial: job.exit_code.is_none(),
            sandbox: self.sandbox.clone(),
        };
        if output.exit_code.is_some() {
            jobs.remove(id);
        }
        Ok(Raw::Command(output).into())
    }
}
