//! Speed and memory against their targets. Each topic is a module.

mod discovery;
mod filters;
mod plugins;
mod reads;
mod tui;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::{cargo, succeed};

type Topic = fn(&mut Bench) -> Result<()>;

const TOPICS: &[(&str, Topic)] = &[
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

pub(crate) fn run(topics: &[String]) -> Result<()> {
    if cfg!(debug_assertions) {
        succeed(&mut cargo(&["build", "--release", "--workspace"]))?;
        let release = std::env::current_exe()?.with_file_name("../release/xtask");
        return succeed(Command::new(release).arg("bench").args(topics));
    }
    let names: Vec<_> = TOPICS.iter().map(|(name, _)| *name).collect();
    ensure!(topics.iter().all(|topic| names.contains(&topic.as_str())), "the topics are {}", names.join(", "));
    let mut missed = 0;
    for (name, topic) in TOPICS.iter().filter(|(name, _)| topics.is_empty() || topics.iter().any(|topic| topic == name))
    {
        println!("{name}");
        let mut bench = Bench { folder: tempfile::tempdir()?, missed: 0 };
        topic(&mut bench)?;
        missed += bench.missed;
    }
    ensure!(missed == 0, "{missed} targets were missed");
    Ok(())
}

impl Bench {
    /// Empty at the start of each topic.
    fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The release binary.
    fn pando(&self) -> Result<PathBuf> {
        Ok(std::env::current_exe()?.with_file_name("pando"))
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

/// What one run of a program took.
struct Cost {
    seconds: f64,
    peak_mib: f64,
}

/// Runs a program to its end. Its peak memory is read from `/proc` while it runs.
fn cost_of(command: &mut Command) -> Result<Cost> {
    let (started, mut peak_kib) = (Instant::now(), 0.0);
    let mut child = command.stdout(Stdio::null()).spawn()?;
    loop {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} failed");
            return Ok(Cost { seconds: started.elapsed().as_secs_f64(), peak_mib: peak_kib / 1024.0 });
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The median time of several runs in milliseconds, after one to warm up.
fn median_ms<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut time = || {
        let started = Instant::now();
        std::hint::black_box(work());
        started.elapsed().as_secs_f64() * 1000.0
    };
    time();
    let mut times: Vec<_> = (0..runs).map(|_| time()).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}
