//! What the outgoing request holds, for a new result to refer to.

use pando_protocol::model::{Message, ToolCall};
use pando_shorten::{EarlierRead, Held, InContext, Subject, source_of_command};
use serde_json::Value;

use super::{History, Item, Visible};

impl History {
    /// For the result of a call of the last reply.
    pub(crate) fn in_context(&self, call_id: &str) -> InContext {
        let mut context = InContext { wants_whole: self.is_asked_again(call_id), ..InContext::default() };
        for seen in self.visible_results() {
            if let Subject::Command { check: Some(check), .. } = &seen.result.subject {
                context.checks.push((**check).clone());
            }
            context.reads.extend(seen.result.subject.reads().iter().map(|read| {
                // Only a text that is the file's and nothing else can be the base of a diff.
                let is_base = matches!(seen.result.subject, Subject::Read(_)) && seen.result.refers_to.is_empty();
                let text = if is_base { seen.result.text.clone() } else { String::new() };
                EarlierRead {
                    position: seen.position,
                    is_recent: seen.step + 1 >= self.step(),
                    read: read.clone(),
                    text,
                }
            }));
        }
        for (position, message) in self.messages() {
            let mut hold = |source: String, text: String| context.texts.push(Held { position, source, text });
            match (message, self.visible(position)) {
                (_, Some(seen)) => hold(source_of(&seen), seen.result.text.clone()),
                (Message::User { text, .. }, _) => hold("the message".to_owned(), text.to_owned()),
                (Message::Assistant(reply), _) => {
                    let arguments = reply.calls.iter().filter_map(|call| serde_json::from_str(&call.arguments).ok());
                    arguments.flat_map(texts_in).for_each(|text| hold("your own call".to_owned(), text));
                }
                _ => {}
            }
        }
        context
    }

    /// Whether the step before made the same call, and got a reference.
    fn is_asked_again(&self, call_id: &str) -> bool {
        let mut replies = self.items.iter().enumerate().rev().filter_map(|(position, item)| match item {
            Item::Reply(reply) => Some((position, &reply.calls)),
            _ => None,
        });
        let (Some((_, now)), Some((position, before))) = (replies.next(), replies.next()) else { return false };
        let Some(call) = now.iter().find(|call| call.id == call_id) else { return false };
        let is_same = |other: &ToolCall| (&other.name, &other.arguments) == (&call.name, &call.arguments);
        let results = self.items[position..]
            .iter()
            .filter_map(|item| if let Item::ToolResult(result) = item { Some(result) } else { None });
        // After an edit it is a new question.
        let is_unedited = results.clone().all(|result| !matches!(result.subject, Subject::Edit { .. }));
        is_unedited && before.iter().zip(results).any(|(other, result)| is_same(other) && !result.refers_to.is_empty())
    }
}

fn source_of(seen: &Visible) -> String {
    match (&seen.result.subject, seen.result.subject.reads()) {
        (Subject::Command { line, .. }, _) => source_of_command(line),
        (_, [only]) => format!("your view of {}", only.path.replace(['[', ']'], "")),
        (_, []) => "a result".to_owned(),
        _ => "your view".to_owned(),
    }
}

/// Those of several lines, such as a file's content.
fn texts_in(value: Value) -> Vec<String> {
    match value {
        Value::String(text) if text.contains('\n') => vec![text],
        Value::Array(items) => items.into_iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.into_iter().flat_map(|(_, field)| texts_in(field)).collect(),
        _ => Vec::new(),
    }
}
