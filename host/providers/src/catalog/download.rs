//! Fetches the catalog, and keeps the little of it that Pando uses.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::Duration;

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_protocol::model::ModelErrorKind;
use serde_json::Value;

use super::{Catalog, Facts, file};
use crate::effort::OFF;
use crate::facts::PriceRow;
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
    let body = endpoint.fetch_json("", None, LONGEST_DOWNLOAD).await.map_err(|error| match error.kind {
        ModelErrorKind::Unavailable => failed(&error.message),
        _ => failed("the server refused; check URL under [ModelsDev]"),
    })?;
    let lines = compact(&body);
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
    let prices = prices(&model["cost"], None);
    Facts {
        context: limit("input").or(limit("context")),
        max_output: limit("output"),
        reasoning: Some(model["reasoning"] != false),
        images: model["modalities"]["input"].as_array().map(|kinds| kinds.contains(&"image".into())),
        prices,
        tiers: prices.map(|base| tiers(&model["cost"], base)).unwrap_or_default(),
        efforts: model["reasoning_options"].as_array().and_then(|options| efforts(options)),
        reasoning_field: model["interleaved"]["field"].as_str().map(str::to_owned),
        released: model["release_date"].as_str().map(str::to_owned),
        is_retired: model["status"] == "deprecated",
        ..Facts::default()
    }
}

/// A tier that gives no prices for the cache has them in the same proportion as `base`.
fn prices(cost: &Value, base: Option<PriceRow>) -> Option<PriceRow> {
    let price = |name: &str| cost[name].as_f64().filter(|price| *price >= 0.0);
    let input = price("input")?;
    let in_proportion = |at: usize| base.filter(|base| base[0] > 0.0).map_or(input, |base| input * base[at] / base[0]);
    let cache_write = price("cache_write").filter(|price| *price > 0.0);
    Some([
        input,
        price("cache_read").unwrap_or(in_proportion(1)),
        cache_write.unwrap_or(in_proportion(2)),
        price("output")?,
    ])
}

fn tiers(cost: &Value, base: PriceRow) -> Vec<(u64, PriceRow)> {
    let listed = cost["tiers"].as_array().into_iter().flatten();
    let by_size = listed.filter(|tier| tier["tier"]["type"].as_str().is_none_or(|kind| kind == "context"));
    let mut tiers: Vec<_> =
        by_size.filter_map(|tier| Some((tier["tier"]["size"].as_u64()?, prices(tier, Some(base))?))).collect();
    if tiers.is_empty() {
        tiers.extend(prices(&cost["context_over_200k"], Some(base)).map(|row| (200_000, row)));
    }
    tiers.sort_by_key(|(above, _)| *above);
    tiers
}

/// `None` for a model that has only a switch or a budget, which the formats translate any level to.
fn efforts(options: &[Value]) -> Option<Vec<String>> {
    if options.is_empty() {
        return Some(Vec::new());
    }
    let values = options.iter().find(|option| option["type"] == "effort")?["values"].as_array()?;
    let mut levels: Vec<_> = values.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    if options.iter().any(|option| option["type"] == "toggle") && !levels.iter().any(|level| level == OFF) {
        levels.insert(0, OFF.to_owned());
    }
    Some(levels)
}
