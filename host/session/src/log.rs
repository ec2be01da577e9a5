//! A conversation's history in memory, and its copy in the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pando_base::{Error, Notices, Result};
use tokio_util::sync::CancellationToken;

use crate::ConversationStore;
use crate::blocking::{WriteQueue, unless_stopped};
use crate::history::{History, Item, ToolResult};
use crate::stored::SessionLock;

pub(crate) struct Log {
    pub id: String,
    history: History,
    writes: WriteQueue,
    destination: Arc<Destination>,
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
        let mut history = History::default();
        if resumed.is_some() {
            store.items(&id)?.into_iter().for_each(|item| history.push(item));
        }
        let destination =
            Destination { id: id.clone(), store, notices, has_failed: AtomicBool::new(false), _lock: lock.flatten() };
        Ok(Self { id, history, writes, destination: Arc::new(destination) })
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// The item is in the history at once, and in the database after the next [`Self::flush`].
    pub(crate) fn append(&mut self, item: Item) {
        let (to, position, copy) = (self.destination.clone(), self.history.items().len(), item.clone());
        self.writes.push(move || {
            if !to.has_failed.load(Ordering::Relaxed) {
                let stored = to.notices.ok_or_warn(to.store.append(&to.id, position, &copy));
                to.has_failed.store(stored.is_none(), Ordering::Relaxed);
            }
        });
        self.history.push(item);
    }

    /// Waits until the log and the ledger are on disk, so that a kill from here on loses none of them. After a stop it
    /// does not wait long, and the writes go on behind it.
    pub(crate) async fn flush(&self, stop: &CancellationToken) {
        unless_stopped(stop, self.writes.flush()).await;
    }

    /// Gives a result to every call that a crash left without one.
    pub(crate) fn answer_open_calls(&mut self) {
        for call in self.history.unanswered() {
            let text = "Error: Pando stopped before this call had a result. It may or may not have run.".to_owned();
            self.append(Item::ToolResult(ToolResult { call_id: call.id, text, failed: true, ..ToolResult::default() }));
        }
    }
}
