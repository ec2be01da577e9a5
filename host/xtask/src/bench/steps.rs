//! What the host spends on a step of a long conversation, against building that step's request.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use pando::wiring::Parts;
use pando_protocol::model::{Delta, Model, ModelError, ModelInfo, Reply, Request, ToolCall};
use pando_protocol::{Command, Event, Options, Outcome};
use parking_lot::Mutex;
use serde_json::json;

use super::{Bench, median};
use crate::parts_in;

const FILES: usize = 50;
/// How many of the last steps are timed.
const TIMED: usize = 100;

/// Reads a file, reads it again and edits another, over and over, in a window that never fills.
struct Script {
    info: ModelInfo,
    steps: usize,
    clock: Mutex<Clock>,
}

#[derive(Default)]
struct Clock {
    step: usize,
    replied_at: Option<Instant>,
    /// In milliseconds.
    host: Vec<f64>,
    building: Vec<f64>,
}

#[async_trait]
impl Model for Script {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    async fn reply(&self, request: &Request<'_>, _: &(dyn for<'a> Fn(Delta<'a>) + Sync)) -> Result<Reply, ModelError> {
        let (asked_at, clock) = (Instant::now(), &mut *self.clock.lock());
        clock.step += 1;
        if clock.step + TIMED > self.steps {
            std::hint::black_box(pando_providers::chat_body(request));
            clock.building.push(asked_at.elapsed().as_secs_f64() * 1000.0);
            clock.host.extend(clock.replied_at.map(|at| (asked_at - at).as_secs_f64() * 1000.0));
        }
        let (step, file) = (clock.step, format!("part_{}.py", clock.step / 3 % FILES));
        let (name, arguments) = match step % 3 {
            2 => ("write", json!({ "file_path": format!("new_{file}"), "content": format!("step = {step}\n") })),
            _ => ("view", json!({ "file_path": file })),
        };
        let call = ToolCall { id: format!("call_{step}"), name: name.into(), arguments: arguments.to_string() };
        let mut reply = Reply {
            calls: (step < self.steps).then_some(call).into_iter().collect(),
            text: "On it.".into(),
            ..Reply::default()
        };
        (reply.usage.fresh, clock.replied_at) = (1000, Some(Instant::now()));
        Ok(reply)
    }
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    // Each step looks at the whole conversation, so ten times as many would take a hundred times as long.
    for steps in [2000, 6000] {
        let parts = parts_in(&bench.folder().join(steps.to_string()))?;
        for n in 0..FILES {
            let source: String = (0..60).map(|line| format!("value_{n}_{line} = compute({line}, {n})\n")).collect();
            std::fs::write(parts.config.places.cwd.join(format!("part_{n}.py")), source)?;
        }
        let info = ModelInfo { context_window: usize::MAX, ..ModelInfo::assumed("bench.script") };
        let script = Arc::new(Script { info, steps, clock: Mutex::default() });
        converse(&parts, script.clone())?;
        let clock = script.clock.lock();
        // The mean, as the rare steps that mask are the dear ones.
        let (own, building) = (clock.host.iter().sum::<f64>() / TIMED as f64, median(clock.building.iter().copied()));
        bench.report(&format!("step {steps}: the tool, the store, dedup and masking"), own, "ms", None);
        bench.report("  building its request", building, "ms", None);
        bench.report("  as a ratio", own / building, "×", Some(1.0));
    }
    Ok(())
}

/// Runs one turn of a new conversation to its end.
pub(super) fn converse(parts: &Parts, model: Arc<dyn Model>) -> Result<()> {
    let mut session = pando_agent::start(parts.agent(model)?, Options { yolo: true, ..Options::default() })?;
    session.send(Command::Submit("Work".to_owned()));
    let outcome = tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
        while let Some(event) = session.next_event().await {
            if let Event::Finished(outcome) = event {
                return Some(outcome);
            }
        }
        None
    });
    ensure!(matches!(outcome, Some(Outcome::Done(_))), "the conversation ended with {outcome:?}");
    Ok(())
}
