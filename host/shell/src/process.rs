//! One running command line, with all the processes that it starts.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use pando_base::{Error, Result, platform};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::sync::watch;

use crate::{Capture, GitChanges};

/// How long processes get to tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(20);
const LATEST_BYTES: usize = 4096;
const CHUNK: usize = 64 << 10;
/// More than a pipe holds.
const CHUNKS_AFTER_EXIT: usize = 32;
/// A process may start another between being listed and being killed, so the list is read again, at most this often.
const MOST_KILL_ROUNDS: usize = 10;
const WATCHDOG: &str = include_str!("watchdog.sh");

pub struct Process {
    /// Also the id of its session and its process group.
    shell: Pid,
    /// The shell's session, and those that its processes were seen to have started.
    sessions: Vec<Pid>,
    output: Arc<Output>,
    exit_code: watch::Receiver<Option<i32>>,
    /// Nothing is left to kill, and the id may be someone else's by now.
    ended: bool,
    timer: Option<tokio::task::AbortHandle>,
    /// Write a line here to make the watchdog exit without killing anything.
    watchdog: Option<io::PipeWriter>,
    git_changes: Option<GitChanges>,
}

/// The pipe that both streams go to, and what has been read from it.
struct Output {
    pipe: pipe::Receiver,
    captured: Mutex<Captured>,
}

impl Output {
    /// Never waits. Reading under the lock keeps the chunks in order, whoever reads them.
    fn read_once(&self, chunk: &mut [u8]) -> io::Result<usize> {
        let mut captured = self.captured.lock();
        let count = rustix::io::read(&self.pipe, &mut *chunk)?;
        captured.all.push(&chunk[..count]);
        if let Some(unread) = &mut captured.unread {
            unread.push(&chunk[..count]);
        }
        Ok(count)
    }

    /// Reads what is in the pipe now. A process can end before the task that reads its pipe has had a turn.
    fn drain(&self) {
        let mut chunk = vec![0; CHUNK];
        for _ in 0..CHUNKS_AFTER_EXIT {
            let Ok(1..) = self.read_once(&mut chunk) else { break };
        }
    }
}

#[derive(Default)]
struct Captured {
    all: Capture,
    /// What came since the last `take_unread`, once that has been called.
    unread: Option<Capture>,
}

impl Process {
    /// Takes charge of a shell that has just started in a session of its own, and of the pipe that it writes to.
    pub(super) fn adopt(child: Child, pipe: pipe::Receiver, git_changes: Option<GitChanges>) -> Result<Self> {
        let shell = child
            .id()
            .and_then(|id| Pid::from_raw(id as i32))
            .ok_or_else(|| Error::system("the shell ended before it began"))?;
        let output = Arc::new(Output { pipe, captured: Mutex::default() });
        let (sender, exit_code) = watch::channel(None);
        tokio::spawn(pump(child, output.clone(), sender));
        Ok(Self {
            shell,
            sessions: vec![shell],
            output,
            exit_code,
            ended: false,
            timer: None,
            watchdog: None,
            git_changes,
        })
    }

    /// Has a watchdog kill its processes if Pando dies first, even by SIGKILL, so that no
    /// command goes on changing files behind a record that has ended.
    pub fn with_watchdog(mut self) -> Self {
        let start = || -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            let mut watchdog = tokio::process::Command::new("/bin/sh");
            watchdog
                .args(["-c", WATCHDOG, "pando-watchdog", &self.shell.as_raw_nonzero().to_string()])
                .env_clear()
                .process_group(0);
            watchdog.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(|_| writer)
        };
        self.watchdog = start().ok();
        self
    }

    fn mark_ended(&mut self) {
        self.ended = true;
        if let Some(timer) = self.timer.take() {
            timer.abort();
        }
        // The watchdog may have been killed by the command.
        let _ = self.watchdog.take().map(|mut pipe| pipe.write_all(b"\n"));
        if let Some(mut changes) = self.git_changes.take() {
            changes.report();
        }
    }

    /// Waits for the shell, not for the pipe, which a process that left the session may hold for ever.
    pub async fn exited(&mut self) -> i32 {
        self.exit_code.wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(-1)
    }

    /// The shell's exit code, once it and all that it left in the background have ended.
    pub fn ended(&mut self) -> Option<i32> {
        let code = *self.exit_code.borrow();
        if code.is_some() && !self.ended && platform::members(&mut self.sessions).is_empty() {
            self.output.drain();
            self.mark_ended();
        }
        // A job may run for hours, and the person should not have to wait for its end.
        if let Some(changes) = &mut self.git_changes {
            changes.report();
        }
        code.filter(|_| self.ended)
    }

    pub async fn wait_for_all(&mut self) -> i32 {
        self.exited().await;
        loop {
            if let Some(code) = self.ended() {
                return code;
            }
            tokio::time::sleep(5 * POLL).await;
        }
    }

    pub async fn kill(&mut self) -> i32 {
        self.signal(Signal::TERM);
        let deadline = tokio::time::Instant::now() + GRACE;
        while self.ended().is_none() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
        self.signal(Signal::KILL);
        self.mark_ended();
        tokio::time::timeout(GRACE, self.exited()).await.unwrap_or(128 + Signal::KILL.as_raw())
    }

    pub fn kill_after(&mut self, time: Duration) {
        let shell = self.shell;
        let timer = tokio::spawn(async move {
            tokio::time::sleep(time).await;
            signal_all(&mut vec![shell], Signal::KILL);
        });
        self.timer = Some(timer.abort_handle());
    }

    /// Lets what it left in the background live on.
    pub fn detach(mut self) {
        self.mark_ended();
    }

    pub fn output(&self) -> Vec<u8> {
        self.output.captured.lock().all.contents()
    }

    pub(crate) fn printed_bytes(&self) -> usize {
        self.output.captured.lock().all.kept_bytes()
    }

    pub fn latest_lines(&self) -> String {
        String::from_utf8_lossy(self.output.captured.lock().all.latest(LATEST_BYTES)).into_owned()
    }

    pub fn take_unread(&self) -> Vec<u8> {
        let mut output = self.output.captured.lock();
        let unread = output.unread.replace(Capture::default());
        unread.as_ref().unwrap_or(&output.all).contents()
    }

    fn signal(&mut self, signal: Signal) {
        if !self.ended {
            signal_all(&mut self.sessions, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        self.mark_ended();
    }
}

fn signal_all(sessions: &mut Vec<Pid>, signal: Signal) {
    // What starts after SIGTERM may be tidying up.
    let rounds = if signal == Signal::KILL { MOST_KILL_ROUNDS } else { 1 };
    let mut signalled = Vec::new();
    for _ in 0..rounds {
        // Listed before any signal, while each child still has its parent.
        let mut members = platform::members(sessions);
        members.retain(|member| !signalled.contains(member));
        // The shell's group goes first, or the shell would run its next command. Any of them may have ended by now.
        for session in sessions.iter() {
            let _ = rustix::process::kill_process_group(*session, signal);
        }
        for member in &members {
            let _ = rustix::process::kill_process(*member, signal);
        }
        if members.is_empty() {
            break;
        }
        signalled.extend(members);
    }
}

async fn pump(mut child: Child, output: Arc<Output>, exit_code: watch::Sender<Option<i32>>) {
    let (mut chunk, mut open, mut running) = (vec![0; CHUNK], true, true);
    while open || running {
        tokio::select! {
            ready = output.pipe.readable(), if open => {
                let read = ready.and_then(|()| output.pipe.try_io(|| output.read_once(&mut chunk)));
                open = read.map_or_else(|cause| cause.kind() == io::ErrorKind::WouldBlock, |count| count > 0);
                // A command that never stops printing must not keep timers from running.
                tokio::task::yield_now().await;
            }
            status = child.wait(), if running => {
                running = false;
                output.drain();
                let code = status.ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
                exit_code.send_replace(Some(code.unwrap_or(-1)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shell;

    #[tokio::test]
    async fn a_job_that_has_ended_has_all_its_output() {
        let folder = tempfile::tempdir().unwrap();
        let shell = Shell { cwd: folder.path().to_owned(), ..Shell::default() };
        let mut process =
            shell.spawn("(until [ -e go ]; do sleep 0.01; done; echo last words) &", Stdio::null()).unwrap();
        process.exited().await;
        std::fs::write(folder.path().join("go"), "").unwrap();
        // With no await, the task that reads the pipe cannot run, as on a busy machine.
        while process.ended().is_none() {
            std::thread::sleep(POLL);
        }
        assert_eq!(process.output(), b"last words\n");
    }
}
