//! Context windows, prices and abilities from models.dev.
//!
//! The cache has one line for each provider, so that a start parses only the line that it needs.

mod download;

use std::collections::BTreeMap;
use std::path::PathBuf;

use pando_base::files;
use pando_config::{Account, Config};

pub use self::download::refresh;
pub(crate) use self::download::refresh_if_stale;
pub use crate::facts::Facts;
use crate::offer::Offer;
use crate::services::{COMPATIBLE, SERVICES, Service};
use crate::{accounts, http};

const LARGEST_CACHE: u64 = 32 << 20;

pub struct Listed {
    /// As `--model` takes it.
    pub name: String,
    /// Whether its provider has an account that can be used.
    pub is_set_up: bool,
    /// `None` for a model that the catalog lacks.
    pub facts: Option<Facts>,
}

/// Lines of a provider's id, its API's URL and its models as JSON, with tabs between them.
#[derive(Default)]
pub struct Catalog(String);

fn file(config: &Config) -> PathBuf {
    config.places.cache.join("models-2.tsv")
}

impl Catalog {
    /// Empty if it is switched off, or was never fetched.
    pub fn cached(config: &Config) -> Self {
        // An earlier release's has no tiers or dates, and serves only until the first download.
        let paths = [file(config), config.places.cache.join("models-1.tsv")].into_iter();
        let bytes = paths.filter(|_| config.models_dev.enabled).find_map(|path| files::read(&path, LARGEST_CACHE).ok());
        Self(bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// By id. An `openai-compatible` account is known by its URL.
    pub(crate) fn of(&self, service: &Service, account: &Account) -> Offer {
        let url = account.base_url.as_deref().filter(|_| service.name == COMPATIBLE).map(without_version);
        let models = self.0.lines().find_map(|line| {
            let (id, rest) = line.split_once('\t')?;
            let (api, models) = rest.split_once('\t')?;
            (service.listed_as == Some(id) || !api.is_empty() && url == Some(without_version(api))).then_some(models)
        });
        models.and_then(|models| serde_json::from_str(models).ok()).unwrap_or_default()
    }

    /// The models of the accounts that are set up, and then those of the other provider types.
    pub fn list(&self, config: &Config) -> Vec<Listed> {
        let mut listed = Vec::new();
        let mut add = |account: &Account, service: &Service, is_set_up| {
            let mut models: BTreeMap<_, _> =
                self.of(service, account).into_iter().map(|(id, facts)| (id, Some(facts))).collect();
            let named =
                config.agent.model.as_deref().and_then(|name| name.strip_prefix(&account.id)?.strip_prefix('.'));
            let usual = service.default_model.filter(|_| models.is_empty());
            for id in named.into_iter().chain(usual) {
                models.entry(id.to_owned()).or_default();
            }
            let entry = |(id, facts)| Listed { name: format!("{}.{id}", account.id), is_set_up, facts };
            listed.extend(models.into_iter().map(entry));
        };
        let ready = accounts::ready(config);
        ready.iter().for_each(|(account, service)| add(account, service, true));
        for service in SERVICES.iter().filter(|service| ready.iter().all(|(_, its)| its.name != service.name)) {
            add(&Account { id: service.name.into(), ..Account::default() }, service, false);
        }
        listed
    }
}

/// Full names for the accounts that are set up, from the cache alone.
pub fn known_models(config: &Config) -> Vec<String> {
    let is_usable = |model: &Listed| model.is_set_up && !model.facts.as_ref().is_some_and(|facts| facts.is_retired);
    Catalog::cached(config).list(config).into_iter().filter(is_usable).map(|model| model.name).collect()
}

/// Nothing is fetched for a model on the user's own machine or network.
pub(crate) fn may_describe(service: &Service, account: &Account) -> bool {
    let url = account.base_url.as_deref().and_then(|url| http::parse_url(url).ok());
    let is_public = url.is_some_and(|url| url.scheme() == "https" && url.domain().is_some_and(|it| it.contains('.')));
    service.listed_as.is_some() || service.name == COMPATIBLE && is_public
}

fn without_version(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1")
}
