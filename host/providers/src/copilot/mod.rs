//! GitHub Copilot: one token, and a wire format that depends on the model.

mod login;
mod token;

use std::time::Duration;

use pando_protocol::model::{Message, ModelError, ModelErrorKind, Request};
use serde_json::Value;

pub use self::login::Login;
pub(crate) use self::token::{Credential, credential, is_shared};
pub use self::token::{log_out, token_origin};
use crate::formats::{Format, version};
use crate::http::Endpoint;

const LONGEST_LOOK_UP: Duration = Duration::from_secs(10);

/// As Copilot's list of models says, else as is usual for the model's family.
pub(crate) async fn format_of(endpoint: &Endpoint, id: &str) -> Format {
    let list = endpoint.fetch("/models", None, LONGEST_LOOK_UP).await.unwrap_or_default();
    let list: Value = serde_json::from_slice(&list).unwrap_or_default();
    let Some(model) = list["data"].as_array().into_iter().flatten().find(|model| model["id"] == id) else {
        return if version(id, "gpt").0 >= 5 && id != "gpt-5-mini" { Format::Responses } else { Format::Chat };
    };
    let paths = model["supported_endpoints"].as_array().map_or(&[][..], Vec::as_slice);
    let is_offered = |format: &Format| paths.contains(&format.path(id).into());
    [Format::Messages, Format::Responses].into_iter().find(is_offered).unwrap_or(Format::Chat)
}

/// Copilot bills each request that is marked as the user's.
pub(crate) fn headers(request: &Request, sees_images: bool) -> Vec<(&'static str, &'static str)> {
    let has_images = request.messages.iter().any(|message| match message {
        Message::User { images, .. } | Message::ToolResult { images, .. } => !images.is_empty(),
        Message::Assistant(_) => false,
    });
    let initiator = if request.by_person { "user" } else { "agent" };
    let mut headers = vec![("x-initiator", initiator), ("openai-intent", "conversation-edits")];
    headers.extend((has_images && sees_images).then_some(("copilot-vision-request", "true")));
    headers
}

pub(crate) fn explained(mut error: ModelError) -> ModelError {
    if error.kind == ModelErrorKind::BadKey {
        error.message +=
            "; `pando auth status copilot` says which token is used, and `pando auth login copilot` gets one";
    }
    error
}
