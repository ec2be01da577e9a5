//! Sending `session/update` notifications.

use agent_client_protocol::v1::schema::{ContentChunk, SessionId, SessionNotification, SessionUpdate};

use crate::Editor;

/// Where one conversation's updates go.
#[derive(Clone)]
pub(crate) struct Outbox {
    pub editor: Editor,
    pub id: SessionId,
}

impl Outbox {
    pub(crate) fn send(&self, update: SessionUpdate) {
        // It fails only when the editor has gone, and then the conversation is closed.
        let _ = self.editor.send_notification(SessionNotification::new(self.id.clone(), update));
    }

    /// Sends a message from Pando itself, as a separate paragraph in the model's text.
    pub(crate) fn note(&self, markdown: &str) {
        self.say(format!("\n\n{markdown}\n\n"));
    }

    pub(crate) fn say(&self, markdown: String) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(markdown.into())));
    }
}
