//! Stored conversations as wholes, with their goals, changes and originals. It needs no model, and its methods block.

mod deletion;
mod export;

use std::path::PathBuf;

use pando_base::Secrets;
use pando_goal::Review;
use pando_session::ConversationStore;
use pando_shorten::RecallStore;

pub use self::deletion::{Deletion, Unapplied};
pub use self::export::describe;

#[derive(Clone)]
pub struct Archive {
    pub review: Review,
    pub recall: RecallStore,
    pub secrets: Secrets,
    pub data_folder: PathBuf,
}

impl Archive {
    pub fn conversations(&self) -> &ConversationStore {
        self.review.store.conversations()
    }
}
