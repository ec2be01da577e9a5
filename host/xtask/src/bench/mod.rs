//! Speed and memory. Each topic is a module.
//!
//! A time depends on the machine, so it has no target. A ratio of two times from the same run has.

mod codex;
mod commands;
mod discovery;
mod filters;
mod journal;
mod plugins;
mod reads;
mod steps;
mod streams;
mod tui;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::{cargo, release_folder, succeed};

/// Ten times the input may take this many times as long.
const LINEAR: f64 = 15.0;

type Topic = fn(&mut Bench) -> Result<()>;

const TOPICS: &[(&str, Topic)] = &[
    ("codex", codex::run),
    ("run", commands::run),
    ("gain", commands::gain),
    ("steps", steps::run),
    ("streams", streams::run),
    ("journal", journal::run),
    ("filters", filters::run),
    ("plugins", plugins::run),
    ("reads", reads::run),
    ("tui", tui::run),
    ("discovery", discovery::run),
];

pub(crate) struct Bench {
    folder: tempfile::TempDir,
    missed: usize,
}

/// Each topic gets a process of its own, as a child's peak memory starts from its parent's.
pub(crate) fn run(wanted: &[String]) -> Result<()> {
    let names: Vec<_> = TOPICS.iter().map(|(name, _)| *name).collect();
    ensure!(wanted.iter().all(|topic| names.contains(&topic.as_str())), "the topics are {}", names.join(", "));
    succeed(&mut cargo(&["build", "--release", "--workspace", "--bins", "--examples"]))?;
    let (xtask, mut failed) = (release_folder()?.join("examples/xtask"), Vec::new());
    for name in names.into_iter().filter(|name| wanted.is_empty() || wanted.iter().any(|topic| topic == name)) {
        println!("{name}");
        let mut command = if name == "codex" { codex::isolated(&xtask)? } else { Command::new(&xtask) };
        failed.extend(succeed(command.args(["measure", name])).err().map(|_| name));
    }
    ensure!(failed.is_empty(), "targets were missed in {}", failed.join(", "));
    Ok(())
}

pub(crate) fn measure(wanted: &str) -> Result<()> {
    let (_, topic) = TOPICS.iter().find(|(name, _)| *name == wanted).context("there is no such topic")?;
    let mut bench = Bench { folder: tempfile::tempdir()?, missed: 0 };
    topic(&mut bench)?;
    ensure!(bench.missed == 0, "{} missed", bench.missed);
    Ok(())
}

impl Bench {
    /// Empty at the start of each topic.
    fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The release binary.
    fn pando(&self) -> Result<PathBuf> {
        Ok(release_folder()?.join("pando"))
    }

    /// A program in `folder`, with an empty environment but for a home and the `PATH`.
    fn command(&self, program: &Path, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .env_clear()
            .env("HOME", self.folder())
            .envs(std::env::var("PATH").map(|path| ("PATH", path)));
        command
    }

    /// Prints how many times as long ten times the input took.
    fn report_growth(&mut self, small: f64, large: f64) {
        self.report("  growth at ten times the size", large / small, "×", Some(LINEAR));
    }

    /// Prints a figure, and counts it if it is above its target.
    fn report(&mut self, what: &str, value: f64, unit: &str, at_most: Option<f64>) {
        let is_missed = at_most.is_some_and(|most| value > most);
        self.missed += usize::from(is_missed);
        let target =
            at_most.map(|most| format!("target {most}{}", if is_missed { ", MISSED" } else { "" })).unwrap_or_default();
        println!("  {what:60} {value:9.2} {unit:4} {target}");
    }
}

/// What one run of a program took, with the children that it waited for.
struct Cost {
    seconds: f64,
    cpu_ms: f64,
    peak_mib: f64,
}

fn cost_of(command: &mut Command) -> Result<Cost> {
    cost_with_input(command, Stdio::null())
}

fn cost_with_input(command: &mut Command, input: Stdio) -> Result<Cost> {
    let started = Instant::now();
    let ended = command.stdin(input).stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(ended.status.success(), "{command:?} failed");
    Ok(Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_ms: (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1000.0,
        peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20),
    })
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of several runs in milliseconds, after one to warm up.
fn median_ms<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let started = Instant::now();
        std::hint::black_box(work());
        started.elapsed().as_secs_f64() * 1000.0
    };
    time();
    median((0..runs).map(|_| time()))
}
