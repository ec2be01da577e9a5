//! From a model's name to the account that serves it.

use std::sync::Arc;

use pando_core::config::{Account, Config};
use pando_core::provider::Model;
use pando_core::{Error, Result};

use crate::chat::ChatModel;

const COMPATIBLE: &str = "openai-compatible";

/// A line that runs a goal with no config.
pub const EXAMPLE: &str = r#"OPENAI_COMPATIBLE_BASE_URL=https://HOST/v1 OPENAI_COMPATIBLE_API_KEY=KEY pando --goal "OBJECTIVE" --model openai-compatible.MODEL"#;

const HOW_TO_SET_UP: &str = r#"Set these variables:

  export PANDO_MODEL=openai-compatible.MODEL
  export OPENAI_COMPATIBLE_BASE_URL=https://HOST/v1
  export OPENAI_COMPATIBLE_API_KEY=KEY

or add these lines to ~/.pando.toml:

  [Agents.coder]
  Model = "openai-compatible.MODEL"

  [Providers.openai-compatible]
  BaseURL = "https://HOST/v1"
  APIKey = "KEY"

`pando demo` shows a goal without a model."#;

/// Fills in from the providers' variables what the config files leave unset.
pub fn add_accounts_from_environment(config: &mut Config) {
    let variable = |name| config.places.variable(name).map(str::to_owned);
    let (base_url, api_key) = (variable("OPENAI_COMPATIBLE_BASE_URL"), variable("OPENAI_COMPATIBLE_API_KEY"));
    match config.accounts.iter_mut().find(|account| account.id == COMPATIBLE) {
        Some(account) => {
            (account.base_url, account.api_key) =
                (account.base_url.take().or(base_url), account.api_key.take().or(api_key))
        }
        None if base_url.is_some() || api_key.is_some() => {
            config.accounts.push(Account {
                id: COMPATIBLE.into(),
                provider: COMPATIBLE.into(),
                base_url,
                api_key,
                ..Account::default()
            });
        }
        None => {}
    }
}

/// The model that the config names. Nothing is sent until it is asked something.
pub fn connect(config: &Config) -> Result<Arc<dyn Model>> {
    let name =
        config.agent.model.as_deref().ok_or_else(|| Error::new(format!("no model is set up. {HOW_TO_SET_UP}")))?;
    let (prefix, id) = name.split_once('.').unwrap_or(("", name));
    let named = |account: &&Account| account.id.eq_ignore_ascii_case(prefix);
    let enabled: Vec<_> = config.accounts.iter().filter(|account| !account.disabled).collect();
    let of_type: Vec<_> = enabled.iter().filter(|account| account.provider.eq_ignore_ascii_case(prefix)).collect();
    let (account, id) = match (config.accounts.iter().find(named), &of_type[..], &enabled[..]) {
        (Some(account), ..) if account.disabled => {
            return Err(Error::new(format!("the provider {prefix} is disabled in the config")));
        }
        (Some(account), ..) => (account, id),
        (None, [only], _) => (**only, id),
        (None, [], [only])
            if !prefix.eq_ignore_ascii_case(COMPATIBLE) && prefix.contains(|c: char| c.is_ascii_digit())
                || prefix.is_empty() =>
        {
            (*only, name)
        }
        _ => return Err(Error::new(format!("no provider is set up for the model {name:?}. {HOW_TO_SET_UP}"))),
    };
    match (account.provider.as_str(), &account.base_url) {
        _ if id.is_empty() => Err(Error::new(format!("{name:?} lacks a model id; write <provider>.<model id>"))),
        (COMPATIBLE, Some(base_url)) => Ok(Arc::new(ChatModel::new(account, base_url, id, &config.agent)?)),
        (COMPATIBLE, None) => Err(Error::new(format!("the provider {} has no BaseURL. {HOW_TO_SET_UP}", account.id))),
        (other, _) => Err(Error::new(format!("pando has no provider of the type {other:?}. {HOW_TO_SET_UP}"))),
    }
}
