//! `pando run`

use std::io::IsTerminal;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::Result;
use pando_config::Config;
use pando_ledger::{Author, Saving};
use pando_shorten::{CommandOutput, Raw, RawResult, Recipient};

use super::block_on;
use crate::progress::Progress;
use crate::signals::StopSignals;
use crate::terminal;
use crate::wiring::{self, Parts};

/// A command that ends within this time is spared the cost of starting one.
const TOO_QUICK_FOR_A_WATCHDOG: Duration = Duration::from_millis(50);

pub(super) fn run(parts: &Parts, line: &str) -> Result<ExitCode> {
    let (exit_code, printed) = execute(&parts.config, line)?;
    for saving in print_shortened(parts, line, exit_code, printed)? {
        parts.ledger.record(&saving, &Author::default());
    }
    Ok(ExitCode::from(u8::try_from(exit_code).unwrap_or(1)))
}

/// Prints what the model would get of an output, and gives what that saved. One that stays whole keeps its bytes.
pub(super) fn print_shortened(parts: &Parts, line: &str, exit_code: i32, printed: Vec<u8>) -> Result<Vec<Saving>> {
    let result =
        RawResult::from(Raw::Command(CommandOutput::without_status(wiring::command_line(line), printed, exit_code)));
    let shortened = parts.pipeline.process(&result, &Recipient::person())?;
    match &result.body {
        Raw::Command(output) if shortened.is_whole => terminal::emit(parts.secrets.redact_bytes(&output.printed)),
        _ => terminal::emit(&shortened.text),
    }
    Ok(shortened.savings)
}

/// Runs a line for the person: its exit code, and both streams.
pub(super) fn execute(config: &Config, line: &str) -> Result<(i32, Vec<u8>)> {
    block_on(async {
        let mut signals = StopSignals::catch()?;
        // A question on a terminal would be captured with the rest, and never seen.
        let stdin = if std::io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() };
        let mut process = config.shell().spawn(line, stdin)?;
        if tokio::time::timeout(TOO_QUICK_FOR_A_WATCHDOG, process.exited()).await.is_err() {
            process = process.with_watchdog();
        }
        let mut progress = Progress::start(config.secrets());
        let exit_code = loop {
            tokio::select! {
                code = process.exited() => break code,
                () = signals.next() => break process.kill().await,
                () = progress.due() => progress.show(&process.latest_lines()),
            }
        };
        let printed = process.output();
        process.detach();
        Ok((exit_code, printed))
    })
}
