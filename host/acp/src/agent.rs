//! Answers the editor's requests, and keeps its open conversations.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::Result;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::*;
use pando_protocol::{Command, Launcher, Mode, Options, Overrides, Past, Resume, Session};
use parking_lot::Mutex;

use crate::buffers::EditorBuffers;
use crate::conversation::{Conversation, modes};
use crate::options::{self, ModelChoice};
use crate::{Editor, failure, refusal, servers};

pub(crate) struct Agent {
    launcher: Arc<dyn Launcher>,
    yolo: bool,
    /// What the editor offers.
    files: Mutex<FileSystemCapabilities>,
    open: Mutex<HashMap<SessionId, Conversation>>,
    /// Of the conversations that the editor has seen, as a request to delete one names no folder.
    folders: Mutex<HashMap<SessionId, PathBuf>>,
}

impl Agent {
    pub(crate) fn new(launcher: Arc<dyn Launcher>, yolo: bool) -> Self {
        Self { launcher, yolo, files: Mutex::default(), open: Mutex::default(), folders: Mutex::default() }
    }

    pub(crate) fn initialize(&self, request: InitializeRequest) -> InitializeResponse {
        *self.files.lock() = request.client_capabilities.fs;
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .delete(SessionDeleteCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new("pando", env!("CARGO_PKG_VERSION")).title("Pando"))
    }

    pub(crate) fn begin(
        &self,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        editor: Editor,
    ) -> Result<()> {
        let (session, cwd, models) = match self.start(request.cwd, request.mcp_servers, Resume::Nothing, &editor) {
            Ok(started) => started,
            Err(error) => return responder.respond_with_error(error),
        };
        // An editor drops the updates of a session that it does not know yet.
        let begun = NewSessionResponse::new(session.id().to_owned()).modes(modes(&session));
        responder.respond(begun.config_options(models.options(session.mode())))?;
        self.keep(Conversation::relay(session, cwd, models, editor, None));
        Ok(())
    }

    pub(crate) async fn load(
        &self,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        editor: Editor,
    ) -> Result<()> {
        self.close(&request.session_id).await;
        let id = request.session_id.to_string();
        match self.start(request.cwd, request.mcp_servers, Resume::Id(id), &editor) {
            Ok((session, cwd, models)) => self.keep(Conversation::relay(session, cwd, models, editor, Some(responder))),
            Err(error) => responder.respond_with_error(error)?,
        }
        Ok(())
    }

    pub(crate) fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let project = self.launcher.open(&Overrides { cwd: request.cwd, ..Overrides::default() }).map_err(failure)?;
        let describe = |past: Past| {
            self.folders.lock().insert(SessionId::new(past.id.clone()), past.cwd.clone());
            // The protocol has one list, so the title must set them apart.
            let title = if past.is_headless { format!("(headless) {}", past.title) } else { past.title };
            SessionInfo::new(past.id, past.cwd).title(title).updated_at(past.used_at.to_string())
        };
        Ok(ListSessionsResponse::new(project.conversations("").map_err(failure)?.into_iter().map(describe).collect()))
    }

    pub(crate) fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        let mode = Mode::named(&request.mode_id.to_string()).map_err(refusal)?;
        let open = self.open.lock();
        open.get(&request.session_id).ok_or_else(|| unknown(&request.session_id))?.remote.send(Command::SetMode(mode));
        Ok(SetSessionModeResponse::new())
    }

    pub(crate) fn set_option(&self, request: SetSessionConfigOptionRequest) -> Result<SetSessionConfigOptionResponse> {
        let open = self.open.lock();
        let Conversation { remote, models, .. } =
            open.get(&request.session_id).ok_or_else(|| unknown(&request.session_id))?;
        match (request.config_id.to_string().as_str(), request.value.as_value_id().map(ToString::to_string)) {
            (options::MODEL, Some(name)) => models.choose(name, &*self.launcher, &**remote).map_err(refusal)?,
            (options::MODE, Some(name)) => remote.send(Command::SetMode(Mode::named(&name).map_err(refusal)?)),
            _ => return Err(refusal("the options are model and mode, and each takes a name")),
        }
        Ok(SetSessionConfigOptionResponse::new(models.options(remote.mode())))
    }

    pub(crate) fn prompt(&self, request: PromptRequest, responder: Responder<PromptResponse>) -> Result<()> {
        match self.open.lock().get(&request.session_id) {
            Some(conversation) => conversation.prompt(request.prompt, responder),
            None => responder.respond_with_error(unknown(&request.session_id)),
        }
    }

    pub(crate) fn cancel(&self, id: &SessionId) {
        if let Some(conversation) = self.open.lock().get(id) {
            conversation.cancel();
        }
    }

    pub(crate) async fn close(&self, id: &SessionId) -> CloseSessionResponse {
        let conversation = self.open.lock().remove(id);
        if let Some(conversation) = conversation {
            conversation.close().await;
        }
        CloseSessionResponse::new()
    }

    /// One that is not there counts as deleted.
    pub(crate) async fn delete(&self, id: &SessionId) -> Result<DeleteSessionResponse> {
        self.close(id).await;
        let overrides = Overrides { cwd: self.folders.lock().get(id).cloned(), ..Overrides::default() };
        let (launcher, id) = (self.launcher.clone(), id.to_string());
        let deleted = tokio::task::spawn_blocking(move || launcher.open(&overrides)?.delete_conversation(&id));
        deleted.await.map_err(failure)?.map_err(failure).map(|()| DeleteSessionResponse::new())
    }

    pub(crate) async fn close_all(&self) {
        let open = std::mem::take(&mut *self.open.lock());
        open.values().for_each(Conversation::cancel);
        for conversation in open.into_values() {
            conversation.close().await;
        }
    }

    /// With its working directory.
    fn start(
        &self,
        cwd: PathBuf,
        servers: Vec<McpServer>,
        resume: Resume,
        editor: &Editor,
    ) -> Result<(Session, PathBuf, ModelChoice)> {
        if cwd.is_relative() {
            return Err(refusal(format!("cwd must be an absolute path, not {}", cwd.display())));
        }
        let buffers = Arc::new(EditorBuffers::new(editor.clone(), self.files.lock().clone()));
        let servers = servers.into_iter().filter_map(servers::config).collect();
        let overrides = Overrides { model: None, cwd: Some(cwd.clone()), servers, buffers: Some(buffers.clone()) };
        let project = self.launcher.open(&overrides).map_err(failure)?;
        // One that is resumed has a model of its own, and says which before the editor is answered.
        let model = if resume == Resume::Nothing { project.model().map_err(failure)? } else { String::new() };
        let models = ModelChoice::new(overrides, project.models(), model);
        if let Resume::Id(id) = &resume
            && !project.has_conversation(id)
        {
            return Err(refusal(format!("there is no conversation {id} in {}", cwd.display())));
        }
        let session = project.start(Options { resume, yolo: self.yolo, attended: true }).map_err(failure)?;
        self.folders.lock().insert(SessionId::new(session.id()), cwd.clone());
        buffers.belong_to(SessionId::new(session.id()));
        Ok((session, cwd, models))
    }

    fn keep(&self, conversation: Conversation) {
        self.open.lock().insert(SessionId::new(conversation.remote.id()), conversation);
    }
}

fn unknown(id: &SessionId) -> agent_client_protocol::Error {
    refusal(format!("there is no conversation {id} open; start one with session/new or session/load"))
}
