//! One model of one account: what is known of it, and what is tried when the provider refuses a request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::Result;
use pando_config::{Agent, Config};
use pando_protocol::model::{Cache, Delta, Model, ModelError, ModelErrorKind, ModelInfo, Reply, Request};
use parking_lot::Mutex;
use serde_json::Value;

use crate::catalog::{self, Catalog};
use crate::facts::Facts;
use crate::formats::{self, Dialect, Extra, Format, OnDelta, Options, Past};
use crate::http::Endpoint;
use crate::key::Key;
use crate::local::{self, Server, Window};
use crate::naming::{self, Choice};
use crate::offer::{self, Offer};
use crate::route::Route;
use crate::services::{AZURE, COMPATIBLE, COPILOT, given};
use crate::{copilot, effort, failure};

struct Remote {
    choice: Choice,
    settings: Agent,
    caches: bool,
    key: Key,
    known: Arc<Mutex<Known>>,
    /// Held while the provider is asked about the model.
    look_up: tokio::sync::Mutex<LookUp>,
    /// By conversation, the body of its last request, where sending that again renews a cache.
    renewable: Mutex<HashMap<String, Value>>,
}

/// The catalog, the provider's list and its refusals all add to this.
struct Known {
    id: String,
    route: Route,
    other_route: Option<Route>,
    catalog: Offer,
    from_provider: Facts,
    local_server: Option<Server>,
    /// Optional fields that the provider has refused.
    omitted: Vec<Extra>,
    /// Why no request is sent.
    not_offered: Option<String>,
}

#[derive(PartialEq)]
enum LookUp {
    NotTried,
    TryAgain,
    Done,
}

/// The model that the config names, else the default of the first provider that has a key.
/// Nothing is sent to the provider until the model is prepared or asked something.
pub fn connect(config: &Config) -> Result<Arc<dyn Model>> {
    let catalog = Catalog::cached(config);
    let choice = naming::choose(config, &catalog)?;
    let (route, other_route) = Route::of(&choice, &config.places)?;
    // So that a key with stray characters is an error at the start.
    route.endpoint(given(&choice.account.api_key)).map_err(|error| pando_base::Error::invalid(error.message))?;
    let known = Arc::new(Mutex::new(Known {
        id: choice.id.clone(),
        route,
        other_route,
        catalog: catalog.of(choice.service, &choice.account),
        from_provider: Facts::default(),
        local_server: None,
        omitted: Vec::new(),
        not_offered: None,
    }));
    if catalog::may_describe(choice.service, &choice.account) {
        let (shared, service, account) = (known.clone(), choice.service, choice.account.clone());
        let refresh =
            catalog::refresh_if_stale(config, move |fresh| shared.lock().catalog = fresh.of(service, &account));
        // A cost limit cannot be enforced without prices. Nothing else is worth waiting for the catalog.
        if let Some(refresh) =
            refresh.filter(|_| config.goal.max_cost.is_some() && known.lock().facts().prices.is_none())
        {
            let _ = refresh.join();
        }
    }
    Ok(Arc::new(Remote {
        key: Key::of(&choice.account, &config.places),
        choice,
        settings: config.agent.clone(),
        caches: config.llm_cache.enabled,
        known,
        look_up: LookUp::NotTried.into(),
        renewable: Mutex::default(),
    }))
}

impl Known {
    fn facts(&self) -> Facts {
        let listed = self.catalog.get(&self.id).cloned().unwrap_or_default();
        self.from_provider.clone().or(listed).or(Facts::by_name(&self.id))
    }
}

impl Remote {
    fn options(&self, known: &Known) -> Options {
        let facts = known.facts();
        Options {
            issuer: format!("{}.{}", self.choice.account.id, known.id),
            id: known.id.clone(),
            max_tokens: self.settings.max_tokens,
            effort: self.fitted_effort(None, known),
            caches: self.caches,
            dialect: self.choice.service.dialect,
            omitted: known.omitted.clone(),
            facts,
        }
    }

    fn fitted_effort(&self, wanted: Option<&str>, known: &Known) -> Option<String> {
        effort::fit(wanted.or(given(&self.settings.reasoning_effort))?, &known.id, &known.facts())
    }

    async fn endpoint(&self) -> Result<Endpoint, ModelError> {
        let key = self.key.get().await?;
        self.known.lock().route.endpoint(key.as_deref())
    }

    /// Asks the provider what the catalog cannot know.
    async fn look_up(&self) -> LookUp {
        let Choice { service, account, is_named, .. } = &self.choice;
        let (id, port) = {
            let known = self.known.lock();
            (known.id.clone(), known.route.port())
        };
        let servers = if service.name == COMPATIBLE { Server::usually_on(port) } else { service.servers };
        if service.name != COPILOT && servers.is_empty() {
            return LookUp::Done;
        }
        // The request that follows reports a key that cannot be had.
        let Ok(endpoint) = self.endpoint().await else { return LookUp::Done };
        if service.name == COPILOT {
            let list = copilot::List::fetch(&endpoint).await;
            let known = &mut *self.known.lock();
            if !is_named {
                known.id = offer::default_among(&id, &list.choices());
            }
            (known.route.format, known.from_provider) = list.describe(&known.id);
            known.not_offered = list.lacks(&known.id).then(|| offer::naming(&account.id, &id, list.choices().keys()));
            return LookUp::Done;
        }
        match local::window(servers, &endpoint.without_version(), &id).await {
            Window::Tokens(tokens, server) => {
                let known = &mut *self.known.lock();
                (known.from_provider.context, known.local_server) = (Some(tokens), Some(server));
                LookUp::Done
            }
            Window::NotYet => LookUp::TryAgain,
            Window::Unknown => LookUp::Done,
        }
    }

    async fn ask(&self, request: &Request<'_>, past: Past, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let (options, route) = self.options_and_route(request);
        let body = route.format.body(request, &options, past);
        let reply = self.send(&body, request, past, on_delta).await?;
        // A budget for thinking is part of what is cached, and needs room for a long reply.
        let is_renewable = options.can_live_long(route.format) && body["thinking"]["budget_tokens"].is_null();
        if let Some(conversation) = options.cache_key(request).filter(|_| is_renewable) {
            self.renewable.lock().insert(conversation.to_owned(), body);
        }
        Ok(reply)
    }

    fn options_and_route(&self, request: &Request) -> (Options, Route) {
        let known = self.known.lock();
        (Options { effort: self.fitted_effort(request.effort, &known), ..self.options(&known) }, known.route.clone())
    }

    async fn send(
        &self,
        body: &Value,
        request: &Request<'_>,
        past: Past,
        on_delta: OnDelta<'_>,
    ) -> Result<Reply, ModelError> {
        let mut endpoint = self.endpoint().await?;
        let (options, route) = self.options_and_route(request);
        let (format, service) = (route.format, self.choice.service);
        let mut headers = format.headers().to_vec();
        headers.extend(service.session_header.zip(options.cache_key(request)));
        if service.name == COPILOT {
            headers.extend(copilot::headers(request, options.sees_images()));
        }
        if format == Format::Gemini {
            endpoint = endpoint.with_query("alt", "sse");
        }
        let events = endpoint.stream(&route.path(&options.id), &headers, body.to_string()).await?;
        let draft = format.read(events, on_delta).await?;
        let lives_long = options.lives_long(request, format);
        let mut reply = draft.into_reply(format, &options.issuer, request.messages.len(), past, lives_long);
        // Other gateways give a cost too, in credits or currencies of their own.
        let is_openrouter = options.dialect == Dialect::OpenRouter || endpoint.host() == "openrouter.ai";
        reply.details.billed.take_if(|_| !is_openrouter);
        Ok(reply)
    }

    /// A change of form that may get past an error whose words name no cause that we know. Gives what undoes it.
    fn guess_from(&self, error: &ModelError, request: &Request) -> Option<(Route, Option<Route>, Vec<Extra>)> {
        let known = &mut *self.known.lock();
        let (before, options) =
            ((known.route.clone(), known.other_route.clone(), known.omitted.clone()), self.options(known));
        // Marks turn each message's text into parts, which a gateway may not take.
        let has_parts = known.route.format == Format::Chat
            && options.dialect == Dialect::Plain
            && options.cache_mark(request, Format::Chat).is_some();
        if let Some(route) = known.other_route.take_if(|_| failure::lacks_the_api(error)) {
            known.route = route;
        } else if has_parts && error.kind == ModelErrorKind::Rejected && matches!(error.status, Some(400 | 422)) {
            known.omitted.push(Extra::CacheMarks);
        } else {
            return None;
        }
        Some(before)
    }

    /// Whether the request is worth sending again, in the form that this error calls for.
    fn learn_from(&self, error: &ModelError, request: &Request, past: &mut Past) -> bool {
        let known = &mut *self.known.lock();
        let refused = Extra::refused_by(error).filter(|extra| !known.omitted.contains(extra));
        if failure::is_about_reasoning(error)
            && *past == Past::Kept
            && formats::has_own_past(request, &self.options(known))
        {
            known.from_provider.binds_reasoning |= failure::is_about_a_changed_prefix(error);
            *past = Past::Dropped;
        } else if let Some(extra) = refused {
            known.omitted.push(extra);
        } else {
            return false;
        }
        true
    }

    /// Adds what the person can do about it.
    async fn explain(&self, mut error: ModelError) -> ModelError {
        let (id, list_path, listed) = {
            let known = self.known.lock();
            let current = known.catalog.iter().filter(|(_, facts)| !facts.is_retired);
            (known.id.clone(), known.route.list_path(), current.map(|(id, _)| id.clone()).collect::<Vec<_>>())
        };
        // Azure's list has models, and a request names a deployment.
        if failure::may_lack_the_model(&error)
            && self.choice.service.name != AZURE
            && let Ok(endpoint) = self.endpoint().await
        {
            let own: Vec<_> = offer::entries(&endpoint, list_path).await.into_iter().map(|(id, _)| id).collect();
            let ids = if own.is_empty() { listed } else { own };
            if !ids.is_empty() && !ids.contains(&id) {
                error.message =
                    format!("{}\n{}", error.message, offer::naming(&self.choice.account.id, &id, ids.iter()));
            }
        }
        if self.choice.service.name == COPILOT { copilot::explained(error) } else { error }
    }
}

#[async_trait]
impl Model for Remote {
    fn info(&self) -> ModelInfo {
        let known = self.known.lock();
        let (options, format) = (self.options(&known), known.route.format);
        let assumed = ModelInfo::assumed(&options.issuer);
        let cache = |life: Duration| Cache { life, can_live_long: options.can_live_long(format) };
        ModelInfo {
            context_window: options.facts.context.map_or(assumed.context_window, |tokens| tokens as usize),
            is_window_fixed: known.local_server.is_some(),
            route: format!("{}, in the {} format", self.choice.service.name, format.name()),
            prices: options.facts.prices(),
            tiers: options.facts.tiers(),
            sees_images: options.facts.images,
            binds_reasoning: options.facts.binds_reasoning,
            cache: options.cache_life(format).map(cache),
            ..assumed
        }
    }

    fn effort(&self, wanted: Option<&str>) -> Option<String> {
        self.fitted_effort(wanted, &self.known.lock())
    }

    async fn prepare(&self) -> Vec<String> {
        let mut state = self.look_up.lock().await;
        if *state != LookUp::Done {
            *state = self.look_up().await;
        }
        let known = self.known.lock();
        let (id, facts) = (&known.id, known.facts());
        let of_effort = given(&self.settings.reasoning_effort).and_then(|wanted| effort::warning(wanted, id, &facts));
        let of_window = known
            .local_server
            .zip(facts.context)
            .and_then(|(server, window)| server.warning(id, window, self.settings.context_window));
        let of_fields =
            known.omitted.iter().filter_map(|extra| extra.cost()).map(|cost| format!("the provider of {id} {cost}"));
        of_effort.into_iter().chain(of_window).chain(of_fields).collect()
    }

    async fn renew_cache(&self, session_id: &str) -> Option<Reply> {
        let mut body = self.renewable.lock().get(session_id)?.clone();
        body["max_tokens"] = 1.into();
        self.send(&body, &Request { session_id, ..Request::default() }, Past::Kept, &|_| {}).await.ok()
    }

    async fn reply(
        &self,
        request: &Request<'_>,
        on_delta: &(dyn for<'a> Fn(Delta<'a>) + Sync),
    ) -> Result<Reply, ModelError> {
        if *self.look_up.lock().await == LookUp::NotTried {
            self.prepare().await;
        }
        if let Some(message) = self.known.lock().not_offered.clone() {
            return Err(ModelError::new(ModelErrorKind::Rejected, message));
        }
        let (mut past, mut has_renewed_key, mut guessed) = (Past::Kept, false, None);
        loop {
            match self.ask(request, past, on_delta).await {
                Ok(reply) => return Ok(reply),
                Err(error) if error.kind == ModelErrorKind::BadKey && !has_renewed_key && self.key.discard().await => {
                    has_renewed_key = true
                }
                Err(error) if self.learn_from(&error, request, &mut past) => {}
                Err(error)
                    if guessed.is_none()
                        && let Some(before) = self.guess_from(&error, request) =>
                {
                    guessed = Some((before, error))
                }
                Err(mut error) => {
                    // The guess did not help, so the first form stays, and its error says more unless it was missing.
                    if let Some((before, first)) = guessed.filter(|_| error.kind == ModelErrorKind::Rejected) {
                        let known = &mut *self.known.lock();
                        (known.route, known.other_route, known.omitted) = before;
                        error = if first.status == Some(404) { error } else { first };
                    }
                    return Err(self.explain(error).await);
                }
            }
        }
    }
}
