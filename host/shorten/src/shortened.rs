//! What comes out of the pipeline.

use pando_ledger::Saving;

use crate::Subject;

/// What the recipient gets.
#[derive(Debug, Clone, Default)]
pub struct Shortened {
    pub text: String,
    /// Nothing was cut from a command's output, so `text` is what it printed, but for secrets and invalid UTF-8.
    pub is_whole: bool,
    pub failed: bool,
    pub subject: Subject,
    /// Where the original is, if `text` is not all of it.
    pub recall_id: Option<String>,
    /// The positions of the earlier results that it has references to.
    pub refers_to: Vec<usize>,
    /// What it was before repeated stretches became references.
    pub spelt_out: Option<String>,
    /// For the ledger: what each step saved or cost.
    pub savings: Vec<Saving>,
}

impl Shortened {
    /// The last step that made it smaller.
    pub fn saving(&self) -> Option<&Saving> {
        self.savings.iter().rfind(|saving| saving.saved() > 0)
    }
}
