//! Stored conversations: finding one, and showing it again.

use jiff::Timestamp;

use super::{Conversation, Event, Finished};
use crate::history::Item;
use crate::{Host, Result};

#[derive(Debug, Clone)]
pub struct Past {
    pub id: String,
    /// The start of its first prompt.
    pub title: String,
    pub started_at: Timestamp,
}

/// The working directory's conversations in whose prompts or replies `words` occur, last used first.
pub fn search(host: &Host, words: &str) -> Result<Vec<Past>> {
    host.store.sessions(&host.config.places.cwd, words.trim())
}

impl Conversation {
    /// The whole log, masked and compacted parts too.
    pub(super) fn replay(&self) {
        for item in self.history.items() {
            match item {
                Item::User { text, by_person: true, .. } => {
                    self.link.emit(Event::Prompted(crate::goal::as_typed(text)))
                }
                Item::Reply(reply) => {
                    self.link.emit(Event::Replied { text: reply.text.clone(), usage: reply.usage });
                    for call in &reply.calls {
                        let title = self.toolbox.parse(call).map(|parsed| parsed.title()).unwrap_or_default();
                        self.link.emit(Event::ToolStarted {
                            call_id: call.id.clone(),
                            tool: crate::discovery::Toolbox::name_of(call),
                            title,
                        });
                    }
                }
                Item::ToolResult(result) => self.link.emit(Event::ToolFinished(Finished::from(result))),
                Item::Compaction { .. } => self.link.emit(Event::Info("The conversation was compacted.".to_owned())),
                _ => {}
            }
        }
    }
}

impl From<&crate::history::ToolResult> for Finished {
    fn from(result: &crate::history::ToolResult) -> Self {
        Self {
            call_id: result.call_id.clone(),
            text: result.text.clone(),
            failed: result.failed,
            recall_id: result.recall_id.clone(),
            ..Self::default()
        }
    }
}
