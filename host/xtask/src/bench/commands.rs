//! `pando run` and `pando gain`, each as a new process.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Bench, cost_of, median};

const ROWS_A_FILE: usize = 40_000;

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let mut added = Vec::new();
    for count in [10, 100] {
        let project = bench.folder().join(format!("project-{count}"));
        fs::create_dir_all(project.join(".pando/plugins"))?;
        let rules: Vec<_> = (0..count).map(|n| format!("bash(tool{n} publish)")).collect();
        fs::write(project.join(".pando.toml"), format!("[Permissions]\nDeny = {rules:?}\n"))?;
        for n in 0..count {
            fs::write(
                project.join(format!(".pando/plugins/{n}.toml")),
                format!("[filters.f{n}]\nmatch_command = '^tool{n}'\n"),
            )?;
        }
        let (mut bare, mut wrapped) =
            (bench.command(Path::new("true"), &project), bench.command(&bench.pando()?, &project));
        wrapped.args(["run", "--", "true"]);
        let mut added_to = |other: &mut Command| -> Result<f64> {
            let added = (0..201).map(|_| Ok(cost_of(&mut wrapped)?.seconds - cost_of(other)?.seconds));
            Ok(1000.0 * median(added.collect::<Result<Vec<_>>>()?))
        };
        let what = format!("what `pando run -- true` adds, with {count} rules and filters");
        let time = added_to(&mut bare)?;
        added.push(time);
        bench.report(&what, time, "ms", None);
        let mut shell = bench.command(Path::new("bash"), &project);
        bench.report("  beyond `bash -c true`, which it runs", added_to(shell.args(["-c", "true"]))?, "ms", None);
    }
    bench.report_growth(added[0], added[1]);
    Ok(())
}

pub(super) fn gain(bench: &mut Bench) -> Result<()> {
    let folder = bench.folder().join(".local/share/pando/savings");
    fs::create_dir_all(&folder)?;
    let rows: String = (0..ROWS_A_FILE).map(|n| format!("{}\n", row(n))).collect();
    let mut gain = bench.command(&bench.pando()?, bench.folder());
    gain.args(["gain", "--json"]);
    let mut times = Vec::new();
    for millions in [1, 10] {
        let files = millions * 1_000_000 / ROWS_A_FILE;
        (1..=files).try_for_each(|number| fs::write(folder.join(format!("ledger.jsonl.{number}")), &rows))?;
        // Or writing them back would compete with the reading.
        crate::succeed(&mut Command::new("sync"))?;
        let report: Value = serde_json::from_slice(&gain.stdout(Stdio::piped()).output()?.stdout)?;
        ensure!(report["events"] == files * ROWS_A_FILE, "gain counted {}", report["events"]);
        let costs = (0..5).map(|_| cost_of(&mut gain)).collect::<Result<Vec<_>>>()?;
        let time = median(costs.iter().map(|cost| cost.seconds));
        times.push(time);
        bench.report(&format!("{millions} million entries"), time, "s", None);
        bench.report("  CPU time", median(costs.iter().map(|cost| cost.cpu_ms / 1000.0)), "s", None);
        bench.report("  peak memory", median(costs.iter().map(|cost| cost.peak_mib)), "MiB", None);
    }
    bench.report_growth(times[0], times[1]);
    Ok(())
}

fn row(n: usize) -> Value {
    let (source, detail, mode) = match n % 3 {
        0 => ("bash", "cargo test".to_owned(), format!("filter-{}", n % 50)),
        1 => ("view", format!("src/part_{}.rs", n % 5000), "signatures".to_owned()),
        _ => ("dedup", format!("src/part_{}.rs", n % 5000), "unchanged".to_owned()),
    };
    json!({
        "ts": format!("2026-{:02}-{:02}T10:00:00Z", 1 + n / 28 % 12, 1 + n % 28),
        "source": source, "detail": detail, "baseline_tokens": 900 + n % 999, "actual_tokens": n % 99, "mode": mode,
        "saved": 900 + n % 999 - n % 99, "session_id": "0123456789", "model": "acme.large", "tokenizer": "o200k_base",
    })
}
