//! `bash`, and `job` for the commands that outlast it.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, Result, duration, text};
use pando_shell::{Ended, Process};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Access, Call, Context, Output, Tool, described, number, typed};
use crate::history::Subject;
use crate::output;

/// Long enough for a server that cannot start to say why.
const FIRST_LOOK: Duration = Duration::from_millis(300);
const REFRESH: Duration = Duration::from_millis(100);
const DEFAULT_JOB_WAIT: Duration = Duration::from_secs(600);

pub(super) fn bash() -> Tool {
    Tool::new::<Bash>(
        "bash",
        "Run a shell command. Each starts in the working directory, with no stdin. A slow one goes on as a job.",
        &[
            ("command*", typed("string")),
            ("timeout", described("integer", "Kill after this many ms")),
            ("background", typed("boolean")),
        ],
    )
}

pub(super) fn job() -> Tool {
    Tool::new::<JobCall>(
        "job",
        "Get a job's new output.",
        &[("id*", typed("integer")), ("action", json!({ "type": "string", "enum": ["wait", "read", "kill"] }))],
    )
}

#[derive(Default, Deserialize)]
struct Bash {
    command: String,
    #[serde(default, deserialize_with = "number")]
    timeout: Option<usize>,
    #[serde(alias = "run_in_background")]
    background: Option<bool>,
    /// Go Pando's, taken but not offered: filters choose better lines.
    #[serde(default, deserialize_with = "number")]
    head_limit: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    tail_lines: Option<usize>,
}

#[async_trait]
impl Call for Bash {
    fn title(&self) -> String {
        self.command.clone()
    }

    fn access(&self, _: &Context) -> Access {
        Access::Command(self.command.clone())
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let (host, line, background) = (&context.host, self.command, self.background.unwrap_or(false));
        let timeout = self.timeout.filter(|millis| *millis > 0).map(|millis| Duration::from_millis(millis as u64));
        let mut jobs = context.jobs.lock().await;
        if background {
            jobs.ensure_room()?;
        }
        let mut process = context.shell().spawn(&line, Stdio::null())?.with_watchdog();
        let wait = if background { FIRST_LOOK } else { timeout.unwrap_or(host.config.bash.wait) };
        let (mut exit_code, mut note) = (None, String::new());
        tokio::select! {
            code = watch(&mut process, &context) => exit_code = Some(code),
            () = stop.cancelled() => (exit_code, note) = (Some(process.kill().await), "cancelled; ".into()),
            () = tokio::time::sleep(wait) => if !background && (timeout.is_some() || jobs.ensure_room().is_err()) {
                (exit_code, note) = (Some(process.kill().await), format!("killed at its timeout of {} ms; ", wait.as_millis()));
            },
        }
        if let Some(exit_code) = process.ended().or(exit_code.filter(|_| !note.is_empty())) {
            let printed = process.output(&host.secrets);
            let asked_for = one_end(&context, &printed, self.head_limit, self.tail_lines);
            let output = result(
                &context,
                &line,
                asked_for.as_ref().unwrap_or(&printed),
                Some(exit_code),
                &format!("{note}exit code {exit_code}"),
            );
            jobs.note_ended(Ended { line, exit_code, output: printed, job: None });
            return Ok(output);
        }
        if let Some(timeout) = timeout {
            process.kill_after(timeout.saturating_sub(wait.min(FIRST_LOOK)));
        }
        let printed = process.take_unread(&host.secrets);
        let id = jobs.adopt(line.clone(), process);
        let state = match exit_code {
            Some(code) => format!("exit code {code}; what it left in the background is job {id}"),
            None if background => format!("running as job {id}"),
            None => format!("still running after {}, as job {id}", duration::format(wait)),
        };
        Ok(Output { subject: Subject::Other, ..result(&context, &line, &printed, exit_code, &state) })
    }
}

/// The first or the last lines, with a mark for the rest; `None` if none is to be cut.
fn one_end(context: &Context, printed: &[u8], head: Option<usize>, tail: Option<usize>) -> Option<Vec<u8>> {
    let [head, tail] = [head, tail].map(|count| count.filter(|count| *count > 0));
    let (kept, lines) = (tail.or(head)?, || printed.split_inclusive(|byte| *byte == b'\n'));
    let cut = lines().count().checked_sub(kept).filter(|cut| *cut > 0)?;
    let mark = format!("[{} cut; recall {}]\n", text::plural(cut, "line"), context.host.store_for_recall(printed)?);
    let mark = [mark.as_bytes()].into_iter();
    Some(if tail.is_some() {
        mark.chain(lines().skip(cut)).flatten().copied().collect()
    } else {
        lines().take(kept).chain(mark).flatten().copied().collect()
    })
}

/// Waits for the shell, and meanwhile shows its latest lines to whoever watches.
async fn watch(process: &mut Process, context: &Context) -> i32 {
    let Some(watcher) = &context.watcher else { return process.exited().await };
    let mut shown = String::new();
    loop {
        if let Ok(code) = tokio::time::timeout(REFRESH, process.exited()).await {
            return code;
        }
        let latest = process.latest_lines(&context.host.secrets);
        if latest != shown {
            watcher.emit(crate::session::Event::ToolOutput(text::plain(&latest).into_owned()));
            shown = latest;
        }
    }
}

/// A command that the person typed.
pub(crate) fn typed_command(line: &str) -> Box<dyn Call> {
    Box::new(Bash { command: line.to_owned(), ..Bash::default() })
}

/// Runs a command for the host itself, such as `--verify`. `None` if it was cancelled.
pub(crate) async fn run_to_end(
    context: &Context,
    line: &str,
    stop: &CancellationToken,
) -> Result<Option<(Ended, Output)>> {
    let mut process = context.shell().spawn(line, Stdio::null())?.with_watchdog();
    let exit_code = stop.run_until_cancelled(process.exited()).await;
    process.kill().await;
    Ok(exit_code.map(|exit_code| {
        let printed = process.output(&context.host.secrets);
        let output = result(context, line, &printed, Some(exit_code), &format!("exit code {exit_code}"));
        (Ended { line: line.to_owned(), exit_code, output: printed, job: None }, output)
    }))
}

/// The shortened output, and under it the host's own word on how the command stands.
fn result(context: &Context, line: &str, printed: &[u8], exit_code: Option<i32>, state: &str) -> Output {
    // Until a command has ended, the guard treats its errors as those of a failed one.
    let mut output = Output::from(output::shorten(&context.host, line, exit_code.unwrap_or(1), printed));
    let may_hide_failure = line.contains(['|', ';']) && text::reports_failure(&output.text);
    output.failed = exit_code.is_some_and(|code| code != 0 || may_hide_failure);
    if !output.text.is_empty() && !output.text.ends_with('\n') {
        output.text.push('\n');
    }
    let was_confined = context.sandbox.is_on() && output.text.contains("Permission denied");
    output.text += &format!(
        "[{state}{}]",
        if was_confined { "; the sandbox allows writes only in the project and the temporary folder" } else { "" }
    );
    Output { subject: Subject::Command { line: line.to_owned() }, ..output }
}

#[derive(Deserialize)]
struct JobCall {
    #[serde(deserialize_with = "number")]
    id: Option<usize>,
    action: Option<Action>,
    #[serde(default, deserialize_with = "number")]
    timeout: Option<usize>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Wait,
    Read,
    Kill,
}

#[async_trait]
impl Call for JobCall {
    fn title(&self) -> String {
        format!("{:?} {}", self.action.unwrap_or(Action::Read), self.id.unwrap_or(0)).to_lowercase()
    }

    fn access(&self, _: &Context) -> Access {
        Access::Own
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let id =
            self.id.and_then(|id| u32::try_from(id).ok()).ok_or_else(|| Error::invalid("id must be a job's number"))?;
        let (mut jobs, secrets) = (context.jobs.lock().await, &context.host.secrets);
        let process = &mut jobs.get(id)?.process;
        match self.action.unwrap_or(Action::Read) {
            Action::Read => {}
            Action::Kill => drop(process.kill().await),
            Action::Wait => {
                let wait = self.timeout.map_or(DEFAULT_JOB_WAIT, |millis| Duration::from_millis(millis as u64));
                stop.run_until_cancelled(tokio::time::timeout(wait, process.wait_for_all())).await;
            }
        }
        jobs.poll(secrets);
        let job = jobs.get(id)?;
        let state = job.exit_code.map_or_else(
            || format!("job {id} is still running"),
            |code| format!("job {id} has ended; exit code {code}"),
        );
        let mut output = result(&context, &job.line, &job.process.take_unread(secrets), job.exit_code, &state);
        match job.exit_code {
            Some(_) => jobs.remove(id),
            None => output.subject = Subject::Other,
        }
        Ok(output)
    }
}
