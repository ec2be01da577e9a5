use std::io::Write;
use std::sync::Arc;

use pando_base::{Error, Notices, Result, Secrets, files};
use pando_config::Config;
use pando_ledger::{Author, Ledger, Saving, Usage};
use pando_plugin::{Call, Entry, Registry};

use crate::code::Code;
use crate::editor::Editor;
use crate::external::{ScriptTools, Servers};
use crate::recall::RecallStore;
use crate::store::Store;
use crate::syntax::Syntax;
use crate::web::Web;
use crate::workspace::Checkpoints;

/// What every conversation and command of one process shares. Making it touches no disk.
pub struct Host {
    pub config: Config,
    pub notices: Notices,
    pub plugins: Registry,
    pub syntax: Arc<dyn Syntax>,
    pub recall: RecallStore,
    pub ledger: Ledger,
    pub secrets: Secrets,
    /// `None` where the config has none.
    pub servers: Option<Arc<dyn Servers>>,
    pub script_tools: Option<Arc<dyn ScriptTools>>,
    /// Show the person what plugins log.
    pub shows_logs: bool,
    /// For the `fetch` tool.
    pub web: Option<Arc<dyn Web>>,
    /// The one that Pando runs in.
    pub editor: Option<Editor>,
    pub(crate) code: Code,
    pub(crate) store: Store,
    pub(crate) checkpoints: Checkpoints,
}

impl Host {
    pub fn new(config: Config, notices: Notices, plugins: Registry, syntax: Arc<dyn Syntax>) -> Self {
        Self {
            recall: RecallStore::new(config.data_folder.join("recall")),
            ledger: Ledger::new(&config.data_folder),
            secrets: config.secrets(),
            servers: None,
            script_tools: None,
            shows_logs: false,
            web: None,
            editor: None,
            code: Code::default(),
            store: Store::new(&config.data_folder),
            checkpoints: Checkpoints::new(&config.data_folder),
            config,
            notices,
            plugins,
            syntax,
        }
    }

    /// Fails unless the data folder takes a write, and its databases are sound.
    pub fn check_data_folder(&self) -> Result<()> {
        let folder = &self.config.data_folder;
        let probe = files::create_private_folder(folder)
            .and_then(|()| tempfile::tempfile_in(folder)?.write_all(&[0; 64 << 10]));
        probe.map_err(|cause| {
            Error::io("write to", folder, format!("{cause}; make room or mend its rights, or set PANDO_DATA_DIR"))
        })?;
        self.store.check().and_then(|()| self.checkpoints.check())
    }

    pub fn record(&self, saving: &Saving, author: Author) {
        self.write_to_ledger(|ledger| ledger.record(saving, author));
    }

    pub(crate) fn record_usage(&self, usage: &Usage, author: Author) {
        self.write_to_ledger(|ledger| ledger.record_usage(usage, author));
    }

    fn write_to_ledger(&self, write: impl FnOnce(&Ledger) -> Result<()>) {
        if self.config.savers.ledger
            && let Err(error) = write(&self.ledger)
        {
            self.notices.warn_once("ledger", format!("{error}; savings are not recorded"));
        }
    }

    /// A store that fails costs the record, not the work.
    pub(crate) fn or_warn<T>(&self, stored: Result<T>) -> Option<T> {
        stored
            .map_err(|error| self.notices.warn_once("store", format!("{error}; the work goes on, but is not recorded")))
            .ok()
    }

    /// Keeps an original and gives its id. Without one, nothing may be cut that need not be.
    pub(crate) fn store_for_recall(&self, original: &[u8]) -> Option<String> {
        Some(self.recall.id_for(original)).filter(|id| self.keep_for_recall(id, original))
    }

    pub(crate) fn keep_for_recall(&self, id: &str, original: &[u8]) -> bool {
        let warn = |error| {
            self.notices.warn_once("recall", format!("{error}; output goes unfiltered, as it could not be recalled"))
        };
        self.recall.put(id, original).map_err(warn).is_ok()
    }

    /// Tells the person once for each plugin and version of it, however often it fails.
    pub(crate) fn warn_of_plugin(&self, entry: &Entry, error: &Error, outcome: &str) {
        let subject = format!("{} {}", entry.name(), blake3::hash(&entry.source.bytes));
        self.notices.warn_once(&subject, format!("the plugin {} failed, so {outcome}: {error}", entry.name()));
    }

    /// Makes one call of a plugin, and under `--debug` shows what it logged.
    pub(crate) fn call<T>(&self, entry: &Entry, input_bytes: usize, function: impl FnOnce(&Call) -> T) -> T {
        let call = entry.call(input_bytes);
        let result = function(&call);
        if self.shows_logs {
            call.logged().iter().for_each(|message| self.notices.warn(format!("{} logs: {message}", entry.name())));
        }
        result
    }
}
