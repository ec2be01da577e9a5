//! Files as an editor has them, with what the person has not saved yet.
//!
//! A buffer that differs from the disk is ahead of it if the person has typed, and behind it if a command
//! has changed the file since. The protocol does not say which, so this keeps track.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pando_base::{Result, encoding, files, hash};
use pando_protocol::Buffers;
use parking_lot::Mutex;

/// Whether it comes from the disk or from an editor.
pub const LARGEST_FILE: u64 = 32 << 20;
/// How far file times may lag behind the clock.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub(crate) struct Editor {
    buffers: Arc<dyn Buffers>,
    /// When each command started.
    commands: Mutex<Vec<SystemTime>>,
    files: Mutex<HashMap<PathBuf, LastRead>>,
}

/// A file when it was last read, as hashes of its text.
#[derive(Clone)]
struct LastRead {
    at: SystemTime,
    disk: String,
    buffer: String,
    /// Pando has since edited the buffer's text, and written the result to the disk but not to the editor.
    is_bypassed: bool,
}

impl Editor {
    pub(crate) fn new(buffers: Arc<dyn Buffers>) -> Self {
        Self { buffers, commands: Mutex::default(), files: Mutex::default() }
    }

    pub(crate) fn note_command(&self) {
        self.commands.lock().push(SystemTime::now());
    }

    /// A file's bytes as they would be if the person saved it now. `on_disk` is the outcome of reading it.
    pub(crate) fn as_if_saved(&self, path: &Path, on_disk: io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let saved = match &on_disk {
            Ok(bytes) => as_utf8(bytes),
            Err(cause) => (cause.kind() == io::ErrorKind::NotFound).then(Default::default),
        };
        let Some((saved, charset)) = saved else { return on_disk };
        let unsaved = self.unsaved(&files::real_path(path), &saved)?;
        let as_saved =
            |text: String| charset.encode(&if saved.contains("\r\n") { text.replace('\n', "\r\n") } else { text });
        unsaved.and_then(as_saved).map_or(on_disk, Ok)
    }

    /// Writes through the editor, and gives what the disk then holds. `write` writes to the disk itself.
    pub(crate) fn save(
        &self,
        path: &Path,
        bytes: Vec<u8>,
        project_root: &Path,
        write: impl FnOnce(Vec<u8>) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some((text, _)) = as_utf8(&bytes) else { return write(bytes) };
        let on_disk = || files::read(path, LARGEST_FILE).ok();
        let before = on_disk();
        // If this fails, so does the write, with the same cause.
        let _ = path.parent().map(std::fs::create_dir_all);
        let is_taken = match self.buffers.write(path, &text) {
            // Editors refuse what is outside their project.
            Err(_) if !path.starts_with(project_root) => false,
            is_taken => is_taken?,
        };
        // Commands and checks read the disk, so it must follow even where the editor does not save.
        let saved = on_disk().filter(|now| Some(now) != before.as_ref()).map_or_else(|| write(bytes), Ok)?;
        let text = String::from_utf8_lossy(&saved);
        let mut files = self.files.lock();
        match files.get_mut(path) {
            Some(last_read) if !is_taken => last_read.is_bypassed = true,
            _ => drop(files.insert(path.to_owned(), LastRead::of(&text, &text))),
        }
        drop(files);
        Ok(saved)
    }

    /// The buffer's text, with LF line ends, if it is ahead of `saved`.
    fn unsaved(&self, path: &Path, saved: &str) -> io::Result<Option<String>> {
        let Some(shown) = self.buffers.read(path).filter(|text| text.len() as u64 <= LARGEST_FILE) else {
            return Ok(None);
        };
        let (shown, now) = (as_shown(&shown), LastRead::of(saved, &shown));
        let before = self.files.lock().get(path).cloned();
        let by_a_command = |since: SystemTime| {
            let first = self.commands.lock().iter().copied().find(|started| *started >= since);
            first
                .zip(path.metadata().and_then(|stat| stat.modified()).ok())
                .is_some_and(|(started, at)| at + CLOCK_TICK >= started)
        };
        let has_disk_moved = match &before {
            Some(before) => before.is_bypassed || before.disk != now.disk && by_a_command(before.at),
            None => by_a_command(SystemTime::UNIX_EPOCH),
        };
        if now.buffer == now.disk || !has_disk_moved {
            let is_ahead = now.buffer != now.disk;
            self.files.lock().insert(path.to_owned(), now);
            return Ok(is_ahead.then_some(shown));
        }
        match before {
            Some(before) if before.buffer == now.buffer && (before.is_bypassed || before.buffer == before.disk) => {
                Ok(None)
            }
            _ => Err(io::Error::other(
                "it has changed on disk, and the editor shows another text; ask the person to save or reload it",
            )),
        }
    }
}

impl LastRead {
    fn of(disk: &str, buffer: &str) -> Self {
        let [disk, buffer] = [disk, buffer].map(|text| hash(as_shown(text).as_bytes()));
        Self { at: SystemTime::now(), disk, buffer, is_bypassed: false }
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
