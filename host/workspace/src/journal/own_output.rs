//! The files that Pando's own output goes to. A log in the project is nobody's work.

use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use pando_base::platform;

pub(super) struct OwnOutput(Vec<Metadata>);

impl OwnOutput {
    /// Follows pipes too, as in `2>&1 | tee goal.log`.
    pub(super) fn find() -> Self {
        let streams = [std::io::stdout().as_fd().try_clone_to_owned(), std::io::stderr().as_fd().try_clone_to_owned()];
        let mut ahead: Vec<_> =
            streams.into_iter().filter_map(|stream| File::from(stream.ok()?).metadata().ok()).collect();
        let mut found = Self(Vec::new());
        while let Some(next) = ahead.pop() {
            if !found.holds(next.dev(), next.ino()) {
                if next.file_type().is_fifo() {
                    ahead.extend(platform::written_by_readers(&next));
                }
                found.0.push(next);
            }
        }
        found
    }

    pub(super) fn holds(&self, device: u64, inode: u64) -> bool {
        self.0.iter().any(|own| (own.dev(), own.ino()) == (device, inode))
    }
}
