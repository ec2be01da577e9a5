//! The ledger's totals as `pando gain --json` and the HTTP API give them. Keys may be added, and none renamed or removed.

use serde_json::{Value, json};

use crate::{Report, Tally, Usage};

pub fn usage(usage: &Usage) -> Value {
    json!({ "fresh_tokens": usage.fresh, "cache_read_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write, "output_tokens": usage.output })
}

pub fn report(report: &Report, price: Option<f64>) -> Value {
    let row = |key: &str, name: &str, tally: &Tally| json!({ key: name, "events": tally.events, "baseline_tokens": tally.baseline, "actual_tokens": tally.actual, "saved_tokens": tally.saved() });
    let list = |key: &str, tallies: &[(String, Tally)]| {
        tallies.iter().map(|(name, tally)| row(key, name, tally)).collect::<Value>()
    };
    let cost = |(command, tally): &(String, Tally)| json!({ "command": command, "events": tally.events, "tokens": tally.actual });
    let mut used = usage(&report.usage.tokens);
    used["requests"] = report.usage.requests.into();
    let mut json = json!({
        "events": report.total.events,
        "baseline_tokens": report.total.baseline,
        "actual_tokens": report.total.actual,
        "saved_tokens": report.total.saved(),
        "reduction_pct": report.total.percent_saved(),
        "by_source": list("source", &report.by_source),
        "by_day": report.by_day.iter().map(|(day, tally)| row("day", &day.to_string(), tally)).collect::<Value>(),
        "by_filter": list("filter", &report.by_filter),
        "by_file": list("file", &report.by_file),
        "unfiltered": report.unfiltered.iter().map(cost).collect::<Value>(),
        "usage": used,
    });
    json["usage"]["usd"] = report.usage.usd.into();
    json["saved_usd"] = price.map(|price| report.total.saved_at(price)).or(report.saved_usd).into();
    if let Some(since) = report.since {
        json["since"] = format!("{since:.0}").into();
    }
    json
}
