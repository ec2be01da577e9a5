//! The log that `--debug` writes: requests, tool results, plugin calls and verdicts, with their sizes and times.
//!
//! It holds no prompt, output or file content, and nothing from a library, as an HTTP client would log its headers.

use std::path::Path;
use std::sync::{Arc, Once};

use pando_base::{Error, Notices, files};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;

/// Only the first call in a process has an effect.
pub(crate) fn start(data_folder: &Path, notices: &Notices) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let path = data_folder.join("debug.log");
        let file = match files::open_private(&path) {
            Ok(file) => file,
            Err(cause) => return notices.warn(format!("{}; nothing is logged", Error::io("write to", &path, cause))),
        };
        let lines = tracing_subscriber::fmt::layer().with_writer(Arc::new(file)).log_internal_errors(false);
        let ours = Targets::new().with_target("pando", LevelFilter::DEBUG);
        // A program that embeds Pando may have set a subscriber of its own, which stays.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours));
        tracing::debug!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
    });
}
