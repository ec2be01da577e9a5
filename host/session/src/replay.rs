//! Shows a stored conversation again.

use std::time::Duration;

use pando_protocol::model::{Reply, ToolSpec};
use pando_protocol::{Event, Finished, Outcome};

use crate::history::compaction::{CLEARED, COMPACTED};
use crate::history::{History, Item, Shown, ToolResult};
use crate::slips::Slip;
use crate::tool::Tools;

/// The events from one of the person's prompts up to the next.
#[derive(Default)]
pub struct PastTurn {
    /// What the person asked for, if the prompt wraps that in instructions.
    pub objective: Option<String>,
    pub events: Vec<Event>,
}

/// The whole line, masked and compacted parts too.
pub(crate) fn turns(history: &History, tools: &dyn Tools) -> Vec<PastTurn> {
    let (mut turns, mut turn, mut offered) = (Vec::new(), PastTurn::default(), ("", &[][..]));
    for item in history.items() {
        match item {
            Item::Epoch(epoch) => offered = (&epoch.model, &epoch.tools),
            Item::User(message) if message.by_person => {
                let events = vec![Event::Prompted(message.as_typed())];
                turns.push(std::mem::replace(&mut turn, PastTurn { objective: message.objective.clone(), events }));
            }
            Item::Reply(reply) => turn.events.extend(of_reply(reply, offered, tools)),
            Item::ToolResult(result) => turn.events.push(Event::ToolFinished(result.into())),
            Item::Shown(shown) => turn.events.extend(of_shown(shown.clone())),
            Item::Compaction { summary, .. } if summary == CLEARED => {}
            Item::Compaction { .. } => turn.events.push(Event::Info(COMPACTED.to_owned())),
            Item::User(_) | Item::Mask { .. } => {}
        }
    }
    let killed = history.unanswered().into_iter().map(|call| ToolResult::of_killed(call.id));
    turn.events.extend(killed.map(|result| Event::ToolFinished((&result).into())));
    turns.push(turn);
    turns
}

fn of_reply(reply: &Reply, (model, offered): (&str, &[ToolSpec]), tools: &dyn Tools) -> Vec<Event> {
    let mut events = vec![match Slip::of(reply, model, offered) {
        None => Event::Replied { text: reply.text.clone(), usage: reply.usage },
        Some(slip) => Event::Retrying { reason: slip.describe().to_owned(), wait: Duration::ZERO },
    }];
    for call in &reply.calls {
        let parsed = tools.parse(call);
        events.push(Event::ToolStarted { call_id: call.id.clone(), title: parsed.title(), tool: parsed.tool });
    }
    events
}

fn of_shown(shown: Shown) -> Vec<Event> {
    match shown {
        Shown::Reasoning { text } => vec![Event::Reasoning(text)],
        Shown::UnfinishedReply { text } => vec![Event::Text(text)],
        Shown::Command { line, result } => vec![
            Event::ToolStarted { call_id: result.call_id.clone(), tool: "bash".to_owned(), title: line },
            Event::ToolFinished((&*result).into()),
        ],
        Shown::Info { text } => vec![Event::Info(text)],
        Shown::Interrupted => vec![Event::Finished(Outcome::Interrupted)],
        Shown::Error { text } => vec![Event::Finished(Outcome::Failed(text))],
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
