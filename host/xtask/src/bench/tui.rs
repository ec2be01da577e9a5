//! The TUI: its start, its rest, and its frames in a long conversation.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pando_protocol::{Event, Finished};
use pando_tui::View;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::{Bench, median_ms};

const REPLY: &str =
    "It **adds** now:\n\n- `add` was subtracting\n\n```rust\nfn add(a: u8, b: u8) -> u8 {\n    a + b // 加\n}\n```\n";

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let model = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", model.local_addr()?);
    let mut starts = Vec::new();
    for _ in 0..11 {
        let started = Instant::now();
        let terminal = open(bench, &url)?;
        starts.push(started.elapsed().as_secs_f64() * 1000.0);
        close(terminal)?;
    }
    starts.sort_by(f64::total_cmp);
    bench.report("first frame, with making its terminal", starts[5], "ms", None);

    let terminal = open(bench, &url)?;
    std::thread::sleep(Duration::from_secs(2));
    let before = switches(bench)?;
    std::thread::sleep(Duration::from_secs(3));
    bench.report("wake-ups in 3 idle seconds", switches(bench)?.abs_diff(before) as f64, "", Some(0.0));
    close(terminal)?;

    let (short, long) = (frames(1000)?, frames(10_000)?);
    bench.report("frame after a resize, with 10,000 messages", long.resized, "ms", None);
    bench.report_growth(short.resized, long.resized);
    bench.report("frame while a long reply streams after them", long.streamed, "ms", None);
    bench.report_growth(short.streamed, long.streamed);
    Ok(())
}

/// Starts Pando on a terminal that `script` makes, and waits for its first frame. Its model is never asked.
fn open(bench: &Bench, url: &str) -> Result<Child> {
    let mut script = Command::new("/usr/bin/script");
    script.args(["-qfc", r#"echo $$ > pid; /bin/stty cols 120 rows 40; exec "$PANDO""#, "/dev/null"]);
    script.current_dir(bench.folder()).env_clear().env("HOME", bench.folder()).env("PANDO", bench.pando()?);
    script.env("PANDO_MODEL", "openai-compatible.none").env("OPENAI_COMPATIBLE_BASE_URL", url);
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run script")?;
    let (output, mut seen, mut piece) = (child.stdout.as_mut().context("no output")?, String::new(), [0; 4096]);
    while !seen.contains("saved") {
        let length = output.read(&mut piece)?;
        ensure!(length > 0, "the TUI ended with: {seen}");
        seen += &String::from_utf8_lossy(&piece[..length]);
    }
    Ok(child)
}

/// Pando ends when its terminal hangs up.
fn close(mut terminal: Child) -> Result<()> {
    terminal.kill()?;
    Ok(terminal.wait().map(drop)?)
}

/// How often its threads have been switched out so far.
fn switches(bench: &Bench) -> Result<u64> {
    let (pid, mut total) = (std::fs::read_to_string(bench.folder().join("pid"))?, 0);
    for thread in std::fs::read_dir(format!("/proc/{}/task", pid.trim()))? {
        let status = std::fs::read_to_string(thread?.path().join("status"))?;
        total += status
            .lines()
            .filter_map(|line| line.split_once("ctxt_switches:")?.1.trim().parse::<u64>().ok())
            .sum::<u64>();
    }
    Ok(total)
}

/// In milliseconds.
struct FrameTimes {
    resized: f64,
    streamed: f64,
}

fn frames(messages: usize) -> Result<FrameTimes> {
    let mut view = View::new("~");
    for number in 0..messages {
        match number % 3 {
            0 => view.apply(Event::Prompted(format!("Message {number}"))),
            1 => view.apply(Event::Replied { text: REPLY.into(), usage: Default::default() }),
            _ => {
                view.apply(Event::ToolStarted { call_id: String::new(), tool: "bash".into(), title: "make".into() });
                view.apply(Event::ToolFinished(Finished { text: "compiling\n".repeat(100), ..Finished::default() }));
            }
        }
    }
    let (mut terminal, mut width) = (Terminal::new(TestBackend::new(120, 40))?, 120);
    let resized = median_ms(101, || {
        width ^= 1;
        terminal.backend_mut().resize(width, 40);
        terminal.draw(|frame| view.draw(frame)).is_ok()
    });
    let streamed = median_ms(101, || {
        view.apply(Event::Text(REPLY.into()));
        terminal.draw(|frame| view.draw(frame)).is_ok()
    });
    Ok(FrameTimes { resized, streamed })
}
