//! OpenAI's chat completions format, which most servers speak.

mod stream;

use async_trait::async_trait;
use pando_core::Result;
use pando_core::config::{Account, Agent};
use pando_core::provider::{Delta, Message, Model, ModelError, ModelInfo, Reply, Request, ToolCall};
use serde_json::{Value, json};

use crate::http::Endpoint;

pub(crate) struct ChatModel {
    info: ModelInfo,
    id: String,
    agent: Agent,
    endpoint: Endpoint,
}

impl ChatModel {
    pub(crate) fn new(account: &Account, base_url: &str, id: &str, agent: &Agent) -> Result<Self> {
        let key = account.api_key.iter().filter(|_| !account.headers.contains_key("authorization"));
        let headers =
            key.map(|key| ("authorization".to_owned(), format!("Bearer {key}"))).chain(account.headers.clone());
        let endpoint = Endpoint::new(base_url, "/chat/completions", headers)?;
        Ok(Self {
            info: ModelInfo::assumed(format!("{}.{id}", account.id)),
            id: id.to_owned(),
            agent: agent.clone(),
            endpoint,
        })
    }

    fn body(&self, request: &Request) -> Value {
        let system = json!({ "role": "system", "content": request.system });
        let messages: Vec<_> =
            [system].into_iter().chain(request.messages.iter().map(|message| self.message(message))).collect();
        let mut body = json!({ "model": self.id, "stream": true, "stream_options": { "include_usage": true } });
        if let Some(most) = self.agent.max_tokens {
            body["max_tokens"] = most.into();
        }
        if let Some(effort) = &self.agent.reasoning_effort {
            body["reasoning_effort"] = effort.as_str().into();
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
        }
        body["messages"] = messages.into();
        body
    }

    fn message(&self, message: &Message) -> Value {
        match message {
            Message::User { text, .. } => json!({ "role": "user", "content": text }),
            Message::ToolResult { call_id, text, .. } => {
                json!({ "role": "tool", "tool_call_id": call_id, "content": text })
            }
            Message::Assistant(reply) => {
                let mut message = json!({ "role": "assistant", "content": reply.text });
                let own = reply.reasoning.iter().filter(|reasoning| reasoning.issuer == self.info.name);
                for (field, value) in own.filter_map(|reasoning| reasoning.data.as_object()).flatten() {
                    message[field] = value.clone();
                }
                if !reply.calls.is_empty() {
                    message["tool_calls"] = reply.calls.iter().map(call).collect();
                }
                message
            }
        }
    }
}

fn call(call: &ToolCall) -> Value {
    // Servers parse these, and one malformed call would fail every later request.
    let is_object = serde_json::from_str::<serde_json::Map<_, _>>(&call.arguments).is_ok();
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": if is_object { &call.arguments } else { "{}" } } })
}

#[async_trait]
impl Model for ChatModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn reply(
        &self,
        request: &Request<'_>,
        on_delta: &(dyn for<'a> Fn(Delta<'a>) + Sync),
    ) -> Result<Reply, ModelError> {
        let events = self.endpoint.stream(self.body(request).to_string().into()).await?;
        stream::read(events, &self.info.name, request.messages.len(), on_delta).await
    }
}
