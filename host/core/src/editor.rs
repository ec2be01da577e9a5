//! Files as an editor has them, with what the person has not saved yet.
//!
//! A buffer that differs from the disk is ahead of it if the person has typed, and behind it if a command
//! has changed the file since. The protocol does not say which, so this keeps track.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use pando_base::{Error, Result, encoding, files, hash};
use pando_shell::Sandbox;
use parking_lot::Mutex;

use crate::Host;
use crate::read::LARGEST_FILE;
use crate::workspace::CLOCK_TICK;

/// Both calls wait for the editor, for a bounded time.
pub trait Buffers: Send + Sync {
    /// `None` if the editor cannot say.
    fn read(&self, path: &Path) -> Option<String>;

    /// False if the editor takes no writes.
    fn write(&self, path: &Path, text: &str) -> Result<bool>;
}

pub struct Editor {
    buffers: Arc<dyn Buffers>,
    /// When each command started.
    commands: Mutex<Vec<SystemTime>>,
    files: Mutex<HashMap<PathBuf, Known>>,
}

/// A file when it was last read, as hashes of its text.
#[derive(Clone)]
struct Known {
    at: SystemTime,
    disk: String,
    buffer: String,
    /// Pando has since edited the buffer's text, and written the result past the editor.
    is_passed: bool,
}

impl Editor {
    pub fn new(buffers: Arc<dyn Buffers>) -> Self {
        Self { buffers, commands: Mutex::default(), files: Mutex::default() }
    }

    pub(crate) fn note_command(&self) {
        self.commands.lock().push(SystemTime::now());
    }

    /// The buffer's text, with LF line ends, if it is ahead of `saved`.
    fn unsaved(&self, path: &Path, saved: &str) -> io::Result<Option<String>> {
        let Some(shown) = self.buffers.read(path).filter(|text| text.len() as u64 <= LARGEST_FILE) else {
            return Ok(None);
        };
        let (shown, now) = (as_shown(&shown), Known::of(saved, &shown));
        let before = self.files.lock().get(path).cloned();
        let by_a_command = |since: SystemTime| {
            let first = self.commands.lock().iter().copied().find(|started| *started >= since);
            first
                .zip(path.metadata().and_then(|stat| stat.modified()).ok())
                .is_some_and(|(started, at)| at + CLOCK_TICK >= started)
        };
        let has_disk_moved = match &before {
            Some(before) => before.is_passed || before.disk != now.disk && by_a_command(before.at),
            None => by_a_command(SystemTime::UNIX_EPOCH),
        };
        if now.buffer == now.disk || !has_disk_moved {
            let is_ahead = now.buffer != now.disk;
            self.files.lock().insert(path.to_owned(), now);
            return Ok(is_ahead.then_some(shown));
        }
        match before {
            Some(before) if before.buffer == now.buffer && (before.is_passed || before.buffer == before.disk) => {
                Ok(None)
            }
            _ => Err(io::Error::other(
                "it has changed on disk, and the editor shows another text; ask the person to save or reload it",
            )),
        }
    }
}

impl Known {
    fn of(disk: &str, buffer: &str) -> Self {
        let [disk, buffer] = [disk, buffer].map(|text| hash(as_shown(text).as_bytes()));
        Self { at: SystemTime::now(), disk, buffer, is_passed: false }
    }
}

/// Editors show a file without its BOM and with LF, and put both back when they save it.
fn as_shown(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// An editor may take any other encoding for UTF-8, and show nonsense.
fn as_utf8(bytes: &[u8]) -> Option<(String, encoding::Charset)> {
    let decoded = encoding::decode(bytes).filter(|decoded| decoded.charset.is_utf8() && !decoded.is_damaged)?;
    Some((decoded.text, decoded.charset))
}

impl Host {
    /// A file's bytes, as they would be if the person saved it now.
    pub(crate) fn read_unsaved(&self, path: &Path) -> io::Result<Vec<u8>> {
        let on_disk = files::read(path, LARGEST_FILE);
        let Some(editor) = &self.editor else { return on_disk };
        let saved = match &on_disk {
            Ok(bytes) => as_utf8(bytes),
            Err(cause) => (cause.kind() == io::ErrorKind::NotFound).then(Default::default),
        };
        let Some((saved, encoding)) = saved else { return on_disk };
        let unsaved = editor.unsaved(&files::real_path(path), &saved)?;
        let as_saved =
            |text: String| encoding.encode(&if saved.contains("\r\n") { text.replace('\n', "\r\n") } else { text });
        unsaved.and_then(as_saved).map_or(on_disk, Ok)
    }

    /// Writes a file by its real path, through the editor if there is one. Gives what the disk then holds,
    /// as an editor may format what it saves.
    pub(crate) fn save(&self, path: &Path, bytes: Vec<u8>, sandbox: &Sandbox) -> Result<Vec<u8>> {
        if !sandbox.allows(path) {
            return Err(Error::denied("the sandbox does not allow it"));
        }
        let write = |bytes: Vec<u8>| {
            sandbox
                .run(|| files::write_atomically(path, &bytes))?
                .map(|()| bytes)
                .map_err(|cause| Error::invalid(cause.to_string()))
        };
        let Some((editor, (text, _))) = self.editor.as_ref().and_then(|editor| Some((editor, as_utf8(&bytes)?))) else {
            return write(bytes);
        };
        let on_disk = || files::read(path, LARGEST_FILE).ok();
        let before = on_disk();
        // If this fails, so does the write, with the same cause.
        let _ = path.parent().map(std::fs::create_dir_all);
        let is_taken = match editor.buffers.write(path, &text) {
            // Editors refuse what is outside their project.
            Err(_) if !path.starts_with(&self.config.project_root) => false,
            is_taken => is_taken?,
        };
        // Commands and checks read the disk, so it must follow even where the editor does not save.
        let saved = on_disk().filter(|now| Some(now) != before.as_ref()).map_or_else(|| write(bytes), Ok)?;
        let (mut known, text) = (editor.files.lock(), String::from_utf8_lossy(&saved).into_owned());
        match known.get_mut(path) {
            Some(known) if !is_taken => known.is_passed = true,
            _ => drop(known.insert(path.to_owned(), Known::of(&text, &text))),
        }
        Ok(saved)
    }
}
