//! What goes with a message of the person's: the files that it names with `@`, and word of its size.

use pando_base::{Error, Result, text, tokens};
use pando_protocol::model::ToolCall;
use pando_protocol::{Event, Question};
use pando_shorten::{InContext, Recipient, Shortened};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::blocking::off_thread;
use crate::history::{Item, UserMessage};
use crate::permission::Ruling;
use crate::tool::CallContext;
use crate::window::room_for_a_result;

const MOST_FILES: usize = 20;
/// The person is told of a message that takes this share of the window, unless it is short all the same.
const LARGE_PERCENT: usize = 10;
const FEWEST_LARGE_TOKENS: usize = 2000;

impl Conversation {
    /// Each follows the message as a note, so that the message stays as it was typed. One that cannot be read costs only
    /// a warning.
    pub(super) async fn attach_files(&mut self, words: &str, stop: &CancellationToken) {
        let (tools, words) = (self.calls.tools.clone(), words.to_owned());
        let targets = off_thread(move || tools.mentioned_files(&words)).await;
        for (at, target) in targets.iter().enumerate().take_while(|_| !stop.is_cancelled()) {
            let used = self.log.history().size();
            if at == MOST_FILES || at > 0 && used > self.window.size / 2 {
                let why = if at == MOST_FILES {
                    format!("a message takes {MOST_FILES} files")
                } else {
                    "the window is half full".to_owned()
                };
                let left = text::brief(&targets[at..].join(", "), 400);
                return self.link.emit(Event::Warning(format!("not attached, as {why}: {left}")));
            }
            match self.read_for_person(target, room_for_a_result(self.window.size, used), stop).await {
                Ok(Shortened { text, savings, .. }) => {
                    savings.into_iter().for_each(|saving| self.meter.record(saving));
                    let note = self.client.secrets.redact(&format!("[The person attached {target}]\n{text}"));
                    self.log.append(Item::User(UserMessage {
                        text: note,
                        attached_file: Some(target.clone()),
                        ..UserMessage::default()
                    }));
                    let cost = off_thread(move || tokens::count(&text)).await;
                    self.inform(&format!("Attached {target}: {}.", text::plural(cost, "token")));
                }
                Err(reason) => self.link.emit(Event::Warning(format!("{target} is not attached: {reason}"))),
            }
        }
    }

    /// As `view` would, and under the same rules and hooks before it: the name may have come in pasted or piped text.
    async fn read_for_person(&mut self, target: &str, room: usize, stop: &CancellationToken) -> Result<Shortened> {
        let arguments = serde_json::json!({ "targets": [target], "mode": "full" }).to_string();
        let id = format!("attached_{}", self.length());
        let view = ToolCall { id: id.clone(), name: "view".to_owned(), arguments };
        let (tools, permissions) = (self.calls.tools.clone(), self.calls.permissions.clone());
        let mut parsed = off_thread(move || tools.parse(&view)).await;
        let by_hook = self
            .calls
            .hooks(&mut self.meter, stop)
            .before_call(&id, &mut parsed, &mut String::new(), &mut Ok(()))
            .await?;
        let (call, to_rule_on) = (parsed.call.clone()?, parsed.call?);
        let rule_on_each = move || {
            to_rule_on.access().each().iter().map(|access| permissions.rule_on(access, by_hook)).collect::<Vec<_>>()
        };
        for ruling in off_thread(rule_on_each).await {
            match ruling {
                Ruling::Allowed => {}
                Ruling::Refused(_) => return Err(Error::denied("a Deny rule covers it")),
                Ruling::NobodyToAsk => {
                    return Err(Error::denied("reading it needs permission; --allow or --yolo allows it"));
                }
                Ruling::Ask { rule } => {
                    let question =
                        Question { tool: "view".to_owned(), title: call.title(), rule, ..Question::default() };
                    self.calls
                        .permissions
                        .ask_person(question, stop)
                        .await
                        .map_err(|_| Error::denied("it was not allowed"))?
                }
            }
        }
        let output = call.run(CallContext { stop: stop.clone(), ..self.calls.context.clone() }).await?;
        let recipient = Recipient::Model(InContext { room: Some(room), ..InContext::default() });
        match self.calls.shorten(output.result, recipient, stop).await {
            failure if failure.failed => Err(Error::invalid(failure.text.trim_start_matches("Error: "))),
            read => Ok(read),
        }
    }

    pub(super) async fn announce_if_large(&self, message: &str) {
        if message.len() < FEWEST_LARGE_TOKENS {
            return;
        }
        let message = message.to_owned();
        let cost = off_thread(move || tokens::count(&message)).await;
        let percent = cost * 100 / self.window.size.max(1);
        if cost >= FEWEST_LARGE_TOKENS && percent >= LARGE_PERCENT {
            self.link.emit(Event::Info(format!("That message has {cost} tokens, {percent}% of the context window.")));
        }
    }
}
