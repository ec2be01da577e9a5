//! What the host does beside a conversation, under the same rules and on the same bill.

use pando_ledger::Part;
use pando_protocol::model::{Message, Request};
use pando_shell::LazyLine;
use tokio_util::sync::CancellationToken;

use crate::client::{ModelClient, Streaming};
use crate::permission::{Permissions, Ruling};
use crate::tool::Access;
use crate::{Limits, Meter, Stop};

const SYSTEM_PROMPT: &str =
    "A program asks you the following, and reads your answer. Keep to the form that it asks for.";

pub struct Aside {
    pub(crate) permissions: Permissions,
    pub(crate) client: ModelClient,
    pub(crate) meter: Meter,
}

impl Aside {
    /// Why the agent could not run this line without asking, if it could not. Blocks.
    pub fn refusal(&self, line: &LazyLine) -> Option<String> {
        match self.permissions.rule_on(&Access::Command(line.clone()), None) {
            Ruling::Allowed => None,
            Ruling::Refused(reason) => Some(reason.trim_end_matches(". Do not work around this").to_owned()),
            Ruling::Ask { .. } | Ruling::NobodyToAsk => Some("it needs approval".to_owned()),
        }
    }

    /// One request in a fresh context, without tools.
    pub async fn ask(&mut self, prompt: &str, limits: &Limits, stop: &CancellationToken) -> Result<String, Stop> {
        self.meter.check(limits)?;
        let prompt = self.client.secrets.redact(prompt);
        let request = Request { system: SYSTEM_PROMPT, messages: vec![Message::user(&prompt)], ..Request::default() };
        let reply = self.client.ask(&request, Streaming::Hidden, stop).await?;
        self.meter.record_aside(&reply, Part::Evaluators);
        Ok(reply.text)
    }
}
