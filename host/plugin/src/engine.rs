//! The traits that the engines which run plugins implement.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pando_base::{Error, Result, text};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{CheckReport, File, Kind, MEMORY_LIMIT, Manifest, RESULT_LIMIT, Reading, Run, Turn, Verdict};

const BASE_TIME: Duration = Duration::from_secs(2);
const TIME_PER_MEGABYTE: Duration = Duration::from_millis(500);
const LOG_LINES: usize = 200;
const LOG_LINE_BYTES: usize = 2000;

/// The bytes of a plugin file.
#[derive(Debug, Clone)]
pub struct PluginFile {
    /// How messages name the file. Its extension picks the engine.
    pub label: String,
    /// `None` for a default plugin.
    pub path: Option<PathBuf>,
    pub bytes: Arc<[u8]>,
}

impl PluginFile {
    pub fn text(&self) -> Result<String> {
        pando_base::encoding::decode_own(&self.bytes)
            .map(|decoded| pando_base::encoding::with_lf(&decoded.text))
            .ok_or_else(|| Error::invalid(format!("{}: this is not text; save it as UTF-8", self.label)))
    }

    /// How messages name a file at this path from its folder.
    pub fn label_of(&self, path: &str) -> String {
        self.label.rsplit_once('/').map_or_else(|| path.to_owned(), |(folder, _)| format!("{folder}/{path}"))
    }

    pub fn stem(&self) -> &str {
        let name = self.label.rsplit('/').next().unwrap_or(&self.label);
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
}

pub trait Engine: Send + Sync {
    /// The extension of its files, which is also its name.
    fn extension(&self) -> &'static str;

    /// The other files that a source uses, by their path from the plugin's folder. `load` gets them in a `Bundle`.
    fn imports(&self, _source: &PluginFile) -> Vec<String> {
        Vec::new()
    }

    /// The kind of a source that is slow to load, if that can be seen without loading it.
    fn kind_unloaded(&self, _source: &PluginFile) -> Option<Kind> {
        None
    }

    /// Errors name the file, and the line where there is one.
    fn load(&self, source: &PluginFile) -> Result<Vec<Arc<dyn Plugin>>>;
}

/// A pure function under limits: no call sees what an earlier one did. With `Ok(None)` it declines,
/// and the next plugin in the chain is asked.
pub trait Plugin: Send + Sync {
    fn manifest(&self) -> &Manifest;

    fn apply(&self, _run: &Run, _call: &Call) -> Result<Option<String>> {
        Ok(None)
    }

    fn check(&self, _run: &Run, _call: &Call) -> Result<Option<CheckReport>> {
        Ok(None)
    }

    fn read(&self, _file: &File, _call: &Call) -> Result<Option<Reading>> {
        Ok(None)
    }

    fn evaluate(&self, _turn: &Turn, _call: &Call) -> Result<Option<Verdict>> {
        Ok(None)
    }

    fn command_facts(&self) -> Option<Arc<crate::CommandFacts>> {
        None
    }

    fn check_facts(&self) -> Option<Arc<crate::CheckFacts>> {
        None
    }

    /// The test cases written in the plugin's own file.
    fn inline_tests(&self) -> Result<Vec<Value>> {
        Ok(Vec::new())
    }

    /// Why other plugins of its file, and so their tests, were skipped.
    fn skipped_in_file(&self) -> &[Error] {
        &[]
    }
}

/// The settings, the time limit and the log of one call of a plugin.
#[derive(Debug, Clone)]
pub struct Call {
    /// The plugin's table from the config.
    pub settings: Value,
    pub time_limit: Duration,
    log: Arc<Mutex<Vec<String>>>,
}

impl Default for Call {
    fn default() -> Self {
        Self::new(Value::Object(Default::default()), 0)
    }
}

impl Call {
    pub fn new(settings: Value, input_bytes: usize) -> Self {
        Self { settings, time_limit: BASE_TIME + TIME_PER_MEGABYTE * (input_bytes >> 20) as u32, log: Arc::default() }
    }

    pub fn log(&self, message: &str) {
        let mut log = self.log.lock();
        if log.len() == LOG_LINES {
            log.remove(0);
        }
        log.push(text::head(message, LOG_LINE_BYTES).to_owned());
    }

    pub fn logged(&self) -> Vec<String> {
        self.log.lock().clone()
    }

    /// The words for a call that was stopped, the same in every engine.
    pub fn out_of_time(&self) -> String {
        format!("it ran for more than {} s", self.time_limit.as_secs())
    }

    pub fn too_large() -> String {
        format!("it returned more than {} MiB", RESULT_LIMIT >> 20)
    }

    pub fn out_of_memory() -> String {
        format!("it used more than {} MiB of memory", MEMORY_LIMIT >> 20)
    }
}
