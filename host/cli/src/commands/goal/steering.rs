//! `pando goal say` and `cancel`

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use pando_config::agent_mark;
use pando_goal::Mailbox;
use pando_protocol::goal::{Goal, Status};

use crate::terminal::say;
use crate::wiring::Parts;

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);

pub(super) fn tell(parts: &Parts, id: Option<&str>, message: &str) -> Result<()> {
    if agent_mark::is_set(&parts.config.places) {
        bail!("a command that pando started cannot speak as the person; run `pando goal say` in your own terminal");
    }
    let goal = parts.goals().find_running(id)?;
    let mailbox = Mailbox::of(&parts.config.data_folder, &goal.lineage);
    let file = mailbox.say(&parts.secrets.redact(message))?;
    let now = wait(parts, &goal, || !file.exists())?;
    match (take_back(&mailbox, &file), now.status) {
        (false, _) => say(&format!("The goal {} gets the message before its next step.", goal.id)),
        (true, Status::Running) => bail!("the goal {} does not take the message; is its pando suspended?", goal.id),
        (true, status) => {
            bail!("the goal {} ended first, as {}, so it did not get the message", goal.id, status.name())
        }
    }
    Ok(())
}

pub(super) fn cancel(parts: &Parts, id: Option<&str>) -> Result<()> {
    let goal = parts.goals().find_running(id)?;
    let mailbox = Mailbox::of(&parts.config.data_folder, &goal.lineage);
    let file = mailbox.cancel()?;
    match wait(parts, &goal, || false)?.status {
        Status::Running => {
            bail!("the goal {} has been told to stop, and has not yet; is its pando suspended?", goal.id)
        }
        Status::Cancelled => say(&format!("Cancelled. To carry on: pando goal resume {}", goal.id)),
        status => say(&format!("The goal {} ended first, as {}.", goal.id, status.name())),
    }
    take_back(&mailbox, &file);
    Ok(())
}

/// Gives the goal as it stands once it has ended, `is_done` holds, or the time is up.
fn wait(parts: &Parts, goal: &Goal, is_done: impl Fn() -> bool) -> Result<Goal> {
    let (store, started) = (parts.goals(), Instant::now());
    loop {
        let now = store.find(Some(&goal.id))?;
        if now.status != Status::Running || is_done() || started.elapsed() > LONGEST_WAIT {
            return Ok(now);
        }
        std::thread::sleep(POLL);
    }
}

/// False if the goal has taken it.
fn take_back(mailbox: &Mailbox, file: &Path) -> bool {
    std::fs::remove_file(file).inspect(|()| mailbox.close()).is_ok()
}
