//! The whole way of an output: parsing the command, the filter, the guard and the recall store.

use std::process::Stdio;

use anyhow::{Result, ensure};
use pando::wiring::{Parts, command_line};
use pando_shorten::{CommandOutput, Raw, Recipient, Shortened};

use super::{Bench, median_ms};
use crate::host_in;

/// Ten times the input may take this many times as long.
const LINEAR: f64 = 15.0;

fn lines(bytes: usize, line: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for number in (0..).take_while(|number| number * 10 < bytes) {
        text += &line(number);
        if text.len() >= bytes {
            break;
        }
    }
    text
}

fn cargo_test(bytes: usize) -> String {
    let tests = lines(bytes, |n| format!("test module_{}::tests::handles_case_{n} ... ok\n", n / 20));
    let count = tests.lines().count();
    format!(
        "running {count} tests\n{tests}\ntest result: ok. {count} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s\n"
    )
}

fn warnings(bytes: usize) -> String {
    lines(bytes, |n| {
        format!(
            "src/part{}.c:{n}:9: warning: unused variable 'v{n}' [-Wunused-variable]\n  {n} |     int v{n};\n      |         ^~\n",
            n / 30
        )
    })
}

fn logs(bytes: usize) -> String {
    lines(bytes, |n| {
        let message = match n % 3 {
            _ if n % 5000 == 77 => format!("ERROR payment {n} was declined"),
            0 => format!("INFO GET /api/orders/{n} 200 in {} ms", n % 97),
            1 => format!("DEBUG cache hit key=user:{} ttl={}", n % 1009, n % 300),
            _ => format!("INFO worker-{} finished job {:08x}", n % 8, n * 7919),
        };
        format!("2026-03-04T10:{:02}:{:02}.{:03}Z {message}\n", n / 60_000 % 60, n / 1000 % 60, n % 1000)
    })
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let host = host_in(bench.folder())?;
    let time = |command: &str, output: &str, runs: usize| {
        let is_filtered = shorten(&host, command, &output).saving().is_some();
        ensure!(is_filtered, "no filter shortened the output of {command}");
        Ok(median_ms(runs, || shorten(&host, command, &output)))
    };
    time("cargo test", &cargo_test(5000), 1)?;
    let loaded = host.plugins.current().all().filter(|entry| entry.is_loaded()).count();
    bench.report("plugins loaded to filter `cargo test`", loaded as f64, "", Some(1.0));
    type Make = fn(usize) -> String;
    for (command, make) in
        [("cargo test", cargo_test as Make), ("make test", cargo_test), ("gcc -c part.c", warnings), ("./server", logs)]
    {
        let (small, large) = (time(command, &make(50_000), 21)?, time(command, &make(500_000), 5)?);
        bench.report(&format!("50 kB from `{command}`"), small, "ms", Some(10.0));
        bench.report("  ten times as much, as a ratio", large / small, "×", Some(LINEAR));
    }
    let (small, large) = (time("./server", &logs(1_000_000), 3)?, time("./server", &logs(10_000_000), 3)?);
    bench.report("10 MB of logs", large, "ms", Some(2000.0));
    bench.report("  as a ratio to 1 MB", large / small, "×", Some(LINEAR));

    let (input, pando) = (bench.folder().join("output.txt"), bench.pando()?);
    std::fs::write(&input, cargo_test(50_000))?;
    let cold = median_ms(11, || {
        let mut command = bench.command(&pando, bench.folder());
        command.args(["filter", "apply", "--command", "cargo test"]);
        command.stdin(std::fs::File::open(&input)?).stdout(Stdio::null()).status()
    });
    bench.report("50 kB in a new process, which loads the tokenizer", cold, "ms", None);
    Ok(())
}

fn shorten(parts: &Parts, command: &str, output: &str) -> Shortened {
    let output = CommandOutput::without_status(command_line(command), output.into(), 0);
    parts.pipeline.process_or_report(&Raw::Command(output).into(), &Recipient::person())
}
