//! What the file tools changed in ordinary turns, for `/diff` and `/undo`.

use std::collections::BTreeMap;

use pando_base::{Error, encoding, files, hash, text};
use pando_shell::Sandbox;

use crate::Host;
use crate::read::LARGEST_FILE;
use crate::tools::Written;

/// By path in the project: a file before a run of edits, and its hash after them.
type Changes = BTreeMap<String, (Option<Vec<u8>>, String)>;

#[derive(Default)]
pub(crate) struct Edits {
    turns: Vec<Changes>,
}

impl Edits {
    /// A goal's checkpoints take over from here.
    pub(crate) fn forget(&mut self) {
        self.turns.clear();
    }

    pub(super) fn begin_turn(&mut self) {
        self.turns.retain(|turn| !turn.is_empty());
        self.turns.push(Changes::new());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.turns.iter().all(Changes::is_empty)
    }

    pub(super) fn note(&mut self, written: Written) {
        let Some(turn) = self.turns.last_mut() else { return };
        let before = match turn.remove(&written.path) {
            Some((first, last)) if Some(&last) == written.before_hash().as_ref() => first,
            // Someone else changed it in between, and an undo must not take that back.
            _ => written.before,
        };
        turn.insert(written.path, (before, written.hash));
    }

    pub(super) fn diff(&self, host: &Host) -> String {
        let first: BTreeMap<_, _> =
            self.turns.iter().rev().flatten().map(|(path, (before, _))| (path, before)).collect();
        let as_text = |bytes: Option<&[u8]>| bytes.and_then(encoding::decode).unwrap_or_default().text;
        let patch = |(path, before): (&String, &Option<Vec<u8>>)| {
            let now = files::read(&host.config.project_root.join(path), LARGEST_FILE).ok();
            text::diff(path, &as_text(before.as_deref()), &as_text(now.as_deref()))
        };
        first.into_iter().map(patch).collect()
    }

    /// Takes back the last turn that edited something, and says what became of each file.
    pub(super) fn undo(&mut self, host: &Host) -> Option<String> {
        let turn = std::iter::from_fn(|| self.turns.pop()).find(|turn| !turn.is_empty())?;
        let undo = |(name, (before, after)): (String, (Option<Vec<u8>>, String))| {
            let path = host.config.project_root.join(&name);
            if !host.read_unsaved(&path).is_ok_and(|now| hash(&now) == after) {
                return format!("Left {name} as it is: it has changed since.");
            }
            match before.map_or_else(
                || std::fs::remove_file(&path).map(|()| "Removed").map_err(|cause| Error::invalid(cause.to_string())),
                |bytes| host.save(&path, bytes, &Sandbox::default()).map(|_| "Restored"),
            ) {
                Ok(verb) => format!("{verb} {name}."),
                Err(cause) => format!("Left {name} as it is: {cause}."),
            }
        };
        Some(turn.into_iter().map(undo).collect::<Vec<_>>().join("\n"))
    }
}
