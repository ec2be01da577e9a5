//! `edit` and `write`. Both keep a file's encoding, line ends and permissions.

mod nearest;
mod target;

use std::sync::Arc;

use pando_base::{Error, Result, text};
use pando_session::tool::{Access, CallContext, FileChange, Knowledge, ToolOutput};
use pando_shell::{GitWatch, Sandbox, Shell};
use pando_shorten::RecallStore;
use pando_workspace::Gate;
use schemars::JsonSchema;
use serde::Deserialize;

use self::target::Target;
use crate::Tool;
use crate::tool::BlockingCall;

/// They are confined and watched as the commands of `shell` are. `recall` tells Pando's own marks, which must not be
/// written to a file, from text that only looks like one.
pub fn tools(gate: Arc<Gate>, shell: &Shell, recall: RecallStore) -> [Tool; 2] {
    let writer = Arc::new(Writer { gate, sandbox: shell.sandbox.clone(), git_watch: shell.git_watch.clone(), recall });
    [
        Tool::blocking::<Changing<Edit>>(
            "edit",
            "Replace old_string, which must occur exactly once unless replace_all is set.",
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
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    #[serde(alias = "path")]
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

trait Planned: Send + Sync + 'static {
    const REPLACES_ALL_TEXT: bool;

    fn path(&self) -> &str;

    /// The file's new text, and what to tell the model.
    fn plan(&self, file: &Target, gate: &Gate) -> Result<(String, String)>;
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Changing<C>(C);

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
        Some(file.change_to(&self.0.plan(&file, &writer.gate).ok()?.0))
    }

    fn run(&self, writer: &Writer, context: &CallContext) -> Result<ToolOutput> {
        let mut file = Target::open(&writer.gate, &context.seen, self.0.path())?;
        let (text, report) = self.0.plan(&file, &writer.gate)?;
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

    fn plan(&self, file: &Target, gate: &Gate) -> Result<(String, String)> {
        match (self.old_string.is_empty(), file.text.is_empty()) {
            (true, true) => return Ok((self.new_string.clone(), "Created".to_owned())),
            (true, false) => {
                return Err(Error::invalid(
                    "old_string is empty, but the file is not; give the text to replace, or use write",
                ));
            }
            (false, _) if file.bytes.is_none() => {
                return Err(Error::not_found(format!("{} does not exist; use write to create it", self.file_path)));
            }
            _ if self.old_string == self.new_string => {
                return Err(Error::invalid("old_string and new_string are the same"));
            }
            _ => {}
        }
        let places = occurrences(&file.text, &self.old_string);
        let lines: Vec<_> =
            places.iter().take(10).map(|place| text::line_at(&file.text, place.start).to_string()).collect();
        if places.is_empty() {
            let advice = nearest::advice(&gate.redact(&file.text), &self.old_string);
            return Err(Error::invalid(format!("old_string is not in {}. {advice}", self.file_path)));
        } else if places.len() > 1 && self.replace_all != Some(true) {
            return Err(Error::invalid(format!(
                "old_string occurs {} times, at lines {}; add context to it, or set replace_all",
                places.len(),
                lines.join(", ")
            )));
        }
        places.iter().try_for_each(|place| file.check_edges(place))?;
        let converts = differ_only_in_line_ends(&self.old_string, &self.new_string);
        let (mut edited, mut from) = (String::new(), 0);
        for place in &places {
            if place.start >= from {
                let new = match converts {
                    true => self.new_string.clone(),
                    false => with_line_ends_of(&file.text[place.start..], &file.text, &self.new_string),
                };
                edited.extend([&file.text[from..place.start], &new]);
                from = place.end;
            }
        }
        edited.push_str(&file.text[from..]);
        if edited == file.text {
            return Err(Error::invalid(format!("nothing changed, as {} already has these line ends", self.file_path)));
        }
        let warning =
            if file.knowledge == Knowledge::Outdated { ". It has other changes since you viewed it" } else { "" };
        let more = if places.len() > lines.len() { ", …" } else { "" };
        Ok((edited, format!("Edited at line {}{more}{warning}", lines.join(", "))))
    }
}

impl Planned for Write {
    const REPLACES_ALL_TEXT: bool = true;

    fn path(&self) -> &str {
        &self.file_path
    }

    fn plan(&self, file: &Target, _: &Gate) -> Result<(String, String)> {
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

/// Where `wanted` is in `text`, overlaps included, whichever line ends either has.
fn occurrences(text: &str, wanted: &str) -> Vec<std::ops::Range<usize>> {
    let (plain, wanted) = (text.replace("\r\n", "\n"), wanted.replace("\r\n", "\n"));
    // For each CR that is gone, the place in `plain` of the LF after it.
    let dropped: Vec<_> = text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |at: usize| at + dropped.partition_point(|line_end| *line_end < at);
    let finder = memchr::memmem::Finder::new(&wanted);
    let starts = std::iter::successors(finder.find(plain.as_bytes()), |last| {
        finder.find(&plain.as_bytes()[last + 1..]).map(|at| last + 1 + at)
    });
    starts.map(|start| in_text(start)..in_text(start + wanted.len())).collect()
}

/// A file keeps its line ends, unless a change is about nothing else.
fn differ_only_in_line_ends(old: &str, new: &str) -> bool {
    old != new && old.replace("\r\n", "\n") == new.replace("\r\n", "\n")
}

/// `new` with the first line end of `near`, or failing that of `whole`.
fn with_line_ends_of(near: &str, whole: &str, new: &str) -> String {
    let is_crlf = |text: &str| text.find('\n').map(|at| text[..at].ends_with('\r'));
    match is_crlf(near).or_else(|| is_crlf(whole)) {
        Some(true) => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        _ => new.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert_eq!(occurrences("aaa", "aa"), [0..2, 1..3]);
    }

    proptest! {
        #[test]
        fn lf_text_is_found_under_any_line_ends(before in "(a|é|\n|\r\n){0,8}", inner in "X(b|\n|\r\n){0,6}Y(\r\n)?", after in "(c|\n|\r\n){0,8}") {
            let text = format!("{before}{inner}{after}");
            prop_assert_eq!(occurrences(&text, &inner.replace("\r\n", "\n")), std::iter::once(before.len()..before.len() + inner.len()).collect::<Vec<_>>());
        }
    }
}
