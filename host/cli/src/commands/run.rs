//! `pando run`

use std::io::IsTerminal;
use std::process::{ExitCode, Stdio};

use anyhow::Result;
use pando_core::{Host, output};
use pando_ledger::Author;

use super::block_on;
use crate::signals::StopSignals;
use crate::terminal;

pub(super) fn run(host: &Host, line: &str) -> Result<ExitCode> {
    let (exit_code, printed) = execute(host, line)?;
    let shortened = output::shorten(host, line, exit_code, &printed);
    terminal::emit(if shortened.whole { &printed } else { shortened.text.as_bytes() });
    shortened.saving.iter().for_each(|saving| host.record(saving, Author::default()));
    Ok(ExitCode::from(u8::try_from(exit_code).unwrap_or(1)))
}

/// Runs a line for the person: its exit code, and both streams without secrets.
pub(super) fn execute(host: &Host, line: &str) -> Result<(i32, Vec<u8>)> {
    block_on(async {
        let mut signals = StopSignals::catch()?;
        // A question on a terminal would be captured with the rest, and never seen.
        let stdin = if std::io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() };
        let mut process = host.config.shell().spawn(line, stdin)?;
        let exit_code = tokio::select! {
            code = process.exited() => code,
            () = signals.next() => process.kill().await,
        };
        let printed = process.output(&host.secrets);
        process.detach();
        Ok((exit_code, printed))
    })
}
