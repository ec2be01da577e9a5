//! Fetches the catalog, and keeps the little of it that Pando uses.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::Duration;

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_protocol::model::ModelErrorKind;
use serde_json::Value;

use super::{Catalog, Facts, file};
use crate::http::{self, Endpoint};

const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(30);

/// Fetches the catalog now. A failure leaves the cache as it was.
pub async fn refresh(config: &Config) -> Result<Catalog> {
    if !config.models_dev.enabled {
        return Err(Error::invalid("the catalog is switched off; set Enabled = true under [ModelsDev]"));
    }
    let failed =
        |cause: &str| Error::unavailable(format!("cannot fetch the catalog from {}: {cause}", config.models_dev.url));
    let endpoint = Endpoint::new(http::parse_url(&config.models_dev.url)?, [])?;
    let body = endpoint.fetch("", None, LONGEST_DOWNLOAD).await.map_err(|error| match error.kind {
        ModelErrorKind::Unavailable => failed(&error.message),
        _ => failed("the server refused; check URL under [ModelsDev]"),
    })?;
    let lines = compact(&serde_json::from_slice(&body).unwrap_or_default());
    if lines.is_empty() {
        return Err(failed("the answer lists no models"));
    }
    files::write_atomically(&file(config), lines.as_bytes())
        .map_err(|cause| Error::io("write", &file(config), cause))?;
    Ok(Catalog(lines))
}

/// On a thread of its own. Offline, the next start tries again.
pub(crate) fn refresh_if_stale(config: &Config, then: impl FnOnce(Catalog) + Send + 'static) -> Option<JoinHandle<()>> {
    let age = file(config).metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if !config.models_dev.enabled || age.is_some_and(|age| age < FRESH_FOR) {
        return None;
    }
    let config = config.clone();
    let work = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        if let Ok(Ok(catalog)) = runtime.map(|runtime| runtime.block_on(refresh(&config))) {
            then(catalog);
        }
    };
    std::thread::Builder::new().name("catalog".into()).spawn(work).ok()
}

fn compact(catalog: &Value) -> String {
    let line = |(id, provider): (&String, &Value)| {
        let models = provider["models"].as_object()?.iter().filter(|(_, model)| model["tool_call"] != false);
        let models: BTreeMap<_, _> = models.map(|(id, model)| (id, facts(model))).collect();
        let api = provider["api"].as_str().unwrap_or_default();
        Some(format!("{}\t{}\t{}\n", id.escape_debug(), api.escape_debug(), serde_json::to_string(&models).ok()?))
    };
    catalog.as_object().into_iter().flatten().filter_map(line).collect()
}

fn facts(model: &Value) -> Facts {
    let limit = |name: &str| model["limit"][name].as_u64().filter(|tokens| *tokens > 0);
    let price = |name: &str| model["cost"][name].as_f64().filter(|price| *price >= 0.0);
    let prices = price("input").zip(price("output")).map(|(input, output)| {
        let cache_write = price("cache_write").filter(|price| *price > 0.0);
        [input, price("cache_read").unwrap_or(input), cache_write.unwrap_or(input), output]
    });
    Facts {
        context: limit("input").or(limit("context")),
        max_output: limit("output"),
        reasoning: model["reasoning"] != false,
        images: model["modalities"]["input"].as_array().map(|kinds| kinds.contains(&"image".into())),
        prices,
    }
}
