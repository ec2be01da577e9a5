//! `edit` and `write`. Both keep a file's encoding, line ends and permissions.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::LazyLock;

use pando_base::encoding::{self, Charset};
use pando_base::{Error, REDACTED, Result, files, text};
use regex::Regex;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Access, BlockingCall, Context, Output, Tool, Written, nearest, typed};
use crate::history::Subject;
use crate::session::Change;

static MARK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\[[^\[\]\n]*recall ([0-9]+)\]"));

static PART_MARK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?m)^\[of [0-9]+ lines\]$"));

pub(super) fn edit() -> Tool {
    Tool::new::<Changing<Edit>>(
        "edit",
        "Replace old_string, which must occur exactly once unless replace_all is set.",
        &[
            ("file_path*", typed("string")),
            ("old_string*", typed("string")),
            ("new_string*", typed("string")),
            ("replace_all", typed("boolean")),
        ],
    )
}

pub(super) fn write() -> Tool {
    Tool::new::<Changing<Write>>(
        "write",
        "Create or overwrite a file.",
        &[("file_path*", typed("string")), ("content*", typed("string"))],
    )
}

#[derive(Deserialize)]
struct Edit {
    #[serde(alias = "path")]
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[derive(Deserialize)]
struct Write {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

trait Planned: Send + Sync + 'static {
    fn path(&self) -> &str;

    /// The file's new text, and what to tell the model.
    fn plan(&self, file: &Target, context: &Context) -> Result<(String, String)>;
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Changing<C>(C);

impl<C: Planned> BlockingCall for Changing<C> {
    fn title(&self) -> String {
        self.0.path().to_owned()
    }

    fn access(&self, context: &Context) -> Access {
        Access::Write(context.path(self.0.path()))
    }

    fn preview(&self, context: &Context) -> Option<(String, Change)> {
        let file = Target::open(context, self.0.path()).ok()?;
        Some(file.shown_with(context, &self.0.plan(&file, context).ok()?.0))
    }

    fn run(self, context: &Context, _: &CancellationToken) -> Result<Output> {
        let file = Target::open(context, self.0.path())?;
        let (text, report) = self.0.plan(&file, context)?;
        file.save(context, &text, report)
    }
}

impl Planned for Edit {
    fn path(&self) -> &str {
        &self.file_path
    }

    fn plan(&self, file: &Target, context: &Context) -> Result<(String, String)> {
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
            let advice = context.host.secrets.redact(&nearest::advice(&file.text, &self.old_string));
            return Err(Error::invalid(format!("old_string is not in {}. {advice}", self.file_path)));
        } else if places.len() > 1 && self.replace_all != Some(true) {
            return Err(Error::invalid(format!(
                "old_string occurs {} times, at lines {}; add context to it, or set replace_all",
                places.len(),
                lines.join(", ")
            )));
        }
        let (mut edited, mut from) = (String::new(), 0);
        for place in &places {
            if place.start >= from {
                edited.extend([
                    &file.text[from..place.start],
                    &with_line_ends_of(&file.text[place.start..], &file.text, &self.new_string),
                ]);
                from = place.end;
            }
        }
        edited.push_str(&file.text[from..]);
        let warning = if file.changed_unseen { ". It has other changes since you viewed it" } else { "" };
        let more = if places.len() > lines.len() { ", …" } else { "" };
        Ok((edited, format!("Edited at line {}{more}{warning}", lines.join(", "))))
    }
}

impl Planned for Write {
    fn path(&self) -> &str {
        &self.file_path
    }

    fn plan(&self, file: &Target, _: &Context) -> Result<(String, String)> {
        if file.changed_unseen {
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
        let report = format!("{verb} {}", text::plural(content.lines().count(), "line"));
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

/// `new` with the first line end of `near`, or failing that of `whole`.
fn with_line_ends_of(near: &str, whole: &str, new: &str) -> String {
    let is_crlf = |text: &str| text.find('\n').map(|at| text[..at].ends_with('\r'));
    match is_crlf(near).or_else(|| is_crlf(whole)) {
        Some(true) => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        _ => new.to_owned(),
    }
}

/// A file about to be written, as it is on disk now.
struct Target {
    path: PathBuf,
    name: String,
    text: String,
    encoding: Charset,
    /// `None` if it does not exist.
    bytes: Option<Vec<u8>>,
    changed_unseen: bool,
}

impl Target {
    fn open(context: &Context, typed: &str) -> Result<Self> {
        let path = files::real_path(&context.path(typed));
        let name = files::shown(&path, &context.host.config.project_root);
        let bytes = match context.host.read_unsaved(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            bytes => Some(bytes.map_err(|cause| Error::invalid(format!("cannot change {typed}: {cause}")))?),
        };
        if path.metadata().is_ok_and(|stat| stat.permissions().readonly()) {
            return Err(Error::invalid(format!("{typed} is read-only")));
        }
        let decoded = encoding::decode(bytes.as_deref().unwrap_or_default());
        let decoded = decoded.ok_or_else(|| Error::invalid(format!("{typed} is a binary file")))?;
        let round_trips = decoded.round_trips(bytes.as_deref().unwrap_or_default());
        let (text, encoding) = (decoded.text, decoded.charset);
        if !round_trips {
            return Err(Error::invalid(format!(
                "{typed} is UTF-8 with invalid bytes, which an edit would lose; change it with sed"
            )));
        }
        let hash = bytes.as_deref().map(pando_base::hash);
        let changed_unseen = context.seen.lock().get(&name).zip(hash.as_ref()).is_some_and(|(seen, now)| seen != now);
        Ok(Self { path, name, text, encoding, bytes, changed_unseen })
    }

    /// For people, as a patch and as whole texts.
    fn shown_with(&self, context: &Context, text: &str) -> (String, Change) {
        let [old, new] = [&self.text, text].map(|text| context.host.secrets.redact(text));
        let patch = text::diff(&self.name, &old, &new);
        (patch, Change { path: self.path.clone(), old: self.bytes.as_ref().map(|_| old), new })
    }

    fn save(self, context: &Context, text: &str, report: String) -> Result<Output> {
        let host = &context.host;
        let is_ours = |found: &regex::Captures| host.recall.get(&found[1]).is_ok();
        let marks = MARK.captures_iter(text).filter(is_ours).map(|found| found.get_match().as_str());
        let marks = marks.chain(PART_MARK.find_iter(text).map(|found| found.as_str()));
        if let Some(mark) = marks.chain(text.matches(REDACTED)).find(|mark| !self.text.contains(mark)) {
            return Err(Error::invalid(format!(
                "the text holds {mark}, which stands for something that was cut; writing it would lose that. Use edit on the real text"
            )));
        }
        let text = if self.encoding == Charset::default() { text } else { text.trim_start_matches('\u{feff}') };
        let bytes = self.encoding.encode(text).ok_or_else(|| {
            Error::invalid("the file is not UTF-8, and its encoding lacks a character of the new text")
        })?;
        let saved = host.save(&self.path, bytes.clone(), &context.sandbox);
        let saved = saved.map_err(|error| Error::invalid(format!("cannot write {}: {error}", self.name)))?;
        let reformatted = (saved != bytes).then(|| encoding::decode(&saved)).flatten().map(|decoded| decoded.text);
        let (hash, text) = (pando_base::hash(&saved), reformatted.as_deref().unwrap_or(text));
        let report = if reformatted.is_some() { report + ". The editor reformatted it" } else { report };
        let file_hash = (!self.changed_unseen).then(|| hash.clone());
        context.seen.lock().extend(file_hash.clone().map(|hash| (self.name.clone(), hash)));
        let subject = Subject::Edit { path: self.name.clone(), file_hash };
        let (diff, change) = self.shown_with(context, text);
        let written = Written { diff, change, path: self.name, before: self.bytes, hash };
        Ok(Output { text: report + ".", subject, wrote: Some(written), ..Output::default() })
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
