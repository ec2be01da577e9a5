//! Tells the journal when a conversation's commands may be writing, so that it knows whose each change is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::files;
use pando_shell::LazyLine;
use pando_workspace::journal::Tracker;
use tokio_util::sync::CancellationToken;

use crate::blocking::off_thread;
use crate::tool::Access;

/// Each ignored file that a command names is read before it runs.
const MOST_NAMED: usize = 200;

#[derive(Clone)]
pub(crate) struct Attribution {
    pub tracker: Arc<Tracker>,
    /// The conversation's id. Each sub-agent has its own.
    pub writer: String,
    pub cwd: PathBuf,
}

impl Attribution {
    /// False if the call cannot write, or says by itself what it writes.
    pub(crate) async fn begin(&self, access: &Access, stop: &CancellationToken) -> bool {
        let named = match access {
            Access::Command(line) if line.parsed().may_write() => line.parsed().written_paths(),
            Access::Tool { .. } => Vec::new(),
            _ => return false,
        };
        let (Self { tracker, writer, cwd }, stop) = (self.clone(), stop.clone());
        off_thread(move || {
            let named: Vec<_> = named.iter().take(MOST_NAMED).map(|path| real(&cwd.join(path))).collect();
            tracker.start_writing(&writer, &named, &stop);
        })
        .await;
        true
    }

    /// Goes on for as long as one of the `running` jobs can write. `has_ended_one` if a writing call has just ended.
    pub(crate) async fn settle(&self, running: &[LazyLine], has_ended_one: bool) {
        let goes_on = running.iter().any(|line| line.parsed().may_write());
        let Self { tracker, writer, .. } = self.clone();
        off_thread(move || match goes_on {
            true if !tracker.is_writing(&writer) => tracker.start_writing(&writer, &[], &CancellationToken::new()),
            true if has_ended_one => tracker.catch_up(),
            true => {}
            false => tracker.stop_writing(&writer),
        })
        .await;
    }
}

/// A word can be a whole script, which is not worth a walk.
fn real(path: &Path) -> PathBuf {
    if path.as_os_str().len() < 4096 { files::real_path(path) } else { PathBuf::new() }
}
