//! The project's code index, built at its first use and brought up to date before each.

mod answers;
mod graph;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use pando_base::{Error, Notices, Result, hash};
use pando_config::Config;
use parking_lot::Mutex;

pub use self::answers::{Answer, Answers};
pub use self::graph::*;
use crate::Gate;

/// A hint is not worth a longer wait; until the first index is done, it goes by what is there.
const LONGEST_WAIT_FOR_HINT: Duration = Duration::from_secs(1);
const HINTED_FILES: usize = 4;
const POLL: Duration = Duration::from_millis(2);

pub struct CodeIndex {
    config: Arc<Config>,
    gate: Arc<Gate>,
    notices: Notices,
    open: OpenGraph,
    graph: OnceLock<Result<Arc<dyn CodeGraph>>>,
    update: Mutex<Option<JoinHandle<Result<IndexStats>>>>,
}

impl CodeIndex {
    pub fn new(config: Arc<Config>, gate: Arc<Gate>, notices: Notices, open: OpenGraph) -> Self {
        Self { config, gate, notices, open, graph: OnceLock::new(), update: Mutex::default() }
    }

    fn graph(&self) -> Result<Arc<dyn CodeGraph>> {
        let (config, root) = (&self.config, &self.config.project_root);
        let open = || {
            if config.places.is_too_wide(root) {
                let root = root.display();
                return Err(Error::limit(format!("{root} is too wide to index; run pando in a project's folder")));
            }
            let name = format!("index/{}.sqlite3", hash(root.as_os_str().as_encoded_bytes()));
            (self.open)(&config.data_folder.join(name), root, config.savers.code_graph)
        };
        self.graph.get_or_init(open).clone()
    }

    /// Brings the index up to date on this thread. `progress` is told how many files are done, and of how many.
    pub fn update(&self, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<(Answers<'_>, IndexStats)> {
        let graph = self.graph()?;
        let stats = graph.update(progress, &AtomicBool::new(false))?;
        Ok((Answers::new(graph, &self.gate), stats))
    }

    /// The index once it is up to date, or as it is when `gives_up`. The update goes on either way.
    pub fn fresh(&self, gives_up: impl Fn() -> bool) -> Result<Answers<'_>> {
        let graph = self.graph()?;
        let mut update = self.update.lock();
        if update.as_ref().is_none_or(JoinHandle::is_finished) {
            let graph = graph.clone();
            *update = Some(std::thread::spawn(move || graph.update(&|_, _| {}, &AtomicBool::new(false))));
        }
        while update.as_ref().is_some_and(|update| !update.is_finished()) && !gives_up() {
            std::thread::sleep(POLL);
        }
        update.take_if(|update| update.is_finished()).and_then(|update| update.join().ok()).transpose()?;
        Ok(Answers::new(graph, &self.gate))
    }

    /// A line that names the files closest to this one, if `RelatedFilesHint` asks for it. Empty otherwise.
    pub fn related_files_hint(&self, path: &str) -> String {
        if !self.config.savers.related_files {
            return String::new();
        }
        let started = Instant::now();
        let index = self.fresh(|| started.elapsed() > LONGEST_WAIT_FOR_HINT);
        match index.and_then(|index| index.related_files(path, HINTED_FILES)) {
            Ok(related) if !related.is_empty() => return format!("\n[related to {path}: {}]\n", related.join(", ")),
            Ok(_) => {}
            Err(error) => self.notices.warn_once("hint", format!("RelatedFilesHint gives nothing: {error}")),
        }
        String::new()
    }
}
