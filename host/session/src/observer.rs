//! How something outside follows what a conversation's tools do.

use pando_shell::EndedCommand;
use pando_shorten::Subject;

use crate::tool::Written;

/// Its methods are called one at a time, on a thread that may block. The turn waits for each.
pub trait Observer: Send + Sync {
    fn call_finished(&self, call: FinishedCall);

    /// `ended` are the commands and jobs that have ended since the last call, and `running` the jobs that have not.
    fn commands_changed(&self, _ended: Vec<EndedCommand>, _running: Vec<u32>) {}

    /// What the model must still know after a compaction, in place of the person's last request.
    fn briefing(&self) -> Option<String> {
        None
    }
}

pub struct FinishedCall {
    pub only_reads: bool,
    pub failed: bool,
    pub subject: Subject,
    /// What the model gets.
    pub text: String,
    pub wrote: Option<Written>,
}
