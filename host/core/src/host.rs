use std::sync::Arc;

use crate::config::Config;
use crate::ledger::{Author, Ledger, Saving};
use crate::plugin::{Entry, Registry};
use crate::recall::RecallStore;
use crate::syntax::Syntax;
use crate::{Error, Notices, Secrets};

/// What every conversation and command of one process shares. Making it touches no disk.
pub struct Host {
    pub config: Config,
    pub notices: Notices,
    pub plugins: Registry,
    pub syntax: Arc<dyn Syntax>,
    pub recall: RecallStore,
    pub ledger: Ledger,
    pub secrets: Secrets,
    /// Show the person what plugins log.
    pub shows_logs: bool,
}

impl Host {
    pub fn new(config: Config, notices: Notices, plugins: Registry, syntax: Arc<dyn Syntax>) -> Self {
        let headers = config.accounts.iter().flat_map(|account| &account.headers);
        let is_credential = |name: &str| ["auth", "key", "token", "secret"].iter().any(|word| name.contains(word));
        let in_headers = headers
            .filter(|(name, _)| is_credential(name))
            .filter_map(|(_, value)| value.split(' ').next_back().map(str::to_owned));
        let keys = config.accounts.iter().filter_map(|account| account.api_key.clone());
        Self {
            recall: RecallStore::new(config.data_folder.join("recall")),
            ledger: Ledger::new(&config.data_folder),
            secrets: Secrets::new(keys.chain(in_headers)),
            shows_logs: false,
            config,
            notices,
            plugins,
            syntax,
        }
    }

    pub fn record(&self, saving: &Saving, author: Author) {
        if self.config.savers.ledger
            && let Err(error) = self.ledger.record(saving, author)
        {
            self.notices.warn_once("ledger", format!("{error}; savings are not recorded"));
        }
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

    pub(crate) fn debug(&self, message: &str) {
        if self.shows_logs {
            self.notices.warn(message);
        }
    }
}
