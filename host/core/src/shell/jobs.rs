//! A conversation's commands that are still running, and word of those that have ended.

use std::collections::BTreeMap;

use super::Process;
use crate::{Error, Result, Secrets};

const MOST_RUNNING: usize = 16;

#[derive(Default)]
pub(crate) struct Jobs {
    jobs: BTreeMap<u32, Job>,
    last_id: u32,
    ended: Vec<Ended>,
}

pub(crate) struct Job {
    pub line: String,
    pub process: Process,
    /// Set once its end has been noted.
    pub exit_code: Option<i32>,
    /// The model knows that it has ended.
    pub told: bool,
}

/// A command that ran to its end or was killed, as evidence.
pub(crate) struct Ended {
    pub line: String,
    pub exit_code: i32,
    pub output: Vec<u8>,
    pub job: Option<u32>,
}

impl Jobs {
    pub(crate) fn ensure_room(&self) -> Result<()> {
        match self.running().count() {
            ..MOST_RUNNING => Ok(()),
            _ => Err(Error::new(format!("{MOST_RUNNING} jobs are running; kill one with the job tool first"))),
        }
    }

    pub(crate) fn adopt(&mut self, line: String, process: Process) -> u32 {
        self.last_id += 1;
        self.jobs.insert(self.last_id, Job { line, process, exit_code: None, told: false });
        self.last_id
    }

    pub(crate) fn get(&mut self, id: u32) -> Result<&mut Job> {
        let known: Vec<_> = self.jobs.keys().map(u32::to_string).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        self.jobs.get_mut(&id).ok_or_else(|| Error::new(format!("there is no job {id}; jobs: {known}")))
    }

    pub(crate) fn remove(&mut self, id: u32) {
        self.jobs.remove(&id);
    }

    pub(crate) fn running(&self) -> impl Iterator<Item = (u32, &Job)> {
        self.jobs.iter().filter(|(_, job)| job.exit_code.is_none()).map(|(id, job)| (*id, job))
    }

    pub(crate) fn note_ended(&mut self, ended: Ended) {
        self.ended.push(ended);
    }

    pub(crate) fn poll(&mut self, secrets: &Secrets) {
        for (id, job) in self.jobs.iter_mut().filter(|(_, job)| job.exit_code.is_none()) {
            if let Some(exit_code) = job.process.ended() {
                job.exit_code = Some(exit_code);
                self.ended.push(Ended {
                    line: job.line.clone(),
                    exit_code,
                    output: job.process.output(secrets),
                    job: Some(*id),
                });
            }
        }
    }

    /// The commands that have ended since the last call.
    pub(crate) fn take_ended(&mut self, secrets: &Secrets) -> Vec<Ended> {
        self.poll(secrets);
        std::mem::take(&mut self.ended)
    }

    /// A line for each job whose end the model has not heard of.
    pub(crate) fn news(&mut self) -> Vec<String> {
        let untold = self.jobs.iter_mut().filter(|(_, job)| job.exit_code.is_some() && !job.told);
        let tell = |(id, job): (&u32, &mut Job)| {
            job.told = true;
            format!("[job {id} ({}) has ended; read it with the job tool]", crate::text::brief(&job.line, 80))
        };
        untold.map(tell).collect()
    }

    pub(crate) async fn kill_all(&mut self) {
        let mut jobs = std::mem::take(&mut self.jobs);
        futures_util::future::join_all(jobs.values_mut().map(|job| job.process.kill())).await;
    }
}
