//! How something outside follows what a conversation's tools do.

use pando_shell::EndedCommand;
use pando_shorten::Subject;

/// Its methods are called one at a time, on a thread that may block. The turn waits for each.
pub trait Observer: Send + Sync {
    /// A command that can write is about to run, or hooks have run. What the tracker has found so far is not the doing
    /// of the next command.
    fn command_starting(&self);

    fn call_finished(&self, call: FinishedCall);

    /// `ended` are the commands and jobs that have ended since the last call, and `running` the jobs that have not.
    fn commands_changed(&self, ended: Vec<EndedCommand>, running: Vec<u32>);

    /// A message of the person's has joined the turn.
    fn person_said(&self, message: String);

    /// What the model must still know after a compaction, in place of the person's last request.
    fn briefing(&self) -> Option<String>;
}

pub struct FinishedCall {
    pub only_reads: bool,
    pub failed: bool,
    pub subject: Subject,
    /// What the model gets.
    pub text: String,
    /// A file tool has changed a file.
    pub wrote: bool,
}
