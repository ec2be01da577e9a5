//! A conversation's commands that are still running, and those that have ended.

use std::collections::BTreeMap;

use pando_base::{Error, Result};

use crate::{LazyLine, Process};

const MOST_RUNNING: usize = 16;

#[derive(Default)]
pub struct Jobs {
    jobs: BTreeMap<u32, Job>,
    last_id: u32,
    ended: Vec<EndedCommand>,
}

pub struct Job {
    pub line: LazyLine,
    pub process: Process,
    /// Set once its end has been noted.
    pub exit_code: Option<i32>,
    /// The model knows that it has ended.
    pub told: bool,
}

/// A command that ran to its end or was killed, as evidence.
pub struct EndedCommand {
    pub line: LazyLine,
    pub exit_code: i32,
    /// As it was printed, secrets included.
    pub output: Vec<u8>,
    pub job: Option<u32>,
}

impl Jobs {
    pub fn ensure_room(&self) -> Result<()> {
        match self.running().count() {
            ..MOST_RUNNING => Ok(()),
            _ => Err(Error::limit(format!("{MOST_RUNNING} jobs are running; kill one with the job tool first"))),
        }
    }

    pub fn adopt(&mut self, line: LazyLine, process: Process) -> u32 {
        self.last_id += 1;
        self.jobs.insert(self.last_id, Job { line, process, exit_code: None, told: false });
        self.last_id
    }

    pub fn get(&mut self, id: u32) -> Result<&mut Job> {
        let known: Vec<_> = self.jobs.keys().map(u32::to_string).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        self.jobs.get_mut(&id).ok_or_else(|| Error::not_found(format!("there is no job {id}; jobs: {known}")))
    }

    pub fn remove(&mut self, id: u32) {
        self.jobs.remove(&id);
    }

    pub fn running(&self) -> impl Iterator<Item = (u32, &Job)> {
        self.jobs.iter().filter(|(_, job)| job.exit_code.is_none()).map(|(id, job)| (*id, job))
    }

    pub fn note_ended(&mut self, ended: EndedCommand) {
        self.ended.push(ended);
    }

    pub fn poll(&mut self) {
        for (id, job) in self.jobs.iter_mut().filter(|(_, job)| job.exit_code.is_none()) {
            if let Some(exit_code) = job.process.ended() {
                job.exit_code = Some(exit_code);
                self.ended.push(EndedCommand {
                    line: job.line.clone(),
                    exit_code,
                    output: job.process.output(),
                    job: Some(*id),
                });
            }
        }
    }

    /// The commands that have ended since the last call.
    pub fn take_ended(&mut self) -> Vec<EndedCommand> {
        self.poll();
        std::mem::take(&mut self.ended)
    }

    /// A line for each job whose end the model has not heard of.
    pub fn take_notifications(&mut self) -> Vec<String> {
        let untold = self.jobs.iter_mut().filter(|(_, job)| job.exit_code.is_some() && !job.told);
        let tell = |(id, job): (&u32, &mut Job)| {
            job.told = true;
            format!(
                "[job {id} ({}) has ended; read it with the job tool]",
                pando_base::text::brief(job.line.text(), 80)
            )
        };
        untold.map(tell).collect()
    }

    pub async fn kill_all(&mut self) {
        let mut jobs = std::mem::take(&mut self.jobs);
        futures_util::future::join_all(jobs.values_mut().map(|job| job.process.kill())).await;
    }
}
