//! Files as an editor has them, with what the person has not saved yet.

use std::io;
use std::path::Path;

use crate::read::LARGEST_FILE;
use crate::{Host, Result, encoding, files};

/// Both calls wait for the editor, for a bounded time.
pub trait Buffers: Send + Sync {
    /// `None` if the editor cannot say.
    fn read(&self, path: &Path) -> Option<String>;

    /// Does nothing if the editor takes no writes.
    fn write(&self, path: &Path, text: &str) -> Result<()>;
}

impl Host {
    /// A file's bytes, as they would be if the person saved it now.
    pub(crate) fn read_unsaved(&self, path: &Path) -> io::Result<Vec<u8>> {
        let on_disk = files::read(path, LARGEST_FILE);
        let Some(buffers) = &self.buffers else { return on_disk };
        let saved = match &on_disk {
            Ok(bytes) => encoding::decode(bytes),
            Err(cause) => (cause.kind() == io::ErrorKind::NotFound).then(Default::default),
        };
        // An editor may take any other encoding for UTF-8, and show nonsense.
        let unsaved = saved.filter(|(_, encoding)| encoding.is_utf8()).and_then(|(saved, encoding)| {
            // Editors show a file without its BOM and with LF, and put both back when they save it.
            let shown = buffers.read(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            let is_changed = shown != saved.replace("\r\n", "\n") && shown.len() as u64 <= LARGEST_FILE;
            let text = if saved.contains("\r\n") { shown.replace('\n', "\r\n") } else { shown };
            encoding.encode(&text).filter(|_| is_changed)
        });
        unsaved.map_or(on_disk, Ok)
    }

    /// Hands an edit to the editor, if there is one. True if that has saved the file too.
    pub(crate) fn write_to_editor(&self, path: &Path, text: &str) -> Result<bool> {
        let Some(buffers) = &self.buffers else { return Ok(false) };
        let on_disk = || files::read(path, LARGEST_FILE).ok();
        let before = on_disk();
        if let Some(folder) = path.parent() {
            // If this fails, so does the write, with the same cause.
            let _ = std::fs::create_dir_all(folder);
        }
        buffers.write(path, text)?;
        Ok(on_disk() != before)
    }
}
