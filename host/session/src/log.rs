//! A conversation's history in memory, and its copy in the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pando_base::{Error, Notices, Result, text};
use tokio_util::sync::CancellationToken;

use crate::ConversationStore;
use crate::blocking::{WriteQueue, off_thread, unless_stopped};
use crate::history::record::{self, Choices, Record, Rewind, Spent};
use crate::history::{History, Item, ToolResult, UserMessage};
use crate::replay::{self, PastTurn};
use crate::stored::{InputRecorder, SessionLock, Writer};
use crate::tool::Tools;

pub(crate) struct Log {
    pub id: String,
    state: State,
    writes: WriteQueue,
    destination: Arc<Destination>,
}

/// What the rows add up to.
#[derive(Default)]
struct State {
    rows: usize,
    /// The line that the conversation is on, and the row of each of its items.
    history: History,
    item_rows: Vec<usize>,
    rewinds: Vec<(usize, Rewind)>,
    choices: Option<Choices>,
    spent: Option<Spent>,
    /// Those of all lines, by row.
    objectives: Vec<(usize, String)>,
}

/// Each queued write holds it, so the lock is kept until the last one is done.
struct Destination {
    id: String,
    store: ConversationStore,
    notices: Notices,
    /// Set by a failed write. Nothing is stored after it, so that the stored log has no hole.
    has_failed: AtomicBool,
    _lock: Option<SessionLock>,
}

/// One that is only looked at, so another process may have it open. Its methods are those of a `Conversation`.
pub struct StoredConversation(State);

impl StoredConversation {
    /// Blocks.
    pub fn load(store: &ConversationStore, id: &str) -> Result<Self> {
        Ok(Self(State::of(store.records(id)?)))
    }

    pub fn past_turns(&self, tools: &dyn Tools) -> Vec<PastTurn> {
        replay::turns(&self.0.history, tools)
    }

    pub fn objectives(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.objectives()
    }
}

impl State {
    fn objectives(&self) -> impl Iterator<Item = (&str, bool)> {
        self.objectives.iter().map(|(row, objective)| (objective.as_str(), self.item_rows.binary_search(row).is_ok()))
    }

    fn of(records: Vec<Record>) -> Self {
        let mut state = Self::default();
        records.iter().for_each(|record| state.note(record));
        for (row, item) in record::current_line(records) {
            state.item_rows.push(row);
            state.history.push(item);
        }
        state
    }

    /// Takes in all that the next row says, but for what it does to the line.
    fn note(&mut self, record: &Record) {
        match record {
            Record::Rewind(rewind) => self.rewinds.push((self.rows, *rewind)),
            Record::Choices(choices) => self.choices = Some(choices.clone()),
            Record::Spent(spent) => self.spent = Some(spent.clone()),
            Record::Item(Item::User(UserMessage { objective: Some(objective), .. })) => {
                self.objectives.push((self.rows, objective.clone()))
            }
            Record::Item(_) => {}
        }
        self.rows += 1;
    }
}

impl Log {
    /// Loads the conversation `resumed`, or starts a new one. Blocks.
    pub(crate) fn open(
        store: ConversationStore,
        notices: Notices,
        resumed: Option<String>,
        writes: WriteQueue,
    ) -> Result<Self> {
        let id = resumed.clone().unwrap_or_else(pando_store::new_id);
        let lock = notices.ok_or_warn(store.lock(&id));
        if matches!(lock, Some(None)) {
            return Err(Error::busy(format!("the conversation {id} is running in another pando; stop that one first")));
        }
        let state = if resumed.is_some() { State::of(store.records(&id)?) } else { State::default() };
        let destination =
            Destination { id: id.clone(), store, notices, has_failed: AtomicBool::new(false), _lock: lock.flatten() };
        Ok(Self { id, state, writes, destination: Arc::new(destination) })
    }

    pub(crate) fn input_recorder(&self) -> InputRecorder {
        InputRecorder { id: self.id.clone(), store: self.destination.store.clone(), writes: self.writes.clone() }
    }

    pub(crate) fn history(&self) -> &History {
        &self.state.history
    }

    pub(crate) fn choices(&self) -> Option<&Choices> {
        self.state.choices.as_ref()
    }

    pub(crate) fn spent(&self) -> Option<&Spent> {
        self.state.spent.as_ref()
    }

    /// The row of the item at this position in the history.
    pub(crate) fn row_of(&self, position: usize) -> usize {
        self.state.item_rows[position]
    }

    pub(crate) fn next_to_undo(&self) -> Option<(usize, Rewind)> {
        record::next_to_undo(&self.state.rewinds)
    }

    /// The objective of each prompt that has had one, oldest first, and whether that prompt is on the current line.
    pub(crate) fn objectives(&self) -> impl Iterator<Item = (&str, bool)> {
        self.state.objectives()
    }

    /// The item is in the history at once, and in the database after the next [`Self::flush`].
    pub(crate) fn append(&mut self, item: Item) {
        self.state.item_rows.push(self.state.rows);
        self.write(Record::Item(item.clone()));
        self.state.history.push(item);
    }

    /// Stores whichever has changed. Neither is reason enough to store a conversation that has not begun.
    pub(crate) fn keep(&mut self, choices: Choices, spent: Spent) {
        if self.state.rows > 0 && self.choices() != Some(&choices) {
            self.write(Record::Choices(choices));
        }
        if self.state.rows > 0 && *self.spent().unwrap_or(&Spent::default()) != spent {
            self.write(Record::Spent(spent));
        }
    }

    fn write(&mut self, record: Record) {
        let (to, row) = (self.destination.clone(), self.state.rows);
        self.state.note(&record);
        self.writes.push(move || {
            if !to.has_failed.load(Ordering::Relaxed) {
                let stored = to.notices.ok_or_warn(to.store.append(&to.id, row, &record));
                to.has_failed.store(stored.is_none(), Ordering::Relaxed);
            }
        });
    }

    /// Only the database has the other lines, so this fails unless it has every row. Then nothing has changed.
    pub(crate) async fn rewind(&mut self, rewind: Rewind) -> Result<()> {
        self.writes.flush().await;
        let (to, rows) = (self.destination.clone(), self.state.rows);
        self.state = off_thread(move || {
            let mut records = to.store.records(&to.id)?;
            if records.len() != rows {
                return Err(Error::unavailable("cannot go back, as a part of this conversation could not be stored"));
            }
            to.store.append(&to.id, rows, &Record::Rewind(rewind))?;
            records.push(Record::Rewind(rewind));
            Ok(State::of(records))
        })
        .await?;
        Ok(())
    }

    /// Stores the current line and then `more` as a new conversation, which has spent nothing. Gives its id.
    pub(crate) async fn copy(&self, more: Option<Item>) -> Result<String> {
        self.writes.flush().await;
        // The journal's rows stay with this conversation, so the copy has no files to go back to.
        let detached = |item: Item| match item {
            Item::User(message) => Item::User(UserMessage { journal_position: None, ..message }),
            other => other,
        };
        let items = self.history().items().iter().cloned().map(detached).chain(more).map(Record::Item);
        let choices = self.choices().cloned().map(Record::Choices);
        let records: Vec<_> = items.chain(choices).chain([Record::Spent(Spent::default())]).collect();
        let (store, original, id) =
            (self.destination.store.clone(), self.destination.id.clone(), pando_store::new_id());
        off_thread(move || {
            let (_lock, original) = (store.lock(&id)?, store.describe(&original)?);
            let is_headless = original.as_ref().is_some_and(|past| past.is_headless);
            let store = store.written_by(Writer { is_headless, parent: None });
            records.iter().enumerate().try_for_each(|(row, record)| store.append(&id, row, record))?;
            let title = original.map(|past| past.title).unwrap_or_default();
            store.rename(&id, &format!("Before a fork: {}", text::brief(&title, 150))).map(|_| id)
        })
        .await
    }

    /// Waits until the log and the ledger are on disk, so that a kill from here on loses none of them. After a stop it
    /// does not wait long, and the writes go on behind it.
    pub(crate) async fn flush(&self, stop: &CancellationToken) {
        unless_stopped(stop, self.writes.flush()).await;
    }

    /// Gives a result to every call that a crash left without one.
    pub(crate) fn answer_open_calls(&mut self) {
        for call in self.history().unanswered() {
            self.append(Item::ToolResult(ToolResult::of_killed(call.id)));
        }
    }
}
