//! The whole way of an output: parsing the command, the filter, the guard and the recall store.

use std::fs::{self, File};

use anyhow::{Result, ensure};
use pando::wiring::{Parts, command_line};
use pando_plugin::Kind;
use pando_shorten::{CommandOutput, Raw, Recipient, Shortened};

use super::{Bench, cost_of, cost_with_input, median, median_ms};
use crate::parts_in;

/// Filtering 25 kB in a new process may take this many times the CPU of `pando run -- true`.
const NEW_PROCESS_RATIO: f64 = 5.0;

/// Makes about this many bytes of output.
type Make = fn(usize) -> String;

const OUTPUTS: [(&str, Make); 5] = [
    ("cargo test", cargo_test),
    ("make test", cargo_test),
    ("pytest -v", pytest),
    ("gcc -c part.c", warnings),
    ("./server", logs),
];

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

fn pytest(bytes: usize) -> String {
    let tests = lines(bytes, |n| format!("tests/test_part_{}.py::test_case_{n} PASSED [ 50%]\n", n / 20));
    let count = tests.lines().count();
    format!(
        "===== test session starts =====\ncollected {count} items\n\n{tests}\n===== {count} passed in 0.10s =====\n"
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
    let parts = parts_in(bench.folder())?;
    let time = |command: &str, output: &str, runs: usize| {
        let is_filtered = shorten(&parts, command, output).saving().is_some();
        ensure!(is_filtered, "no filter shortened the output of {command}");
        Ok(median_ms(runs, || shorten(&parts, command, output)))
    };
    time("cargo test", &cargo_test(5000), 1)?;
    let loaded = parts.plugins.current().chain(Kind::Filter).filter(|entry| entry.is_loaded()).count();
    bench.report("filters loaded to filter `cargo test`", loaded as f64, "", Some(1.0));
    for (command, make) in OUTPUTS {
        let (small, large) = (time(command, &make(50_000), 21)?, time(command, &make(500_000), 5)?);
        bench.report(&format!("50 kB from `{command}`"), small, "ms", None);
        bench.report_growth(small, large);
    }
    let (small, large) = (time("./server", &logs(1_000_000), 3)?, time("./server", &logs(10_000_000), 3)?);
    bench.report("10 MB of logs", large, "ms", None);
    bench.report_growth(small, large);
    in_a_new_process(bench)
}

/// What `pando run` and the hook pay, as they start with nothing loaded.
fn in_a_new_process(bench: &mut Bench) -> Result<()> {
    let (input, pando) = (bench.folder().join("output.txt"), bench.pando()?);
    let mut idle = bench.command(&pando, bench.folder());
    idle.args(["run", "--", "true"]);
    for (command, make) in OUTPUTS {
        fs::write(&input, make(25_000))?;
        let mut filter = bench.command(&pando, bench.folder());
        filter.args(["filter", "apply", "--command", command]);
        let (mut idle_ms, mut filter_ms) = (Vec::new(), Vec::new());
        // In turns, so that a change in the machine's load affects both.
        for _ in 0..51 {
            idle_ms.push(cost_of(&mut idle)?.cpu_ms);
            filter_ms.push(cost_with_input(&mut filter, File::open(&input)?.into())?.cpu_ms);
        }
        let (idle_ms, filter_ms) = (median(idle_ms), median(filter_ms));
        bench.report(&format!("CPU for 25 kB from `{command}` in a new process"), filter_ms, "ms", None);
        bench.report("  as a ratio to `pando run -- true`", filter_ms / idle_ms, "×", Some(NEW_PROCESS_RATIO));
    }
    Ok(())
}

fn shorten(parts: &Parts, command: &str, output: &str) -> Shortened {
    let output = CommandOutput::without_status(command_line(command), output.into(), 0);
    parts.pipeline.process_or_report(&Raw::Command(output).into(), &Recipient::person())
}
