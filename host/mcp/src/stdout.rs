//! Picks a server's messages from its stdout. `rmcp` would answer a JSON log line with an error,
//! which the server would log in turn.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::ChildStdout;

use crate::MAX_MESSAGE_BYTES;

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn only_messages(stdout: ChildStdout) -> DuplexStream {
    let (messages, sink) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(forward(BufReader::with_capacity(BUFFER_BYTES, stdout), sink));
    messages
}

async fn forward(mut stdout: BufReader<ChildStdout>, mut sink: DuplexStream) -> std::io::Result<()> {
    let mut in_long_line = false;
    loop {
        let mut line = Vec::new();
        if (&mut stdout).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        // `rmcp` discards a line that is too long, and fails the call that it answers.
        let continues = !line.ends_with(b"\n");
        if in_long_line || continues || String::from_utf8_lossy(&line).contains("\"jsonrpc\"") {
            sink.write_all(&line).await?;
        }
        in_long_line = continues;
        // A flood of short lines must not starve the other servers.
        tokio::task::coop::consume_budget().await;
    }
}
