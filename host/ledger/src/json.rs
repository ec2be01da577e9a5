//! The ledger's totals as `pando gain --json` and the HTTP API give them. Keys may be added, and none renamed or removed.

use serde_json::{Value, json};

use crate::{Bill, Cost, Cuts, Report, Tallies, Tally, Usage};

pub fn usage(usage: &Usage) -> Value {
    json!({ "fresh_tokens": usage.fresh, "cache_read_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write, "output_tokens": usage.output })
}

pub fn report(report: &Report, price: Option<f64>) -> Value {
    let cost =
        |(command, tally): (&str, Tally)| json!({ "command": command, "events": tally.events, "tokens": tally.actual });
    let all = report.all_cuts();
    let mut json = cuts(&all);
    json["unfiltered"] = report.unfiltered.sorted().into_iter().map(cost).collect();
    json["usage"] = usage(&report.bill.tokens);
    json["usage"]["requests"] = report.bill.requests.into();
    json["usage"]["usd"] = report.bill.usd(report.bill.cost).into();
    json["saved_usd"] = price.map(|price| all.total.saved_at(price)).or(report.saved_usd).into();
    json["bill"] = bill(&report.bill.at_price(price));
    json["in_conversations"] = cuts(&report.in_conversations);
    json["outside_conversations"] = cuts(&report.outside);
    let since = report.since.map(|since| format!("{since:.0}"));
    for (key, limit) in [("since", &since), ("project", &report.project), ("session_id", &report.session_id)] {
        if let Some(limit) = limit {
            json[key] = limit.as_str().into();
        }
    }
    json
}

fn cuts(cuts: &Cuts) -> Value {
    let row = |key: &str, name: &str, tally: &Tally| json!({ key: name, "events": tally.events, "baseline_tokens": tally.baseline, "actual_tokens": tally.actual, "saved_tokens": tally.saved() });
    let list = |key: &str, tallies: &Tallies| {
        tallies.sorted().iter().map(|(name, tally)| row(key, name, tally)).collect::<Value>()
    };
    json!({
        "events": cuts.total.events,
        "baseline_tokens": cuts.total.baseline,
        "actual_tokens": cuts.total.actual,
        "saved_tokens": cuts.total.saved(),
        "reduction_pct": cuts.total.percent_saved(),
        "by_source": list("source", &cuts.by_source),
        "by_day": cuts.by_day.iter().map(|(day, tally)| row("day", &day.to_string(), tally)).collect::<Value>(),
        "by_filter": list("filter", &cuts.by_filter),
        "by_file": list("file", &cuts.by_file),
    })
}

fn bill(bill: &Bill) -> Value {
    let weighted = |cost: Cost| cost.weighted.round() as i64;
    let total = |(tokens, cost): (i64, Cost)| json!({ "tokens": tokens, "weighted_tokens": weighted(cost), "usd": bill.usd(cost) });
    let share = |key: &str, name: Value, label: &str, cost: Cost, percent: f64| json!({ key: name, "label": label, "weighted_tokens": weighted(cost), "usd": bill.usd(cost), "pct": percent });
    let parts = bill.parts().into_iter().map(|(part, cost, pct)| share("part", json!(part), part.label(), cost, pct));
    let effects = bill.effects().into_iter();
    let effects = effects.map(|(effect, cost, pct)| share("effect", json!(effect), effect.label(), cost, pct));
    json!({
        "requests": bill.requests,
        "priced_requests": bill.priced,
        "estimated_requests": bill.estimated,
        "used": total((bill.total_tokens(), bill.cost)),
        "without_pando": bill.without_pando().map(total),
        "saved_pct": bill.percent_saved(),
        "by_part": parts.collect::<Value>(),
        "by_effect": effects.collect::<Value>(),
        "notes": bill.notes(),
    })
}
