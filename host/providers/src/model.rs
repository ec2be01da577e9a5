//! One model of one account: where its requests go, and with which headers.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use pando_base::Result;
use pando_config::Config;
use pando_protocol::model::{Delta, Model, ModelError, ModelInfo, Reply, Request};
use tokio::sync::OnceCell;

use crate::catalog::{self, Catalog};
use crate::formats::{self, Format, OnDelta, Options, Past};
use crate::http::{self, Endpoint};
use crate::naming::{self, Choice};
use crate::services::{AZURE, COPILOT, OPENROUTER, Service, given};
use crate::{copilot, failure};

struct Remote {
    service: &'static Service,
    endpoint: Endpoint,
    /// Copilot's is asked for before the first request.
    format: OnceCell<Format>,
    options: Options,
    info: ModelInfo,
    /// What a refresh of the catalog says, once it is there.
    refreshed: Arc<OnceLock<ModelInfo>>,
}

/// The model that the config names, else the usual one of the first provider that has a key.
/// Nothing is sent to the provider until the model is asked something.
pub fn connect(config: &Config) -> Result<Arc<dyn Model>> {
    let catalog = Catalog::cached(config);
    let choice = naming::choose(config, &catalog)?;
    let (endpoint, format) = endpoint(&choice, config.places.variable("AZURE_OPENAI_API_VERSION"))?;
    let Choice { account, service, id, .. } = choice;
    let name = format!("{}.{id}", account.id);
    let facts = catalog.of(service, &account).remove(&id);
    let reasons = facts.as_ref().map(|facts| facts.reasoning);
    let options = Options {
        issuer: name.clone(),
        id: id.clone(),
        max_tokens: config.agent.max_tokens,
        output_limit: facts.as_ref().and_then(|facts| facts.max_output),
        effort: given(&config.agent.reasoning_effort).filter(|_| reasons != Some(false)).map(str::to_owned),
        reasons,
        sees_images: facts.as_ref().and_then(|facts| facts.images) != Some(false),
        caches: config.llm_cache,
        dialect: match service.name {
            OPENROUTER => formats::Dialect::OpenRouter,
            AZURE => formats::Dialect::Azure,
            COPILOT => formats::Dialect::Copilot,
            _ => formats::Dialect::Plain,
        },
    };
    let info = facts.map_or_else(|| ModelInfo::assumed(&name), |facts| facts.info(&name));
    let refreshed = Arc::new(OnceLock::new());
    if catalog::may_describe(service, &account) {
        let refreshed = refreshed.clone();
        let refresh = catalog::refresh_if_stale(config, move |catalog| {
            if let Some(facts) = catalog.of(service, &account).get(&id) {
                refreshed.get_or_init(|| facts.info(&name));
            }
        });
        // A cost limit cannot be enforced without prices. Nothing else is worth waiting for the catalog.
        if let Some(refresh) = refresh.filter(|_| config.goal.max_cost.is_some() && info.prices.is_none()) {
            let _ = refresh.join();
        }
    }
    Ok(Arc::new(Remote { service, endpoint, format: OnceCell::new_with(format), options, info, refreshed }))
}

fn endpoint(choice: &Choice, azure_version: Option<&str>) -> Result<(Endpoint, Option<Format>)> {
    let Choice { account, service, base_url, id } = choice;
    let mut url = http::parse_url(base_url)?;
    let mut format = service.format;
    // People paste the whole URL, or add the version that the format adds.
    let mut path = url.path().trim_end_matches('/').trim_end_matches(&format.path(id)).to_owned();
    if format == Format::Messages {
        path = path.trim_end_matches("/v1").to_owned();
    } else if service.name == AZURE {
        let root = path.split("/openai").next().unwrap_or_default();
        // Dated versions that are still in wide use have no Responses API.
        path = match azure_version.filter(|version| version.starts_with("20")) {
            Some(version) => {
                format = Format::Chat;
                url.query_pairs_mut().clear().append_pair("api-version", version);
                format!("{root}/openai/deployments/{id}")
            }
            None => {
                url.set_query(None);
                format!("{root}/openai/v1")
            }
        };
    }
    url.set_path(if path.is_empty() { service.usual_path } else { &path });
    if format == Format::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    let key = given(&account.api_key).map(|key| match service.key_header {
        Some(header) => (header.to_owned(), key.to_owned()),
        None => ("authorization".to_owned(), format!("Bearer {key}")),
    });
    let key = key.filter(|(header, _)| !account.headers.contains_key(header));
    let endpoint = Endpoint::new(url, key.into_iter().chain(account.headers.clone()))?;
    Ok((endpoint, (service.name != COPILOT).then_some(format)))
}

impl Remote {
    async fn ask(&self, request: &Request<'_>, past: Past, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let options = &self.options;
        let format = *self.format.get_or_init(|| copilot::format_of(&self.endpoint, &options.id)).await;
        let mut headers = format.headers().to_vec();
        headers.extend(self.service.session_header.zip(options.cache_key(request)));
        if self.service.name == COPILOT {
            headers.extend(copilot::headers(request, options.sees_images));
        }
        let body = format.body(request, options, past).to_string();
        let events = self.endpoint.stream(&format.path(&options.id), &headers, body).await?;
        let draft = format.read(events, on_delta).await?;
        Ok(draft.into_reply(format, &options.issuer, request.messages.len(), past))
    }
}

#[async_trait]
impl Model for Remote {
    fn info(&self) -> &ModelInfo {
        self.refreshed.get().unwrap_or(&self.info)
    }

    async fn reply(
        &self,
        request: &Request<'_>,
        on_delta: &(dyn for<'a> Fn(Delta<'a>) + Sync),
    ) -> Result<Reply, ModelError> {
        match self.ask(request, Past::Kept, on_delta).await {
            // Signed reasoning can be bound to a key, or to messages that have since been masked.
            Err(error) if failure::is_about_reasoning(&error) && formats::has_own_past(request, &self.options) => {
                self.ask(request, Past::Dropped, on_delta).await
            }
            Err(error) if self.service.name == COPILOT => Err(copilot::explained(error)),
            reply => reply,
        }
    }
}
