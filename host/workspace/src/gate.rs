//! The read gate. Every file on its way to the model is read here, so that `Deny`, the editor's unsaved text and
//! decoding are applied in one place.
//!
//! Its errors are reasons, such as "it is a folder". The caller says what could not be done, and to which file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pando_base::encoding::{self, Decoded};
use pando_base::{Error, Result, Secrets, files, hash, text};
use pando_config::Config;
use pando_config::rules::{self, Action};
use pando_protocol::Buffers;
use pando_shell::Sandbox;

use crate::editor::{Editor, LARGEST_FILE};

pub struct Gate {
    config: Arc<Config>,
    secrets: Secrets,
    editor: Option<Editor>,
}

pub struct TextFile {
    /// From the project's root, or absolute outside it.
    pub name: String,
    pub bytes: Vec<u8>,
    pub decoded: Decoded,
}

impl TextFile {
    pub fn hash(&self) -> String {
        hash(&self.bytes)
    }
}

impl Gate {
    /// `buffers` are those of the editor that Pando runs in.
    pub fn new(config: Arc<Config>, secrets: Secrets, buffers: Option<Arc<dyn Buffers>>) -> Self {
        Self { config, secrets, editor: buffers.map(Editor::new) }
    }

    /// The absolute path for one that the model or the person typed.
    pub fn resolve(&self, typed: &str) -> PathBuf {
        files::expand(typed, &self.config.places.cwd, self.config.places.home.as_deref())
    }

    /// A path for messages: from the working directory if it lies below it.
    pub fn shown(&self, path: &Path) -> String {
        files::shown(path, &self.config.places.cwd)
    }

    /// The name that history and the ledger know a file by: its real path, from the project's root.
    pub fn name(&self, path: &Path) -> String {
        files::shown(&files::real_path(path), &self.config.project_root)
    }

    pub fn project_root(&self) -> &Path {
        &self.config.project_root
    }

    /// Fails if a `Deny` rule covers the path, under its own name or where it leads.
    pub fn check(&self, path: &Path) -> Result<()> {
        match rules::denying_path(&self.config, Action::Read, path) {
            Some(rule) => Err(Error::denied(format!("the rule `{rule}` denies it"))),
            None => Ok(()),
        }
    }

    /// For text that is cut before it reaches the pipeline, which would not recognise half of a key.
    pub fn redact(&self, text: &str) -> String {
        self.secrets.redact(text)
    }

    /// A file's bytes, as they would be if the person saved it now.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.check(path)?;
        let on_disk = files::read(path, LARGEST_FILE);
        Ok(match &self.editor {
            Some(editor) => editor.as_if_saved(path, on_disk)?,
            None => on_disk?,
        })
    }

    /// A file's text, as it would be if the person saved it now.
    pub fn read(&self, path: &Path) -> Result<TextFile> {
        let bytes = self.read_bytes(path)?;
        let decoded = decode(&bytes)?;
        Ok(TextFile { name: self.name(path), bytes, decoded })
    }

    /// The bytes and text on disk, for the code index and for a search of more files than the editor can be asked about.
    pub fn read_saved(&self, path: &Path) -> Result<(Vec<u8>, Decoded)> {
        self.check(path)?;
        let bytes = files::read(path, LARGEST_FILE)?;
        decode(&bytes).map(|decoded| (bytes, decoded))
    }

    /// The bytes on disk as a stream, for a search of a file that is too large to read whole.
    pub fn open_saved(&self, path: &Path) -> Result<std::fs::File> {
        self.check(path)?;
        files::regular_size(path)?;
        Ok(std::fs::File::open(path)?)
    }

    /// Writes a file by its real path, through the editor if there is one. Gives what the disk then holds,
    /// as an editor may format what it saves.
    pub fn save(&self, path: &Path, bytes: Vec<u8>, sandbox: &Sandbox) -> Result<Vec<u8>> {
        if !sandbox.allows(path) {
            return Err(Error::denied("the sandbox does not allow it"));
        }
        let write = |bytes: Vec<u8>| {
            sandbox.run(|| files::write_keeping_links(path, &bytes))??;
            Ok(bytes)
        };
        match &self.editor {
            Some(editor) => editor.save(path, bytes, &self.config.project_root, write),
            None => write(bytes),
        }
    }

    pub(crate) fn has_editor(&self) -> bool {
        self.editor.is_some()
    }

    /// A command is about to start, which may put a file on disk ahead of the editor's buffer.
    pub fn note_command(&self) {
        if let Some(editor) = &self.editor {
            editor.note_command();
        }
    }
}

fn decode(bytes: &[u8]) -> Result<Decoded> {
    encoding::decode(bytes)
        .ok_or_else(|| Error::invalid(format!("it is a binary file of {}", text::plural(bytes.len(), "byte"))))
}
