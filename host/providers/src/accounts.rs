//! Accounts from the providers' variables and from stored logins, and which accounts are ready for use.

use pando_config::{Account, Config};

use crate::copilot::{self, Credential};
use crate::services::{COPILOT, SERVICES, Service, given};

/// Fills in what the config files leave unset, so that the host knows every key that may be used.
pub fn add_accounts_from_environment(config: &mut Config) {
    for service in SERVICES.iter().filter(|service| service.name != COPILOT) {
        let variable = |name: Option<&str>| config.places.variable(name?).map(str::to_owned);
        let (base_url, api_key) = (variable(service.url_variable), variable(service.key_variable));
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
        // An account with its own id and its own URL or key is a different endpoint, and must not get these secrets.
        if account.id == service.name || own_url.is_none() && own_key.is_none() {
            (account.base_url, account.api_key) =
                (own_url.map(str::to_owned).or(base_url.clone()), own_key.map(str::to_owned).or(api_key.clone()));
        }
    }
}

/// The accounts that can be used as they are. One that has only `gh`'s token counts if there is no other.
pub(crate) fn ready(config: &Config) -> Vec<(&Account, &'static Service)> {
    let typed = config.accounts.iter().filter_map(|account| Some((account, Service::named(&account.provider)?)));
    let (by_chance, meant): (Vec<_>, Vec<_>) =
        typed.filter(|(account, service)| service.is_ready(account)).partition(|(account, service)| {
            service.name == COPILOT
                && given(&account.api_key).is_some_and(|key| copilot::is_shared(key, &config.places))
        });
    if meant.is_empty() { by_chance } else { meant }
}
