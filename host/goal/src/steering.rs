//! Reaches a running goal from another process, through files in the data folder.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pando_base::{Error, Result, files};

const CANCEL: &str = "cancel";
const MESSAGE: &str = "txt";
const LONGEST_MESSAGE: u64 = 1 << 20;

/// One goal's. A file in it waits until the goal takes it.
pub struct Mailbox(PathBuf);

impl Mailbox {
    pub fn of(data_folder: &Path, goal_id: &str) -> Self {
        Self(data_folder.join("steering").join(goal_id))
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
        let files = self.0.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let mut messages: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == MESSAGE)).collect();
        messages.sort();
        for path in messages {
            if files::read_text(&path, LONGEST_MESSAGE).is_ok_and(|message| deliver(&message)) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Removes the folder if nothing waits in it.
    pub fn close(&self) {
        let _ = fs::remove_dir(&self.0);
    }
}
