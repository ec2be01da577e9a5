//! One running command line, with all the processes that it starts.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::sync::watch;

use super::{Capture, Sandbox};
use crate::editor::Editor;
use crate::{Error, Host, Result, Secrets, locked, platform};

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
/// How long processes get to tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(20);
const LATEST_BYTES: usize = 4096;
const CHUNK: usize = 64 << 10;
/// More than a pipe holds.
const CHUNKS_AFTER_EXIT: usize = 32;

pub struct Process {
    /// Also the id of its session and its process group.
    shell: Pid,
    output: Arc<Mutex<Output>>,
    exit_code: watch::Receiver<Option<i32>>,
    /// Nothing is left to kill, and the id may be someone else's by now.
    ended: bool,
    timer: Option<tokio::task::AbortHandle>,
    /// A line written to it sends the watchdog home.
    leash: Option<io::PipeWriter>,
}

#[derive(Default)]
struct Output {
    all: Capture,
    /// What came since the last `take_unread`, once that has been called.
    unread: Option<Capture>,
}

impl Process {
    /// Runs `line` in a new session without a terminal. Both streams go to one pipe, in order.
    /// No variable that holds `key` reaches it, unless `PassEnv` names it.
    pub fn spawn(host: &Host, line: &str, stdin: Stdio, sandbox: &Sandbox, key: Option<&str>) -> Result<Self> {
        host.editor.iter().for_each(Editor::note_command);
        let runtime = tokio::runtime::Handle::current();
        let start = || -> io::Result<_> {
            let _context = runtime.enter();
            let (reader, writer) = io::pipe()?;
            let mut command = shell_command(host, line, key);
            command.stdin(stdin).stdout(writer.try_clone()?).stderr(writer);
            Ok((tokio::process::Command::from(command).spawn()?, pipe::Receiver::from_owned_fd(reader.into())?))
        };
        let (child, reader) =
            sandbox.run(start)?.map_err(|cause| Error::new(format!("cannot start the command: {cause}")))?;
        let shell = child
            .id()
            .and_then(|id| Pid::from_raw(id as i32))
            .ok_or_else(|| Error::new("the shell ended before it began"))?;
        let (output, (sender, exit_code)) = (Arc::<Mutex<Output>>::default(), watch::channel(None));
        tokio::spawn(pump(child, reader, output.clone(), sender));
        Ok(Self { shell, output, exit_code, ended: false, timer: None, leash: None })
    }

    /// Has a watchdog kill the process group if Pando dies first, even by SIGKILL, so that no
    /// command goes on changing files behind a record that has ended.
    pub(crate) fn leashed(mut self) -> Self {
        let start = || -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            let mut watchdog = tokio::process::Command::new("/bin/sh");
            watchdog
                .args(["-c", &format!("read _ || kill -KILL -{}", self.shell.as_raw_nonzero())])
                .env_clear()
                .process_group(0);
            watchdog.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(|_| writer)
        };
        self.leash = start().ok();
        self
    }

    fn mark_ended(&mut self) {
        self.ended = true;
        self.timer.take().inspect(|timer| timer.abort());
        // The watchdog may have been killed by the command.
        let _ = self.leash.take().map(|mut leash| leash.write_all(b"\n"));
    }

    /// Waits for the shell, not for the pipe, which a process that left the session may hold for ever.
    pub async fn exited(&mut self) -> i32 {
        self.exit_code.wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(-1)
    }

    /// The shell's exit code, once it and all that it left in the background have ended.
    pub(crate) fn ended(&mut self) -> Option<i32> {
        let code = (*self.exit_code.borrow())?;
        if !self.ended && platform::members(self.shell).is_empty() {
            self.mark_ended();
        }
        self.ended.then_some(code)
    }

    pub(crate) async fn wait_for_all(&mut self) -> i32 {
        self.exited().await;
        loop {
            let code = self.ended();
            // The pause also lets the last output in.
            tokio::time::sleep(if code.is_some() { POLL } else { 5 * POLL }).await;
            if let Some(code) = code {
                return code;
            }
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

    pub(crate) fn kill_after(&mut self, time: Duration) {
        let shell = self.shell;
        let timer = tokio::spawn(async move {
            tokio::time::sleep(time).await;
            signal_all(shell, Signal::KILL);
        });
        self.timer = Some(timer.abort_handle());
    }

    /// Lets what it left in the background live on.
    pub fn detach(mut self) {
        self.mark_ended();
    }

    pub fn output(&self, secrets: &Secrets) -> Vec<u8> {
        locked(&self.output).all.contents(secrets)
    }

    pub(crate) fn latest_lines(&self, secrets: &Secrets) -> String {
        secrets.redact(&String::from_utf8_lossy(locked(&self.output).all.latest(LATEST_BYTES)))
    }

    pub(crate) fn take_unread(&self, secrets: &Secrets) -> Vec<u8> {
        let mut output = locked(&self.output);
        let unread = output.unread.replace(Capture::default());
        unread.as_ref().unwrap_or(&output.all).contents(secrets)
    }

    fn signal(&self, signal: Signal) {
        if !self.ended {
            signal_all(self.shell, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        self.mark_ended();
    }
}

fn signal_all(session: Pid, signal: Signal) {
    // Any of them may have ended by now.
    let _ = rustix::process::kill_process_group(session, signal);
    for member in platform::members(session) {
        let _ = rustix::process::kill_process(member, signal);
    }
}

fn shell_command(host: &Host, line: &str, key: Option<&str>) -> std::process::Command {
    let places = &host.config.places;
    let has_bash =
        std::env::split_paths(places.variable("PATH").unwrap_or_default()).any(|folder| folder.join("bash").is_file());
    let mut command = std::process::Command::new(if has_bash { Path::new("bash") } else { Path::new("/bin/sh") });
    command.arg("-c").arg("--").arg(line).current_dir(&places.cwd).envs(UNATTENDED);
    for (name, value) in &places.variables {
        if key == Some(value.trim())
            && host.secrets.occur_in(value.as_bytes())
            && !host.config.bash.pass_env.contains(name)
        {
            command.env_remove(name);
        }
    }
    #[expect(unsafe_code, reason = "std has no stable way to start a session")]
    // SAFETY: `setsid` is async-signal-safe, and the closure touches no memory.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command
}

async fn pump(
    mut child: Child,
    mut reader: pipe::Receiver,
    output: Arc<Mutex<Output>>,
    exit_code: watch::Sender<Option<i32>>,
) {
    let keep = |bytes: &[u8]| {
        let output = &mut *locked(&output);
        output.all.push(bytes);
        output.unread.iter_mut().for_each(|unread| unread.push(bytes));
    };
    let (mut chunk, mut open, mut running) = (vec![0; CHUNK], true, true);
    while open || running {
        tokio::select! {
            read = reader.read(&mut chunk), if open => match read {
                Ok(count @ 1..) => keep(&chunk[..count]),
                _ => open = false,
            },
            status = child.wait(), if running => {
                running = false;
                for _ in 0..CHUNKS_AFTER_EXIT {
                    let Ok(count @ 1..) = rustix::io::read(&reader, &mut chunk[..]) else { break };
                    keep(&chunk[..count]);
                }
                let code = status.ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
                exit_code.send_replace(Some(code.unwrap_or(-1)));
            }
        }
    }
}
