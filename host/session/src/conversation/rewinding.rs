//! Takes the history back to an earlier message, or copies it. The files are the caller's to restore.

use pando_base::Result;
use pando_protocol::rewind::Extent;

use super::Conversation;
use crate::blocking::off_thread;
use crate::history::record::Rewind;
use crate::history::{Item, UserMessage};

/// A state that the conversation has been in.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// How many rows the log had.
    rows: usize,
    /// It is just before a rewind, so going back to it undoes that.
    is_before_rewind: bool,
    /// Where the journal of changes stood. `None` in a conversation of an earlier release.
    pub journal_position: Option<i64>,
}

impl Conversation {
    /// An empty one, with what a rewind to it will need.
    pub(super) async fn message_from_person(&self) -> UserMessage {
        let (tracker, is_during_autonomy) = (self.tracker(), self.shared.autonomy.lock().is_some());
        // The tracker warns of a journal that cannot be used.
        let journal_position = off_thread(move || tracker.journal().position().ok()).await;
        UserMessage { by_person: true, journal_position, is_during_autonomy, ..UserMessage::default() }
    }

    /// What the person has typed, oldest first, each with the moment just before it.
    pub fn earlier_messages(&self) -> Vec<(String, Moment)> {
        let with_moment = |(position, item): (usize, &Item)| match item {
            Item::User(message)
                if message.by_person && (message.objective.is_some() || !message.is_during_autonomy) =>
            {
                let (rows, journal_position) = (self.log.row_of(position), message.journal_position);
                let typed = message.command.clone().unwrap_or_else(|| message.as_typed());
                Some((typed, Moment { rows, is_before_rewind: false, journal_position }))
            }
            _ => None,
        };
        self.log.history().items().iter().enumerate().filter_map(with_moment).collect()
    }

    /// The moment just before the rewind that an undo would take back, and what went back then.
    pub fn before_last_rewind(&self) -> Option<(Moment, Extent)> {
        let (rows, rewind) = self.log.next_to_undo()?;
        let extent = match (rewind.to, rewind.restores_files) {
            (None, _) => Extent::Files,
            (Some(_), false) => Extent::Conversation,
            (Some(_), true) => Extent::Both,
        };
        Some((Moment { rows, is_before_rewind: true, journal_position: Some(rewind.journal_position) }, extent))
    }

    /// Records the rewind. Unless only files go back, the history is then what it was at that moment.
    pub async fn rewind(&mut self, to: Moment, extent: Extent) -> Result<()> {
        self.end_sub_agents().await;
        self.log.answer_open_calls();
        let tracker = self.tracker();
        let rewind = Rewind {
            to: extent.has_conversation().then_some(to.rows),
            restores_files: extent.has_files(),
            journal_position: off_thread(move || tracker.journal().position()).await?,
            undoes: to.is_before_rewind.then_some(to.rows),
        };
        self.log.rewind(rewind).await?;
        if extent.has_conversation() {
            // Each of these follows the history as it grows.
            self.calls.context.seen.forget();
            self.calls.accesses.lock().clear();
            self.cache.forget_last_request();
            self.meter.forget_unsent();
        }
        Ok(())
    }

    /// Stores the history as a new conversation, which ends with `note` for its model. Gives its id.
    pub async fn copy(&mut self, note: Option<&str>) -> Result<String> {
        self.log.answer_open_calls();
        self.remember();
        self.log
            .copy(note.map(|text| Item::User(UserMessage { text: text.to_owned(), ..UserMessage::default() })))
            .await
    }
}
