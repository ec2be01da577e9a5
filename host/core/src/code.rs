//! The project's code index, built at its first use and brought up to date before each.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use pando_base::{Error, Result};
use parking_lot::Mutex;

use crate::Host;
use crate::syntax::{CodeGraph, IndexStats};

/// A hint is not worth a longer wait; until the first index is done, it goes by what is there.
const HINT_PATIENCE: Duration = Duration::from_secs(1);
const HINTED_FILES: usize = 4;
const POLL: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(crate) struct Code {
    graph: OnceLock<Result<Arc<dyn CodeGraph>>>,
    update: Mutex<Option<JoinHandle<Result<IndexStats>>>>,
}

impl Host {
    /// The index as it was last left.
    pub fn code_graph(&self) -> Result<Arc<dyn CodeGraph>> {
        let (config, root) = (&self.config, &self.config.project_root);
        let open = || {
            if config.places.is_too_wide(root) {
                return Err(Error::limit(format!(
                    "{} is too wide to index; run pando in a project's folder",
                    root.display()
                )));
            }
            let name = format!("index/{}.sqlite3", pando_base::hash(root.as_os_str().as_encoded_bytes()));
            self.syntax.code_graph(&config.data_folder.join(name), root, config.savers.code_graph)
        };
        self.code.graph.get_or_init(open).clone()
    }

    /// The index once it is up to date, or as it is when `gives_up`. The update goes on either way.
    pub(crate) fn fresh_code_graph(&self, gives_up: impl Fn() -> bool) -> Result<Arc<dyn CodeGraph>> {
        let graph = self.code_graph()?;
        let mut update = self.code.update.lock();
        if update.as_ref().is_none_or(JoinHandle::is_finished) {
            let graph = graph.clone();
            *update = Some(std::thread::spawn(move || graph.update(&|_, _| {}, &AtomicBool::new(false))));
        }
        while update.as_ref().is_some_and(|update| !update.is_finished()) && !gives_up() {
            std::thread::sleep(POLL);
        }
        update.take_if(|update| update.is_finished()).and_then(|update| update.join().ok()).transpose()?;
        Ok(graph)
    }

    /// A line that names the files closest to this one, if `RelatedFilesHint` asks for it.
    pub fn related_files_hint(&self, path: &str) -> Option<String> {
        if !self.config.savers.related_files {
            return None;
        }
        let started = Instant::now();
        let related = self
            .fresh_code_graph(|| started.elapsed() > HINT_PATIENCE)
            .and_then(|graph| graph.related_files(path, HINTED_FILES));
        let related = related
            .map_err(|error| self.notices.warn_once("hint", format!("RelatedFilesHint gives nothing: {error}")))
            .ok()?;
        let names: Vec<_> = related.iter().map(|related| format!("{} ({})", related.path, related.reason)).collect();
        (!names.is_empty()).then(|| format!("\n[related to {path}: {}]\n", names.join(", ")))
    }
}
