//! Stored conversations: finding one, and showing it again.

use jiff::Timestamp;
use pando_base::Result;

use super::{Conversation, Event, Finished};
use crate::Host;
use crate::goal::{self, Goal};
use crate::history::Item;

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

/// Whether the working directory has it. A conversation is stored with its first prompt.
pub fn is_stored(host: &Host, id: &str) -> bool {
    search(host, id).is_ok_and(|found| found.iter().any(|past| past.id == id))
}

impl Conversation {
    /// The whole log, masked and compacted parts too.
    pub(super) fn replay(&mut self) {
        let mut goals = std::mem::take(&mut self.past_goals).into_iter().peekable();
        // A goal's end is shown after its work, which the person's next words follow.
        let mut under_way = None;
        let show_end = |goal: Option<Goal>| goal.into_iter().for_each(|goal| self.link.emit(Event::Goal(goal.into())));
        for item in self.history.items() {
            match item {
                Item::User { text, by_person: true, .. } => {
                    let typed = goal::as_typed(text);
                    let begun = goals.next_if(|goal| typed.strip_prefix("/goal ") == Some(&goal.objective));
                    show_end(std::mem::replace(&mut under_way, begun));
                    self.link.emit(Event::Prompted(typed));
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
        show_end(under_way);
        goals.for_each(|goal| show_end(Some(goal)));
    }
}

impl From<&crate::history::ToolResult> for Finished {
    fn from(result: &crate::history::ToolResult) -> Self {
        Self {
            call_id: result.call_id.clone(),
            text: result.text.clone(),
            failed: result.failed,
            recall_id: result.recall_id.clone(),
            saving: result.saving.as_deref().cloned(),
            diff: result.diff.clone(),
            change: None,
        }
    }
}
