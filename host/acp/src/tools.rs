//! Tool calls as the editor shows them, and permission requests for them.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::*;
use pando_base::markdown::fenced;
use pando_base::text;
use pando_protocol::{Change, Command, Decision, Finished, Question, Remote};

use crate::outbox::Outbox;

const LONGEST_TITLE: usize = 200;

pub(crate) struct Calls {
    outbox: Outbox,
    cwd: PathBuf,
    /// Each call's id for the model and for the editor. Some models reuse ids, but editors need unique ones.
    running: Vec<(String, ToolCallId)>,
    count: usize,
}

impl Calls {
    pub(crate) fn new(outbox: Outbox, cwd: PathBuf) -> Self {
        Self { outbox, cwd, running: Vec::new(), count: 0 }
    }

    pub(crate) fn start(&mut self, call_id: String, tool: &str, title: &str) {
        let (id, kind) = (self.new_id(), kind_of(tool));
        let file = matches!(kind, ToolKind::Read | ToolKind::Edit) && tool != "recall" && !title.is_empty();
        // A view's title lists its targets, each perhaps with a part after a colon.
        let is_one_path = tool != "view" || self.cwd.join(title).exists();
        let targets = title.split(", ").map(|target| target.split(':').next().unwrap_or(target));
        let paths = is_one_path
            .then_some(title)
            .into_iter()
            .chain(targets.filter(|path| !is_one_path && (*path == title || self.cwd.join(path).exists())));
        let call = ToolCall::new(id.clone(), heading(tool, &text::brief(title, LONGEST_TITLE)))
            .kind(kind)
            .status(ToolCallStatus::InProgress)
            .locations(paths.filter(|_| file).map(|path| ToolCallLocation::new(self.cwd.join(path))).collect());
        self.outbox.send(SessionUpdate::ToolCall(call));
        self.running.push((call_id, id));
    }

    pub(crate) fn show_live(&self, output: &str) {
        if let Some((_, id)) = self.running.last() {
            self.update(id.clone(), ToolCallUpdateFields::new().content(vec![fenced("", output).into()]));
        }
    }

    pub(crate) fn finish(&mut self, result: Finished) {
        let Some(at) = self.running.iter().position(|(call_id, _)| *call_id == result.call_id) else { return };
        let mut content = vec![match (result.change, result.diff) {
            (Some(change), _) => as_diff(change),
            (None, Some(patch)) => fenced("diff", &patch).into(),
            (None, None) => fenced("", &text::plain(&result.text)).into(),
        }];
        content.extend(result.saving.map(|saving| format!("{} → {} tokens", saving.baseline, saving.actual).into()));
        let status = if result.failed { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        let (_, id) = self.running.remove(at);
        self.update(id, ToolCallUpdateFields::new().status(status).content(content));
    }

    /// No answer from the editor counts as a refusal.
    pub(crate) fn ask(&mut self, question: Question, remote: Remote) {
        let known = self.running.iter().rfind(|(call_id, _)| Some(call_id) == question.call_id.as_ref());
        let known = known.map(|(_, id)| id.clone());
        let (is_known, id) = (known.is_some(), known.unwrap_or_else(|| self.new_id()));
        let call = ToolCallUpdateFields::new()
            .title(heading(&question.tool, &text::spelt_out(&question.title)))
            .kind(kind_of(&question.tool))
            .status(ToolCallStatus::Pending)
            .content(question.change.map(|change| vec![as_diff(change)]));
        let options = Decision::CHOICES.map(|choice| option(choice, &question.rule)).into();
        let request =
            RequestPermissionRequest::new(self.outbox.id.clone(), ToolCallUpdate::new(id.clone(), call), options);
        let (answer, outbox) = (self.outbox.editor.send_request(request).block_task(), self.outbox.clone());
        tokio::spawn(async move {
            let decision = match answer.await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Selected(chosen)) => Decision::named(&chosen.option_id.to_string()).ok(),
                _ => None,
            };
            let decision = decision.unwrap_or(Decision::Refuse { reason: None });
            let status = match decision {
                Decision::Refuse { .. } => ToolCallStatus::Failed,
                _ if is_known => ToolCallStatus::InProgress,
                // No further event arrives for a sub-agent's call.
                _ => ToolCallStatus::Completed,
            };
            outbox.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(
                id,
                ToolCallUpdateFields::new().status(status),
            )));
            remote.send(Command::Answer { question: question.id, decision });
        });
    }

    fn update(&self, id: ToolCallId, fields: ToolCallUpdateFields) {
        self.outbox.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    fn new_id(&mut self) -> ToolCallId {
        self.count += 1;
        ToolCallId::new(format!("call-{}", self.count))
    }
}

fn heading(tool: &str, title: &str) -> String {
    if tool == "bash" && !title.is_empty() { title.to_owned() } else { format!("{tool} {title}").trim_end().to_owned() }
}

fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "bash" | "job" => ToolKind::Execute,
        "view" | "recall" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "glob" | "grep" | "ls" | "tool_search" => ToolKind::Search,
        "fetch" => ToolKind::Fetch,
        _ if tool == "code" || tool.starts_with("code_") => ToolKind::Search,
        _ => ToolKind::Other,
    }
}

fn as_diff(change: Change) -> ToolCallContent {
    Diff::new(change.path, change.new).old_text(change.old).into()
}

fn option((name, label, decision): (&'static str, &str, Decision), rule: &str) -> PermissionOption {
    match decision {
        Decision::Once => PermissionOption::new(name, label, PermissionOptionKind::AllowOnce),
        Decision::Refuse { .. } => PermissionOption::new(name, label, PermissionOptionKind::RejectOnce),
        Decision::Conversation | Decision::Always => {
            let label = format!("{label}: {}", text::brief(&text::spelt_out(rule), 80));
            PermissionOption::new(name, label, PermissionOptionKind::AllowAlways)
        }
    }
}
