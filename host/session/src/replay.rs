//! Shows a stored conversation again.

use pando_protocol::{Event, Finished};

use crate::Link;
use crate::history::{History, Item, ToolResult};
use crate::tool::Tools;
use crate::window::COMPACTED;

/// The whole log, masked and compacted parts too.
pub(crate) fn emit(history: &History, tools: &dyn Tools, link: &Link, mut before_prompt: impl FnMut(Option<&str>)) {
    for item in history.items() {
        match item {
            Item::User(message) if message.by_person => {
                before_prompt(message.objective.as_deref());
                link.emit(Event::Prompted(message.as_typed()));
            }
            Item::Reply(reply) => {
                link.emit(Event::Replied { text: reply.text.clone(), usage: reply.usage });
                for call in &reply.calls {
                    let parsed = tools.parse(call);
                    link.emit(Event::ToolStarted {
                        call_id: call.id.clone(),
                        title: parsed.title(),
                        tool: parsed.tool,
                    });
                }
            }
            Item::ToolResult(result) => link.emit(Event::ToolFinished(Finished::from(result))),
            Item::Compaction { .. } => link.emit(Event::Info(COMPACTED.to_owned())),
            _ => {}
        }
    }
}

impl From<&ToolResult> for Finished {
    fn from(result: &ToolResult) -> Self {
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
