//! `pando models`

use anyhow::Result;
use pando_config::Config;
use pando_ledger::Prices;
use pando_providers::catalog::{self, Catalog, Listed};
use serde_json::{Value, json};

use super::block_on;
use crate::json;
use crate::terminal::{self, grouped, note};

#[derive(clap::Args)]
pub(crate) struct ModelsArgs {
    /// Words that the model's name must contain; searches every provider, set up or not
    query: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Fetch the catalog now
    #[arg(long)]
    refresh: bool,
}

pub(super) fn run(config: &Config, args: &ModelsArgs) -> Result<()> {
    let mut catalog = Catalog::cached(config);
    if args.refresh || catalog.is_empty() {
        match block_on(async { Ok(catalog::refresh(config).await?) }) {
            Ok(fresh) => catalog = fresh,
            Err(error) if args.refresh => return Err(error),
            Err(error) => terminal::warn(&format!("{error}. Without it, only each provider's default model is listed")),
        }
    }
    let query = args.query.join(" ").to_lowercase();
    let mut models = catalog.list(config);
    let only_set_up = args.query.is_empty() && models.iter().any(|model| model.is_set_up);
    models.retain(|model| {
        (model.is_set_up || !only_set_up)
            && query.split_whitespace().all(|word| model.name.to_lowercase().contains(word))
    });
    if args.json {
        terminal::emit(json::pretty(&models.iter().map(as_json).collect::<Value>()));
    } else if models.is_empty() {
        note(&format!("No model matches {query:?}. --model takes any id that its provider knows, listed or not."));
    } else {
        let head = ["Model", "Context", "Input", "Cached", "Output", ""].map(str::to_owned).to_vec();
        let rows: Vec<_> = [head].into_iter().chain(models.iter().map(row)).collect();
        terminal::show(&terminal::table("", "lrrrrl", &rows));
        note("Prices are in USD for a million tokens.");
    }
    Ok(())
}

fn row(model: &Listed) -> Vec<String> {
    let facts = model.facts.clone().unwrap_or_default();
    let unknown = || "?".to_owned();
    let prices = facts.prices().map(|it| [it.input, it.cache_read, it.output].map(|price| format!("{price:.3}")));
    let notes = [
        (facts.is_retired, "retired"),
        (facts.reasoning == Some(true), "reasoning"),
        (facts.images == Some(true), "images"),
        (!model.is_set_up, "not set up"),
    ];
    let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
    let tier = facts.tiers().first().map(|(above, _)| format!("dearer above {}", grouped(*above as u64)));
    let notes: Vec<_> = notes.chain(tier).collect();
    let mut row = vec![model.name.clone(), facts.context.map_or_else(unknown, grouped)];
    row.extend(prices.unwrap_or_else(|| [unknown(), unknown(), unknown()]));
    row.push(notes.join(", "));
    row
}

fn as_json(model: &Listed) -> Value {
    let facts = model.facts.as_ref();
    let prices = |it: Prices| json!({ "input": it.input, "cache_read": it.cache_read, "cache_write": it.cache_write, "output": it.output });
    let tiers = facts.map(|facts| facts.tiers()).unwrap_or_default().into_iter();
    json!({
        "name": model.name,
        "set_up": model.is_set_up,
        "context_window": facts.and_then(|facts| facts.context),
        "max_output": facts.and_then(|facts| facts.max_output),
        "reasoning": facts.and_then(|facts| facts.reasoning),
        "images": facts.and_then(|facts| facts.images),
        "prices": facts.and_then(|facts| facts.prices()).map(prices),
        "tiers": tiers.map(|(above, it)| json!({ "above": above, "prices": prices(it) })).collect::<Value>(),
        "efforts": facts.and_then(|facts| facts.efforts.clone()),
        "retired": facts.is_some_and(|facts| facts.is_retired),
    })
}
