//! Reaches a running goal from another process, through files in the data folder.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pando_base::{Error, Result, files};

const CANCEL: &str = "cancel";
const MESSAGE: &str = "txt";
/// The goal has the message, and the model has not. It outlives a kill.
const TAKEN: &str = "taken";
const LONGEST_MESSAGE: u64 = 1 << 20;

/// Shared by the goals that resume one another. A file in it waits until the goal takes it.
pub struct Mailbox(PathBuf);

impl Mailbox {
    pub fn of(data_folder: &Path, lineage: &str) -> Self {
        Self(data_folder.join("steering").join(lineage))
    }

    /// Gives the file, which is gone once the goal has the message.
    pub fn say(&self, message: &str) -> Result<PathBuf> {
        self.put(&format!("{:020}.{MESSAGE}", Timestamp::now().as_nanosecond()), message)
    }

    pub fn cancel(&self) -> Result<PathBuf> {
        self.put(CANCEL, "")
    }

    fn put(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        let written =
            files::create_private_folder(&self.0).and_then(|()| files::write_atomically(&path, text.as_bytes()));
        written.map_err(|cause| Error::io("write", &path, cause)).map(|()| path)
    }

    pub(crate) fn take_cancel(&self) -> bool {
        fs::remove_file(self.0.join(CANCEL)).is_ok()
    }

    /// Oldest first. A message stays for its sender to take back unless `deliver` accepts it.
    pub(crate) fn take_messages(&self, deliver: impl Fn(&str) -> bool) {
        for (path, message) in self.messages(MESSAGE) {
            let taken = path.with_extension(TAKEN);
            if fs::rename(&path, &taken).is_ok() && !deliver(&message) {
                let _ = fs::rename(taken, path);
            }
        }
    }

    /// Those that the model has yet to get, oldest first.
    pub fn waiting(&self) -> Vec<String> {
        self.messages(TAKEN).into_iter().map(|(_, message)| message).collect()
    }

    /// For a goal that starts: forgets a cancel that came too late for the last, and gives what that left unheard.
    pub(crate) fn reopen(&self) -> Vec<String> {
        self.take_cancel();
        self.waiting()
    }

    pub(crate) fn mark_heard(&self, message: &str) {
        if let Some((path, _)) = self.messages(TAKEN).into_iter().find(|(_, text)| text == message) {
            let _ = fs::remove_file(path);
        }
    }

    fn messages(&self, extension: &str) -> Vec<(PathBuf, String)> {
        let files = self.0.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let mut paths: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == extension)).collect();
        paths.sort();
        paths
            .into_iter()
            .filter_map(|path| Some((files::read_text(&path, LONGEST_MESSAGE).ok()?, path)))
            .map(|(text, path)| (path, text))
            .collect()
    }

    /// Removes the folder with all that waits in it.
    pub fn discard(&self) -> Result<()> {
        match fs::remove_dir_all(&self.0) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", &self.0, cause)),
            _ => Ok(()),
        }
    }

    /// Removes the folder if nothing waits in it.
    pub fn close(&self) {
        let _ = fs::remove_dir(&self.0);
    }
}
