//! A server's process, with its child processes and the tail of its stderr.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::failure::Failure;

const STDERR_BYTES: usize = 2000;
/// How long each step of the shutdown waits before the next.
const GRACE: Duration = Duration::from_millis(150);

#[derive(Clone)]
pub(crate) struct Surroundings {
    pub(crate) cwd: PathBuf,
    pub(crate) hidden_variables: Vec<String>,
    /// Where logins keep their tokens.
    pub(crate) auth_folder: PathBuf,
}

pub(crate) struct Process {
    child: Child,
    group: Group,
    stderr: watch::Receiver<Vec<u8>>,
}

pub(crate) struct Ending {
    /// Unless it had to be signalled.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stderr: String,
}

impl Process {
    pub(crate) fn spawn(
        program: &str,
        arguments: &[String],
        variables: &BTreeMap<String, String>,
        surroundings: &Surroundings,
    ) -> Result<(Self, ChildStdout, ChildStdin), Failure> {
        let mut command = Command::new(program);
        for name in &surroundings.hidden_variables {
            command.env_remove(name);
        }
        command.args(arguments).envs(variables).current_dir(&surroundings.cwd).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Failure::Other(format!("cannot find {program:?}; install it, or correct Command")),
            _ => Failure::Other(format!("cannot run {program:?}: {cause}")),
        })?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).map(Group);
        let (Some(group), Some(stdin), Some(stdout), Some(pipe)) =
            (group, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Failure::Closed);
        };
        let (kept, stderr) = watch::channel(Vec::new());
        tokio::spawn(keep_end(pipe, kept));
        Ok((Self { child, group, stderr }, stdout, stdin))
    }

    /// Needed besides the end of stdout, which a process that it started may hold open.
    pub(crate) async fn exited(&mut self) {
        let _ = self.child.wait().await;
        // Its last answer may still be in the pipe.
        sleep(GRACE).await;
    }

    /// Expects stdin to be closed, which is how the protocol asks a server to end.
    pub(crate) async fn end(self) -> Ending {
        let Self { mut child, group, mut stderr } = self;
        let status = timeout(GRACE, child.wait()).await.ok().and_then(Result::ok);
        if status.is_none() {
            group.signal(Signal::TERM);
            let _ = timeout(GRACE, child.wait()).await;
        }
        drop(group);
        let gone = async {
            let _ = child.wait().await;
            while stderr.changed().await.is_ok() {}
        };
        let _ = timeout(GRACE, gone).await;
        let stderr = String::from_utf8_lossy(&stderr.borrow()).trim().to_owned();
        Ending { status, stderr }
    }
}

/// A process group, which is killed when this is dropped.
struct Group(Pid);

impl Group {
    fn signal(&self, signal: Signal) {
        // It may be empty by now.
        let _ = kill_process_group(self.0, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

async fn keep_end(mut pipe: ChildStderr, kept: watch::Sender<Vec<u8>>) {
    let mut chunk = vec![0; 8192];
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await
        && !kept.is_closed()
    {
        kept.send_modify(|end| {
            end.extend_from_slice(&chunk[..count]);
            end.drain(..end.len().saturating_sub(STDERR_BYTES));
        });
    }
}
