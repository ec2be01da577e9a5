//! GitHub Copilot: one token, and a wire format that depends on the model.

mod list;
mod login;
mod token;

use pando_protocol::model::{Message, ModelError, ModelErrorKind, Request};

pub(crate) use self::list::List;
pub use self::login::Login;
pub(crate) use self::token::{Credential, credential, is_shared};
pub use self::token::{log_out, token_origin};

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
