//! What the model knows of each file's text, so that it does not overwrite what it has never seen.
//!
//! It is worked out from the history, so it outlasts a resume.

mod matching;

use std::collections::HashMap;
use std::sync::Arc;

use pando_shorten::{Subject, between_references};
use pando_workspace::TextFile;
use parking_lot::Mutex;

use crate::history::{Item, ToolResult};

/// How much the model knows of a file as it is now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Knowledge {
    Whole,
    /// Some of its text, or none.
    Partial,
    /// It has changed since the model viewed or edited it.
    Outdated,
}

#[derive(Clone, Default)]
pub struct SeenFiles(Arc<Mutex<State>>);

/// Files go by their path in the project.
#[derive(Default)]
struct State {
    /// How many items of the history have been taken in.
    followed: usize,
    texts: Vec<SeenText>,
    /// How many of `texts` the model had when it last replied. It made its present calls without the rest.
    delivered: usize,
    last_seen: HashMap<String, Version>,
    /// The hash of the version that the model knows all of, or was warned that it does not.
    known: HashMap<String, String>,
    /// What joins `known` at the model's next reply.
    known_soon: Vec<(String, String)>,
    /// By position, for results that have not been taken in. It is not stored, so a resume knows less.
    spelt_out: HashMap<usize, String>,
    /// The latest for each file. It is not stored either.
    reformatted: HashMap<String, Reformatting>,
}

/// A hook has changed a file that the model had just written, and will do so again after an edit.
#[derive(Clone)]
pub struct Reformatting {
    /// The text that the model wrote.
    pub before: String,
    /// The model has replied since, so it may mean either text.
    pub is_known: bool,
    hash_after: String,
}

struct Version {
    hash: String,
    /// Where the texts that came after it start.
    later_texts: usize,
}

enum SeenText {
    /// A part of this file, or an outline.
    View { path: String, text: String },
    /// Any other result or message, which may quote any file.
    Other(String),
    /// A command line of the model's own.
    Command(String),
}

impl SeenFiles {
    pub fn knowledge_of(&self, file: &TextFile) -> Knowledge {
        let (state, hash) = (self.0.lock(), file.hash());
        let outdated = state.last_seen.get(&file.name).filter(|version| version.hash != hash);
        let is_known = outdated.is_none() && state.known.get(&file.name) == Some(&hash);
        if is_known || state.has_text_of(file, outdated.map_or(0, |version| version.later_texts)) {
            Knowledge::Whole
        } else if outdated.is_some() {
            Knowledge::Outdated
        } else {
            Knowledge::Partial
        }
    }

    /// The model is being told that it has not seen this version. Once it has read that, it may replace the file.
    pub fn note_warning(&self, path: &str, hash: String) {
        self.0.lock().known_soon.push((path.to_owned(), hash));
    }

    pub(crate) fn note_reformatting(&self, path: &str, hash_after: String, before: String) {
        self.0.lock().reformatted.insert(path.to_owned(), Reformatting { before, is_known: false, hash_after });
    }

    /// `None` unless the file is as a hook left it.
    pub fn reformatting_of(&self, path: &str, bytes: &[u8]) -> Option<Reformatting> {
        self.0.lock().reformatted.get(path).filter(|known| known.hash_after == pando_base::hash(bytes)).cloned()
    }

    /// The result at this position has references, which stand for parts of this text.
    pub(crate) fn spell_out(&self, position: usize, text: String) {
        self.0.lock().spelt_out.insert(position, text);
    }

    /// For a history that has gone back. It is then followed from its start.
    pub(crate) fn forget(&self) {
        *self.0.lock() = State::default();
    }

    /// Takes in the items that have joined the history since the last call.
    pub(crate) fn follow(&self, history: &[Item]) {
        let state = &mut *self.0.lock();
        for (position, item) in history.iter().enumerate().skip(state.followed) {
            match item {
                Item::Epoch(epoch) => state.texts.push(SeenText::Other(epoch.system.clone())),
                Item::User(message) => state.texts.push(SeenText::Other(message.text.clone())),
                Item::ToolResult(result) => state.note_result(result, position),
                Item::Reply(_) => {
                    state.delivered = state.texts.len();
                    state.known.extend(state.known_soon.drain(..));
                    state.reformatted.values_mut().for_each(|reformatting| reformatting.is_known = true);
                }
                Item::Mask { .. } | Item::Compaction { .. } | Item::Shown(_) => {}
            }
        }
        state.followed = history.len();
    }
}

impl State {
    fn note_result(&mut self, result: &ToolResult, position: usize) {
        let whole = self.spelt_out.remove(&position);
        let texts = || between_references(whole.as_ref().unwrap_or(&result.text)).into_iter();
        match &result.subject {
            Subject::Read(_) | Subject::Reads { .. } => {
                for read in result.subject.reads() {
                    if read.gave_whole_text() {
                        self.known_soon.push((read.path.clone(), read.file_hash.clone()));
                    } else {
                        self.texts.extend(texts().map(|text| SeenText::View { path: read.path.clone(), text }));
                    }
                    // A part of a file does not show what changed in it.
                    if read.is_whole_file() || !self.last_seen.contains_key(&read.path) {
                        self.note_version(&read.path, &read.file_hash);
                    }
                }
            }
            Subject::Edit { path, file_hash: Some(hash), is_known } => {
                self.note_version(path, hash);
                if *is_known {
                    self.known_soon.retain(|(other, _)| other != path);
                    self.known.insert(path.clone(), hash.clone());
                }
            }
            Subject::Edit { file_hash: None, .. } => {}
            Subject::Command { line, .. } => {
                self.texts.extend([SeenText::Command(line.clone())].into_iter().chain(texts().map(SeenText::Other)))
            }
            Subject::Other => self.texts.extend(texts().map(SeenText::Other)),
        }
    }

    fn note_version(&mut self, path: &str, hash: &str) {
        self.last_seen.insert(path.to_owned(), Version { hash: hash.to_owned(), later_texts: self.texts.len() });
    }

    /// Whether the texts from `start` on hold all of the file's.
    fn has_text_of(&self, file: &TextFile, start: usize) -> bool {
        let (mut shown, mut commands) = (Vec::new(), Vec::new());
        for (position, seen) in self.texts.iter().enumerate().skip(start) {
            match seen {
                SeenText::Command(line) => commands.push(line.as_str()),
                _ if position >= self.delivered => {}
                SeenText::View { path, .. } if *path != file.name => {}
                SeenText::View { text, .. } | SeenText::Other(text) => shown.push(text.as_str()),
            }
        }
        let text = &file.decoded.text;
        matching::is_shown_in(text, &shown) || matching::is_typed_in(&file.name, text, &commands)
    }
}
