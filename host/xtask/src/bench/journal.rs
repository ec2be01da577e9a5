//! What the journal of changes adds to a step in a large repository, against `git status` there.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use pando_protocol::model::{Delta, Model, ModelError, ModelInfo, Reply, Request, ToolCall};
use parking_lot::Mutex;
use serde_json::json;

use super::steps::converse;
use super::{Bench, cost_of, median};
use crate::parts_in;

const FILES_A_FOLDER: usize = 25;
const STEPS: usize = 15;
const ROUNDS: usize = 5;
/// Long enough for a file's time to tell that it has not changed since.
const SETTLING: Duration = Duration::from_millis(50);

/// Runs one command over and over, and times each step.
struct Script {
    info: ModelInfo,
    command: &'static str,
    /// When it last replied, and the milliseconds from each reply to the next request.
    clock: Mutex<(Option<Instant>, Vec<f64>)>,
}

#[async_trait]
impl Model for Script {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    async fn reply(&self, _: &Request<'_>, _: &(dyn for<'a> Fn(Delta<'a>) + Sync)) -> Result<Reply, ModelError> {
        let (replied_at, times) = &mut *self.clock.lock();
        times.extend(replied_at.map(|at| at.elapsed().as_secs_f64() * 1000.0));
        std::thread::sleep(SETTLING);
        let arguments = json!({ "command": self.command }).to_string();
        let call = ToolCall { id: format!("call_{}", times.len()), name: "bash".into(), arguments };
        *replied_at = Some(Instant::now());
        Ok(Reply {
            calls: (times.len() <= STEPS).then_some(call).into_iter().collect(),
            text: "On it.".into(),
            ..Reply::default()
        })
    }
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let empty = bench.folder().join("empty");
    let (_, bare_write) = steps(&empty, "date +%N >> log")?;
    for files in [15_000, 150_000] {
        let folder = bench.folder().join(files.to_string());
        let (project, data) = (folder.join("project"), folder.join("data"));
        for n in 0..files {
            let path = project.join(format!("part_{}/src/mod_{}/file_{n}.py", n / 1000, n / FILES_A_FOLDER));
            fs::create_dir_all(path.parent().unwrap_or(&project))?;
            fs::write(path, format!("value = {n}\n").repeat(20))?;
        }
        let git = |arguments: &str| cost_of(bench.command(Path::new("git"), &project).args(arguments.split(' ')));
        git("init --quiet")?;
        // Git reads again every file that is as new as its index.
        std::thread::sleep(Duration::from_secs(1));
        git("add .")?;
        git("-c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit --quiet --message=start")?;
        let (first, _) = steps(&folder, "date +%N >> log")?;
        let size = size_of(&data)?;
        let (again, write) = steps(&folder, "date +%N >> log")?;
        // Steps this short vary with the machine's load, so the two take turns.
        let read_ratio = |_| Ok(steps(&folder, "pwd")?.1 / steps(&empty, "pwd")?.1);
        let read = median((0..ROUNDS).map(read_ratio).collect::<Result<Vec<_>>>()?);
        let status = median(
            (0..STEPS).map(|_| git("status --short").map(|cost| cost.seconds * 1000.0)).collect::<Result<Vec<_>>>()?,
        );
        bench.report(&format!("{files} files: the first command that writes"), first, "ms", None);
        bench.report("  the same in a later conversation", again, "ms", None);
        bench.report(
            "  what that conversation stores of them",
            (size_of(&data)? - size) / files as f64,
            "B/file",
            Some(20.0),
        );
        bench.report("  a step that only reads, against one in an empty project", read, "×", Some(1.5));
        bench.report("  what the files add to a step that writes", write - bare_write, "ms", None);
        bench.report("  git status", status, "ms", None);
        bench.report("  as a ratio", (write - bare_write) / status, "×", Some(1.0));
    }
    Ok(())
}

/// The time of a new conversation's first step, and the median of its others.
fn steps(folder: &Path, command: &'static str) -> Result<(f64, f64)> {
    let script = Arc::new(Script { info: ModelInfo::assumed("bench.script"), command, clock: Mutex::default() });
    converse(&parts_in(folder)?, script.clone())?;
    let times = &script.clock.lock().1;
    Ok((times[0], median(times[1..].iter().copied())))
}

fn size_of(data: &Path) -> Result<f64> {
    Ok(data.join("checkpoints.sqlite3").metadata()?.len() as f64)
}
