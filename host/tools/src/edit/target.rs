//! The file that an edit changes, and saving it without harm to what the edit did not touch.

use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use pando_base::encoding::{self, Charset};
use pando_base::{Error, ErrorKind, REDACTED, Result, files, hash, text};
use pando_protocol::Change;
use pando_session::tool::{FileChange, Knowledge, Reformatting, SeenFiles, ToolOutput, Written};
use pando_shell::GitWatch;
use pando_workspace::Gate;
use pando_workspace::journal::Tracker;
use regex::Regex;

use super::Writer;

/// With fewer characters beyond ASCII than this, the guess at a file's encoding may well be wrong.
const ENOUGH_FOR_A_GUESS: usize = 10;

static RECALL_MARK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\[[^\[\]\n]*recall ([0-9]+)\]"));
static NOTE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m)^\[(of [0-9]+ lines|not UTF-8; its encoding is guessed to be [!-~]+)\]$"));

/// A file about to be written, as it is now.
#[derive(Clone)]
pub(super) struct Target {
    path: PathBuf,
    name: String,
    pub text: String,
    charset: Charset,
    /// `None` if it does not exist.
    pub bytes: Option<Vec<u8>>,
    pub knowledge: Knowledge,
    pub reformatting: Option<Reformatting>,
}

impl Target {
    pub(super) fn open(gate: &Gate, seen: &SeenFiles, typed: &str) -> Result<Self> {
        let path = files::real_path(&gate.resolve(typed));
        let name = gate.name(&path);
        let file = match gate.read(&path) {
            Err(reason) if reason.kind() == ErrorKind::NotFound => None,
            file => Some(file.map_err(|reason| reason.context(format!("cannot change {typed}")))?),
        };
        if path.metadata().is_ok_and(|stat| stat.permissions().readonly()) {
            return Err(Error::denied(format!("{typed} is read-only")));
        }
        if let Some(file) = file.as_ref().filter(|file| !file.decoded.round_trips(&file.bytes)) {
            let charset = file.decoded.charset.name();
            return Err(Error::invalid(format!(
                "{typed} has bytes that an edit in {charset} would lose; change it with sed"
            )));
        }
        let knowledge = file.as_ref().map_or(Knowledge::Whole, |file| seen.knowledge_of(file));
        let (bytes, decoded) = file.map(|file| (file.bytes, file.decoded)).unzip();
        let encoding::Decoded { text, charset, .. } = decoded.unwrap_or_default();
        let reformatting = bytes.as_ref().and_then(|bytes| seen.reformatting_of(&name, bytes));
        Ok(Self { path, name, text, charset, bytes, knowledge, reformatting })
    }

    pub(super) fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), ..self.clone() }
    }

    /// Before all of the text is replaced. Fails the first time, if the model does not know what would be lost.
    pub(super) fn confirm_replacing(&mut self, writer: &Writer, seen: &SeenFiles, text: &str) -> Result<()> {
        // Where the sandbox will refuse, a second try would be in vain.
        if self.knowledge == Knowledge::Partial && text != self.text && writer.sandbox.allows(&self.path) {
            seen.note_warning(&self.name, hash(self.bytes.as_deref().unwrap_or_default()));
            return Err(Error::invalid(format!(
                "{} already has {}, and you have not seen all of its text; view it, or repeat this call to replace it",
                self.name,
                text::plural(self.text.lines().count(), "line")
            )));
        }
        self.knowledge = Knowledge::Whole;
        Ok(())
    }

    /// In Shift-JIS, GBK and Big5, a character's second byte can look like ASCII from `@` on. If the file's encoding was
    /// guessed wrongly, a replacement that starts or ends there would cut that character in half.
    pub(super) fn check_edges(&self, text: &str, replaced: &Range<usize>) -> Result<()> {
        let may_split = |at: &usize| {
            let (before, after) = text.split_at(*at);
            before.ends_with(|last: char| !last.is_ascii()) && after.starts_with(|next| ('@'..='~').contains(&next))
        };
        match [replaced.start, replaced.end].into_iter().find(may_split).filter(|_| self.charset.is_guessed()) {
            Some(at) => Err(Error::invalid(format!(
                "{} is not UTF-8, and at line {} old_string may start or end inside a character; add context around it",
                self.name,
                text::line_at(text, at)
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn change_to(&self, text: &str) -> FileChange {
        let old = self.bytes.as_ref().map(|_| self.text.clone());
        FileChange { name: self.name.clone(), texts: Change { path: self.path.clone(), old, new: text.to_owned() } }
    }

    pub(super) fn save(
        self,
        writer: &Writer,
        tracker: Option<&Tracker>,
        text: &str,
        mut report: String,
    ) -> Result<ToolOutput> {
        let text = if self.charset == Charset::default() { text } else { text.trim_start_matches('\u{feff}') };
        let bytes = self.encode(text)?;
        let git_changes = writer.git_watch.as_ref().map(GitWatch::begin);
        let write = || writer.gate.save(&self.path, bytes.clone(), &writer.sandbox);
        let saved = match tracker {
            Some(tracker) => tracker.edit(&self.path, self.bytes.as_deref(), &bytes, write),
            None => write(),
        };
        if let Some(mut changes) = git_changes {
            changes.report();
        }
        let saved = saved.map_err(|reason| reason.context(format!("cannot write {}", self.name)))?;
        let reformatted = (saved != bytes).then(|| encoding::decode(&saved)).flatten();
        if reformatted.is_some() {
            report += ". The editor reformatted it";
        }
        if self.path.metadata().is_ok_and(|stat| stat.nlink() > 1) {
            report += ". It is hard-linked, so its other names show the change too";
        }
        let written = Written {
            change: self.change_to(reformatted.as_ref().map_or(text, |decoded| &decoded.text)),
            hash: hash(&saved),
            knowledge: self.knowledge,
        };
        Ok(ToolOutput { wrote: Some(written), ..ToolOutput::text(report + ".") })
    }

    /// A model may copy a mark of Pando's from what it was shown, in place of the text that the mark stands for.
    pub(super) fn check_for_marks(&self, writer: &Writer, text: &str) -> Result<()> {
        let is_ours = |found: &regex::Captures| writer.recall.get(&found[1]).is_ok();
        let marks = RECALL_MARK.captures_iter(text).filter(is_ours).map(|found| found.get_match().as_str());
        let mut marks = marks.chain(NOTE.find_iter(text).map(|found| found.as_str())).chain(text.matches(REDACTED));
        match marks.find(|mark| !self.text.contains(mark)) {
            Some(mark) => Err(Error::invalid(format!(
                "the text holds {mark}, which stands for something that was cut; writing it would lose that. Use edit on the real text"
            ))),
            None => Ok(()),
        }
    }

    /// A character that the file already has gets the bytes that it has there, whether or not the guess is right.
    fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let beyond_ascii = || self.text.chars().filter(|c| !c.is_ascii());
        let is_doubtful =
            self.charset.is_guessed() && !self.charset.is_western() && beyond_ascii().count() < ENOUGH_FOR_A_GUESS;
        if is_doubtful {
            let known: HashSet<_> = beyond_ascii().collect();
            if let Some(new) = text.chars().find(|c| !c.is_ascii() && !known.contains(c)) {
                return Err(Error::invalid(format!(
                    "{} is not UTF-8, and has too little text to tell which bytes {new:?} needs; use ASCII, or convert the file with iconv",
                    self.name
                )));
            }
        }
        self.charset.encode(text).ok_or_else(|| {
            let charset = self.charset.name();
            Error::invalid(format!(
                "the file is not UTF-8, and its encoding, {charset}, lacks a character of the new text"
            ))
        })
    }
}
