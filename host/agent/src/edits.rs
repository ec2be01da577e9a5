//! What the file tools changed in ordinary turns, for `/diff` and `/undo`.

use std::collections::BTreeMap;
use std::path::Path;

use pando_base::{Error, encoding, files, hash, text};
use pando_session::{FinishedCall, Observer};
use pando_shell::Sandbox;
use pando_workspace::{Gate, LARGEST_FILE};
use parking_lot::Mutex;

/// By path in the project: a file before a run of edits, and its hash after them.
type Changes = BTreeMap<String, (Option<Vec<u8>>, String)>;

/// The changes of each turn, oldest first.
#[derive(Default)]
pub(crate) struct Edits(Mutex<Vec<Changes>>);

impl Observer for Edits {
    fn call_finished(&self, call: FinishedCall) {
        let mut turns = self.0.lock();
        let (Some(written), Some(turn)) = (call.wrote, turns.last_mut()) else { return };
        let before = match turn.remove(&written.change.name) {
            Some((first, last)) if Some(&last) == written.before_hash().as_ref() => first,
            // Someone else changed it in between, and an undo must not take that back.
            _ => written.before,
        };
        turn.insert(written.change.name, (before, written.hash));
    }
}

impl Edits {
    pub(crate) fn forget(&self) {
        self.0.lock().clear();
    }

    pub(crate) fn begin_turn(&self) {
        let mut turns = self.0.lock();
        turns.retain(|turn| !turn.is_empty());
        turns.push(Changes::new());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().iter().all(Changes::is_empty)
    }

    pub(crate) fn diff(&self, project_root: &Path) -> String {
        let turns = self.0.lock();
        let first: BTreeMap<_, _> = turns.iter().rev().flatten().map(|(path, (before, _))| (path, before)).collect();
        let as_text = |bytes: Option<&[u8]>| bytes.and_then(encoding::decode).unwrap_or_default().text;
        let patch = |(path, before): (&String, &Option<Vec<u8>>)| {
            let now = files::read(&project_root.join(path), LARGEST_FILE).ok();
            text::diff(path, &as_text(before.as_deref()), &as_text(now.as_deref()))
        };
        first.into_iter().map(patch).collect()
    }

    /// Takes back the last turn that edited something, and says what became of each file.
    pub(crate) fn undo(&self, gate: &Gate) -> Option<String> {
        let turn = std::iter::from_fn(|| self.0.lock().pop()).find(|turn| !turn.is_empty())?;
        let undo = |(name, (before, after)): (String, (Option<Vec<u8>>, String))| {
            let path = gate.project_root().join(&name);
            if !gate.read_bytes(&path).is_ok_and(|now| hash(&now) == after) {
                return format!("Left {name} as it is: it has changed since.");
            }
            let undone = match before {
                Some(bytes) => gate.save(&path, bytes, &Sandbox::default()).map(|_| "Restored"),
                None => std::fs::remove_file(&path).map(|()| "Removed").map_err(Error::from),
            };
            match undone {
                Ok(verb) => format!("{verb} {name}."),
                Err(cause) => format!("Left {name} as it is: {cause}."),
            }
        };
        Some(turn.into_iter().map(undo).collect::<Vec<_>>().join("\n"))
    }
}
