//! Accounts from the providers' variables and from stored logins, and which accounts are ready for use.

use pando_config::{Account, Config};

use crate::copilot::{self, Credential};
use crate::services::{COPILOT, GEMINI, SERVICES, Service, given, has_key};

/// Gemini's other variable, which Google's other services use too.
const GOOGLE_KEY: &str = "GOOGLE_API_KEY";

/// Fills in what the config files leave unset, so that the host knows every key that may be used.
pub fn add_accounts_from_environment(config: &mut Config) {
    for service in SERVICES.iter().filter(|service| service.name != COPILOT) {
        let variable = |name: Option<&str>| config.places.variable(name?).map(str::to_owned);
        let api_key = variable(service.key_variable).or(variable((service.name == GEMINI).then_some(GOOGLE_KEY)));
        let base_url = variable(service.url_variable);
        fill_in(&mut config.accounts, service, base_url, api_key);
    }
    let credential = copilot::credential(&config.places);
    if let (Some(Credential { token, base_url, .. }), Some(service)) = (credential, Service::named(COPILOT)) {
        fill_in(&mut config.accounts, service, base_url, Some(token));
    }
}

fn fill_in(accounts: &mut Vec<Account>, service: &Service, base_url: Option<String>, api_key: Option<String>) {
    if base_url.is_none() && api_key.is_none() {
        return;
    }
    if !accounts.iter().any(|account| account.provider == service.name || account.id == service.name) {
        accounts.push(Account { id: service.name.into(), provider: service.name.into(), ..Account::default() });
    }
    for account in accounts.iter_mut().filter(|account| account.provider == service.name) {
        let (own_url, own_key) = (given(&account.base_url), given(&account.api_key));
        let api_key = api_key.as_ref().filter(|_| !has_key(account));
        // An account with its own id and its own URL or key is a different endpoint, and must not get these secrets.
        if account.id == service.name || own_url.is_none() && !has_key(account) {
            (account.base_url, account.api_key) =
                (own_url.map(str::to_owned).or(base_url.clone()), own_key.map(str::to_owned).or(api_key.cloned()));
        }
    }
}

/// The accounts that can be used as they are. One that has only `gh`'s token counts if all others give way.
pub(crate) fn ready(config: &Config) -> Vec<(&Account, &'static Service)> {
    let typed = config.accounts.iter().filter_map(|account| Some((account, Service::named(&account.provider)?)));
    let (by_chance, meant): (Vec<_>, Vec<_>) =
        typed.filter(|(account, service)| service.is_ready(account)).partition(|(account, service)| {
            service.name == COPILOT
                && given(&account.api_key).is_some_and(|key| copilot::is_shared(key, &config.places))
        });
    if meant.iter().all(|(account, service)| gives_way(account, service, config)) {
        [by_chance, meant].concat()
    } else {
        meant
    }
}

/// Whether it is chosen only by name, or when there is no other.
pub(crate) fn gives_way(account: &Account, service: &Service, config: &Config) -> bool {
    let variable = |name: Option<&str>| config.places.variable(name?);
    let has_general_key = variable(Some(GOOGLE_KEY)).is_some_and(|key| given(&account.api_key) == Some(key));
    service.gives_way || service.name == GEMINI && has_general_key && variable(service.key_variable).is_none()
}
