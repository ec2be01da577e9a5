//! `edit` and `write`. Both keep a file's encoding, line ends and permissions.

mod loose;
mod nearest;
mod replace;
mod target;

use std::collections::HashMap;
use std::sync::Arc;

use pando_base::{Error, Result, text};
use pando_session::tool::{Access, CallContext, FileChange, Knowledge, ToolOutput};
use pando_shell::{GitWatch, Sandbox, Shell};
use pando_shorten::RecallStore;
use pando_workspace::Gate;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use self::replace::{Refusal, Replacement, Replacer, with_line_ends_of};
use self::target::Target;
use crate::Tool;
use crate::tool::BlockingCall;

/// They are confined and watched as the commands of `shell` are. `recall` tells Pando's own marks, which must not be
/// written to a file, from text that only looks like one.
pub fn tools(gate: Arc<Gate>, shell: &Shell, recall: RecallStore) -> [Tool; 2] {
    let writer = Arc::new(Writer {
        gate,
        sandbox: shell.sandbox.clone(),
        git_watch: shell.git_watch.clone(),
        recall,
        sound_edits: Mutex::default(),
    });
    [
        Tool::blocking::<Changing<Edit>>(
            "edit",
            "Change a file: all edits or none. Each puts new in place of old, a short text that occurs once. With through, it \
             replaces all from old to the end of that text. With after in place of old, it inserts.",
            &writer,
        ),
        Tool::blocking::<Changing<Write>>("write", "Create or overwrite a file.", &writer),
    ]
}

struct Writer {
    gate: Arc<Gate>,
    sandbox: Sandbox,
    git_watch: Option<Arc<GitWatch>>,
    recall: RecallStore,
    /// By conversation and file: what was right in a call that failed, so that the model need not write it again.
    sound_edits: Mutex<HashMap<(String, String), Vec<Replacement>>>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    #[schemars(extend("aka" = ["path", "file", "target_file", "absolute_path", "filename"]))]
    file_path: String,
    #[schemars(required, extend("aka" = ["replacements", "changes"]))]
    edits: Option<Vec<Replacement>>,
    #[schemars(extend("hidden" = true, "aka" = ["old", "old_str", "old_text"]))]
    old_string: Option<String>,
    #[schemars(extend("hidden" = true, "aka" = ["new", "new_str", "new_text"]))]
    new_string: Option<String>,
    #[schemars(extend("hidden" = true, "aka" = ["all"]))]
    replace_all: Option<bool>,
    #[schemars(extend("hidden" = true))]
    retry: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    #[schemars(extend("aka" = ["path", "file", "target_file", "absolute_path", "filename"]))]
    file_path: String,
    #[schemars(extend("aka" = ["contents", "text", "file_text"], "from" = "json"))]
    content: String,
}

trait Planned: Send + Sync + 'static {
    const REPLACES_ALL_TEXT: bool;

    fn path(&self) -> &str;

    /// The file's new text, and what to tell the model. `waiting` has the sound edits of the call before, and is left
    /// with those of this one if it is refused.
    fn plan(&self, file: &Target, writer: &Writer, waiting: &mut Vec<Replacement>) -> Result<(String, String)>;
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Changing<C>(C);

impl<C: Planned> Changing<C> {
    /// An edit may be meant for the text that the model wrote, which a hook has since formatted. It is then made to that
    /// text, and the hook formats the result.
    fn plan(&self, file: &Target, writer: &Writer, waiting: &mut Vec<Replacement>) -> Result<(String, String)> {
        let Some(reformatting) = file.reformatting.as_ref().filter(|_| !C::REPLACES_ALL_TEXT) else {
            return self.0.plan(file, writer, waiting);
        };
        let as_written = self.0.plan(&file.with_text(&reformatting.before), writer, &mut waiting.clone());
        match as_written {
            Ok(planned) if !reformatting.is_known => Ok(planned),
            _ => self.0.plan(file, writer, waiting).or_else(|refusal| as_written.or(Err(refusal))),
        }
    }
}

impl<C: Planned> BlockingCall for Changing<C> {
    type Uses = Writer;

    fn title(&self) -> String {
        self.0.path().to_owned()
    }

    fn access(&self, writer: &Writer) -> Access {
        Access::Write(writer.gate.resolve(self.0.path()))
    }

    fn preview(&self, writer: &Writer, context: &CallContext) -> Option<FileChange> {
        let file = Target::open(&writer.gate, &context.seen, self.0.path()).ok()?;
        let key = (context.session_id.clone(), self.0.path().to_owned());
        let mut waiting = writer.sound_edits.lock().get(&key).cloned().unwrap_or_default();
        Some(file.change_to(&self.plan(&file, writer, &mut waiting).ok()?.0))
    }

    fn run(&self, writer: &Writer, context: &CallContext) -> Result<ToolOutput> {
        let mut file = Target::open(&writer.gate, &context.seen, self.0.path())?;
        let key = (context.session_id.clone(), self.0.path().to_owned());
        let mut waiting = writer.sound_edits.lock().remove(&key).unwrap_or_default();
        let (text, report) = self.plan(&file, writer, &mut waiting).inspect_err(|_| {
            writer.sound_edits.lock().extend((!waiting.is_empty()).then_some((key, waiting)));
        })?;
        file.check_for_marks(writer, &text)?;
        if C::REPLACES_ALL_TEXT {
            file.confirm_replacing(writer, &context.seen, &text)?;
        }
        file.save(writer, context.tracker.as_deref(), &text, report)
    }
}

impl Planned for Edit {
    const REPLACES_ALL_TEXT: bool = false;

    fn path(&self) -> &str {
        &self.file_path
    }

    fn plan(&self, file: &Target, writer: &Writer, waiting: &mut Vec<Replacement>) -> Result<(String, String)> {
        let mut edits = match (self.retry, std::mem::take(waiting)) {
            (Some(true), sound) if sound.is_empty() => {
                return Err(Error::invalid("no edits of this file are waiting for a retry; send them all"));
            }
            (Some(true), sound) => sound,
            _ => Vec::new(),
        };
        let held = edits.len();
        edits.extend(self.edits.iter().flatten().cloned());
        if self.old_string.is_some() || self.new_string.is_some() {
            let new = self.new_string.clone().ok_or_else(|| Error::invalid("new_string is missing"))?;
            edits.push(Replacement { old: self.old_string.clone(), new, ..Replacement::default() });
        }
        edits.iter_mut().for_each(|edit| edit.all = edit.all.or(self.replace_all));
        // One that is sent again all the same is made once.
        let sent = edits.split_off(held);
        edits.retain(|sound| !sent.iter().any(|edit| edit.repeats(sound)));
        edits.extend(sent);
        let name = if self.old_string.is_some() { "old_string" } else { "old" };
        match &edits[..] {
            [] => return Err(Error::invalid("edits is empty; give old and new for each change")),
            [Replacement { old: Some(old), new, .. }] if old.is_empty() && file.text.is_empty() => {
                return Ok((new.clone(), "Created".to_owned()));
            }
            _ if file.bytes.is_none() => {
                return Err(Error::not_found(format!("{} does not exist; use write to create it", self.file_path)));
            }
            _ => {}
        }
        let (edited, mut report) =
            match (Replacer { file, gate: &writer.gate, path: &self.file_path, name }).apply(&edits) {
                Ok(done) => done,
                Err(Refusal { problems, sound }) if sound.is_empty() => return Err(Error::invalid(problems)),
                Err(Refusal { problems, sound }) => {
                    let advice = format!(
                        "Nothing was changed. Send only these again, with \"retry\": true, to make the other {} too.",
                        sound.len()
                    );
                    *waiting = sound;
                    return Err(Error::invalid(format!("{problems}\n{advice}")));
                }
            };
        if edited == file.text {
            return Err(Error::invalid(format!(
                "nothing changed, as {} already has this text and these line ends",
                self.file_path
            )));
        }
        if file.knowledge == Knowledge::Outdated {
            report += ". It has other changes since you viewed it";
        }
        Ok((edited, report))
    }
}

impl Planned for Write {
    const REPLACES_ALL_TEXT: bool = true;

    fn path(&self) -> &str {
        &self.file_path
    }

    fn plan(&self, file: &Target, _: &Writer, _: &mut Vec<Replacement>) -> Result<(String, String)> {
        if file.knowledge == Knowledge::Outdated && self.content != file.text {
            return Err(Error::invalid(format!(
                "{} has changed since you viewed it; view it again before you overwrite it",
                self.file_path
            )));
        }
        let verb = if file.bytes.is_some() { "Wrote" } else { "Created, with" };
        let content = if file.text.contains("\r\n") {
            with_line_ends_of(&file.text, "", &self.content)
        } else {
            self.content.clone()
        };
        let report = if file.bytes.is_none() || content != file.text {
            format!("{verb} {}", text::plural(content.lines().count(), "line"))
        } else if content == self.content {
            "Nothing changed, as it already had this text".to_owned()
        } else {
            "Nothing changed, as write keeps a file's CRLF line ends; edit can replace them".to_owned()
        };
        Ok((content, report))
    }
}
