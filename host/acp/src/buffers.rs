//! The editor's unsaved buffers. Tools ask for them from threads of their own, which may wait.

use std::path::Path;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema::{FileSystemCapabilities, ReadTextFileRequest, SessionId, WriteTextFileRequest};
use pando_base::{Error, Result};
use pando_protocol::Buffers;

use crate::Editor;

const READ_PATIENCE: Duration = Duration::from_secs(5);
/// An editor may format a file before it saves it.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct EditorBuffers {
    editor: Editor,
    offered: FileSystemCapabilities,
    /// Known once the conversation has started, which is before any tool runs.
    session: OnceLock<SessionId>,
}

impl EditorBuffers {
    pub(crate) fn new(editor: Editor, offered: FileSystemCapabilities) -> Self {
        Self { editor, offered, session: OnceLock::new() }
    }

    pub(crate) fn belong_to(&self, session: SessionId) {
        self.session.get_or_init(|| session);
    }

    fn ask<R: JsonRpcRequest>(
        &self,
        request: R,
        patience: Duration,
    ) -> Result<agent_client_protocol::Result<R::Response>> {
        let (sender, answer) = mpsc::channel();
        let sent = self.editor.send_request(request).on_receiving_result(async move |result| {
            // The tool may have given up.
            let _ = sender.send(result);
            Ok(())
        });
        sent.ok()
            .and_then(|()| answer.recv_timeout(patience).ok())
            .ok_or_else(|| Error::unavailable("the editor does not answer"))
    }
}

impl Buffers for EditorBuffers {
    fn read(&self, path: &Path) -> Option<String> {
        let session = self.session.get().filter(|_| self.offered.read_text_file)?;
        Some(self.ask(ReadTextFileRequest::new(session.clone(), path), READ_PATIENCE).ok()?.ok()?.content)
    }

    fn write(&self, path: &Path, text: &str) -> Result<bool> {
        let Some(session) = self.session.get().filter(|_| self.offered.write_text_file) else { return Ok(false) };
        let answer = self.ask(WriteTextFileRequest::new(session.clone(), path, text), WRITE_PATIENCE)?;
        answer.map(|_| true).map_err(|error| Error::denied(format!("the editor refused: {error}")))
    }
}
