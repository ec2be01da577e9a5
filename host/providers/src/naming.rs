//! From a model's name to the account that serves it.

use pando_base::{Error, Result, text};
use pando_config::{Account, Config};

use crate::accounts::{gives_way, ready};
use crate::catalog::Catalog;
use crate::offer;
use crate::services::{COPILOT, SERVICES, Service, given, has_key};

/// A line that runs a goal with no config.
pub const EXAMPLE: &str = r#"ANTHROPIC_API_KEY=KEY pando --goal "OBJECTIVE" --model anthropic.claude-sonnet-5-6"#;

const HOW_TO_SET_UP: &str = "Set one of these variables, and pando picks a model:

  ANTHROPIC_API_KEY  OPENAI_API_KEY  GEMINI_API_KEY  OPENROUTER_API_KEY
  XAI_API_KEY  GROQ_API_KEY  COPILOT_GITHUB_TOKEN  DEEPSEEK_API_KEY  MISTRAL_API_KEY

For a local model, set PANDO_MODEL=ollama.MODEL.";

const SERVER_IN_TOML: &str = r#"  [Agents.coder]
  Model = "openai-compatible.MODEL"

  [Providers.openai-compatible]
  BaseURL = "https://HOST/v1"
  APIKey = "KEY""#;

const SERVER_IN_JSON: &str = r#"  "agents": {"coder": {"model": "openai-compatible.MODEL"}},
  "providers": {"openai-compatible": {"baseURL": "https://HOST/v1", "apiKey": "KEY"}}"#;

pub(crate) struct Choice {
    pub account: Account,
    pub service: &'static Service,
    pub base_url: String,
    pub id: String,
    /// The person named the model.
    pub is_named: bool,
}

/// A line for each account of a type that Pando lacks. It stops nothing until a model names it.
pub fn unusable_accounts(config: &Config) -> impl Iterator<Item = String> {
    let unknown = config.accounts.iter().filter(|account| Service::named(&account.provider).is_none());
    unknown.map(|account| format!("the account {} cannot be used: {}", account.id, no_such_type(&account.provider)))
}

/// The variables that hold a provider's key, but for those that are more likely meant for another program.
pub fn key_variables(config: &Config) -> Vec<String> {
    let in_use = choose(config, &Catalog::default()).ok().map(|choice| choice.account.id);
    let is_ours = |account: &&Account| {
        in_use.as_ref() == Some(&account.id)
            || !Service::named(&account.provider).is_some_and(|service| gives_way(account, service, config))
    };
    let keys: Vec<_> = config.accounts.iter().filter(is_ours).filter_map(|account| account.api_key.as_ref()).collect();
    config.places.variables.iter().filter(|(_, value)| keys.contains(value)).map(|(name, _)| name.clone()).collect()
}

pub(crate) fn choose(config: &Config, catalog: &Catalog) -> Result<Choice> {
    let named = given(&config.agent.model);
    let (account, id) = match named {
        Some(name) => by_name(config, catalog, name).map(|(account, id)| (account, id.to_owned()))?,
        None => by_default(config, catalog)?,
    };
    let name = &account.id;
    let service = Service::named(&account.provider).ok_or_else(|| no_such_type(&account.provider))?;
    let how_to_set = |variable: Option<&str>, key: &str, listed_key: &str| match variable {
        Some(variable) if name == service.name => format!("set {variable}, or {key} under [Providers.{name}]"),
        _ => format!("set {listed_key} in its [[providerAccounts]] entry"),
    };
    let problem = match service.base_url(&account) {
        _ if account.disabled => "is disabled in the config".to_owned(),
        _ if config.forbidden_accounts.contains(name) => {
            "is disabled in this project's config; name another with --model, or run `pando trust` to let pando choose"
                .to_owned()
        }
        _ if id.is_empty() => format!("needs a model id; write {name}.<model id>"),
        None => format!("has no BaseURL; {}", how_to_set(service.url_variable, "BaseURL", "baseUrl")),
        _ if service.lacks_key(&account) && service.name == COPILOT => {
            "has no token; run `pando auth login copilot`, or set COPILOT_GITHUB_TOKEN".to_owned()
        }
        _ if service.lacks_key(&account) => {
            format!("has no key; {}", how_to_set(service.key_variable, "APIKey", "apiKey"))
        }
        _ if given(&account.api_key).is_some_and(|key| key.starts_with("age1:")) => {
            "has an age-encrypted key, which pando cannot read; put the plain key in its place".to_owned()
        }
        Some(base_url) => {
            return Ok(Choice { base_url: base_url.to_owned(), id, is_named: named.is_some(), account, service });
        }
    };
    Err(Error::invalid(format!("the provider {name} {problem}")))
}

fn by_default(config: &Config, catalog: &Catalog) -> Result<(Account, String)> {
    let mut accounts = ready(config);
    let rank = |service: &Service| SERVICES.iter().position(|other| other.name == service.name);
    accounts.sort_by_key(|(account, service)| (gives_way(account, service, config), !has_key(account), rank(service)));
    let with_default = accounts.iter().find_map(|(account, service)| {
        Some(((*account).clone(), offer::default_among(service.default_model?, &catalog.of(service, account))))
    });
    with_default.ok_or_else(|| match accounts.first() {
        Some((Account { id, .. }, _)) => Error::invalid(format!(
            "the provider {id} is set up, but no model is named; pass --model {id}.MODEL, or set Model under [Agents.coder]"
        )),
        None => match config.accounts.iter().find(|it| !it.disabled && Service::named(&it.provider).is_none()) {
            Some(account) => no_such_type(&account.provider),
            None => Error::not_found(format!("no model is set up. {}", how_to_set_up(config))),
        },
    })
}

fn by_name<'a>(config: &Config, catalog: &Catalog, name: &'a str) -> Result<(Account, &'a str)> {
    // The longest, as an account's id may itself hold a dot.
    let named = config.accounts.iter().filter_map(|account| Some((account, after(&account.id, name)?)));
    if let Some((account, id)) = named.max_by_key(|(account, _)| account.id.len()) {
        return Ok((account.clone(), id));
    }
    let (prefix, id) = name.split_once('.').unwrap_or((name, ""));
    if let Some(service) = Service::named(prefix) {
        let of_type = config.accounts.iter().filter(|account| account.provider == service.name);
        let enabled: Vec<_> = of_type.clone().filter(|account| !account.disabled).collect();
        let bare = Account { id: service.name.into(), provider: service.name.into(), ..Account::default() };
        return match enabled[..] {
            [] => Ok((of_type.clone().next().cloned().unwrap_or(bare), id)),
            [only] => Ok((only.clone(), id)),
            _ => Err(ambiguous(&enabled, id)),
        };
    }
    let (last, first): (Vec<_>, Vec<_>) =
        ready(config).into_iter().partition(|(it, service)| gives_way(it, service, config));
    let accounts = if first.is_empty() { last } else { first };
    let listing = accounts.iter().filter(|(account, service)| catalog.of(service, account).contains_key(name));
    let listing: Vec<_> = listing.map(|(account, _)| *account).collect();
    let accounts: Vec<_> = accounts.into_iter().map(|(account, _)| account).collect();
    // The dot in `gpt-4.1` or `vendor/model.gguf` does not end a provider's name.
    let is_bare = id.is_empty() || prefix.contains(|c: char| c.is_ascii_digit() || c == '/');
    match (&listing[..], &accounts[..]) {
        ([only], _) => Ok(((*only).clone(), name)),
        ([_, ..], _) => Err(ambiguous(&listing, name)),
        _ if !is_bare => Err(no_such_type(prefix)),
        (_, []) => {
            Err(Error::not_found(format!("no provider is set up for the model {name:?}. {}", how_to_set_up(config))))
        }
        (_, [only]) => Ok(((*only).clone(), name)),
        _ => Err(ambiguous(&accounts, name)),
    }
}

fn how_to_set_up(config: &Config) -> String {
    let file = config.places.with_tilde(&config.places.users_file());
    let lines = if file.ends_with(".json") { SERVER_IN_JSON } else { SERVER_IN_TOML };
    format!(
        "{HOW_TO_SET_UP} For any other server, add these lines to {file}:\n\n{lines}\n\n\
         `pando demo` shows a goal without a model."
    )
}

/// What follows `account` and a dot in a model's name.
fn after<'a>(account: &str, name: &'a str) -> Option<&'a str> {
    let (start, rest) = name.split_at_checked(account.len())?;
    rest.strip_prefix('.').or(rest.is_empty().then_some("")).filter(|_| start.eq_ignore_ascii_case(account))
}

fn ambiguous(accounts: &[&Account], id: &str) -> Error {
    let names: Vec<_> = accounts.iter().map(|account| format!("{}.{id}", account.id)).collect();
    Error::invalid(format!("more than one account may serve {id}; write {}", names.join(" or ")))
}

fn no_such_type(name: &str) -> Error {
    let names: Vec<_> = SERVICES.iter().map(|service| service.name).collect();
    let hint = text::nearest(name, names.clone()).map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
    Error::invalid(format!("pando has no provider of the type {name:?}.{hint} It has {}", names.join(", ")))
}
