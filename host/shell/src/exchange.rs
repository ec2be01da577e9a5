//! Runs a command that is asked a question on standard input, and keeps its two streams apart.

use std::io;
use std::time::Duration;

use pando_base::{Error, Result, duration};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use crate::Shell;

const MOST_PRINTED: usize = 8 << 20;
const POLL: Duration = Duration::from_millis(20);

pub struct Exchanged {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Shell {
    /// Fails with `Limit` if it takes too long or prints too much, and then all its processes are killed. What a command
    /// that ends by itself leaves in the background lives on.
    pub async fn exchange(
        &self,
        line: &str,
        input: &[u8],
        time: Duration,
        stop: &CancellationToken,
    ) -> Result<Exchanged> {
        let ((stdin, to_stdin), (from_stdout, stdout)) = (io::pipe()?, io::pipe()?);
        let mut to_stdin = pipe::Sender::from_owned_fd(to_stdin.into())?;
        let from_stdout = pipe::Receiver::from_owned_fd(from_stdout.into())?;
        let mut process = self.spawn_with(line, stdin.into(), Some(stdout.into()))?.with_watchdog();
        // A command need not read its input.
        let mut writing = std::pin::pin!(async move { drop(to_stdin.write_all(input).await) });
        let mut deadline = std::pin::pin!(tokio::time::sleep(time));
        let (mut stdout, mut is_writing, mut is_open) = (Vec::new(), true, true);
        let error = loop {
            let mut exit_code = None;
            tokio::select! {
                code = process.exited() => exit_code = Some(code),
                () = &mut writing, if is_writing => is_writing = false,
                _ = from_stdout.readable(), if is_open => {
                    let read = from_stdout.try_io(|| read_all(&from_stdout, &mut stdout));
                    is_open = read.is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock);
                }
                () = tokio::time::sleep(POLL) => {}
                () = &mut deadline => break Error::limit(format!("it did not end within {}", duration::format(time))),
                () = stop.cancelled() => break Error::cancelled("it was cancelled"),
            }
            if exit_code.is_some() {
                // The pipe is not read to its end, as a process in the background may hold it for ever.
                let _ = read_all(&from_stdout, &mut stdout);
            }
            if stdout.len() + process.printed_bytes() > MOST_PRINTED {
                break Error::limit(format!("it printed more than {} MiB", MOST_PRINTED >> 20));
            } else if let Some(exit_code) = exit_code {
                let stderr = process.output();
                process.detach();
                return Ok(Exchanged { exit_code, stdout, stderr });
            }
        };
        process.kill().await;
        Err(error)
    }
}

/// Until the pipe ends or the limit is passed. Fails with `WouldBlock` once the pipe is empty.
fn read_all(pipe: &pipe::Receiver, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut chunk = [0; 16 << 10];
    while bytes.len() <= MOST_PRINTED {
        match rustix::io::read(pipe, &mut chunk)? {
            0 => break,
            count => bytes.extend_from_slice(&chunk[..count]),
        }
    }
    Ok(())
}
