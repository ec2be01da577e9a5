//! The models that a provider offers: its own list of them, the default among them, and their names for an error.

use std::collections::BTreeMap;
use std::time::Duration;

use pando_base::text;
use serde_json::Value;

use crate::facts::{Facts, numbers};
use crate::http::Endpoint;

pub(crate) const LONGEST_LOOK_UP: Duration = Duration::from_secs(10);
const MOST_NAMED: usize = 20;

/// By id.
pub(crate) type Offer = BTreeMap<String, Facts>;

/// The entries of the list at `path`, each with its id. Empty if there is no list.
pub(crate) async fn entries(endpoint: &Endpoint, path: &str) -> Vec<(String, Value)> {
    let list = endpoint.fetch_json(path, None, LONGEST_LOOK_UP).await.unwrap_or_default();
    let entries = list["data"].as_array().or(list["models"].as_array()).into_iter().flatten();
    let with_id = |entry: &Value| {
        let id = entry["id"].as_str().or(entry["name"].as_str())?;
        Some((id.trim_start_matches("models/").to_owned(), entry.clone()))
    };
    entries.filter_map(with_id).collect()
}

/// A model's words without its version, and the numbers of that. A date counts as a word.
fn line_and_version(id: &str) -> (Vec<&str>, Vec<u8>) {
    let is_a_number = |word: &str| word.trim_start_matches('v').parse::<u8>().is_ok();
    (id.split(['-', '.']).filter(|word| !is_a_number(word)).collect(), numbers(&id.replace("-v", "-")))
}

/// The newest of the usual model's line. Without one, the most alike; and with no offer at all, the usual one.
pub(crate) fn default_among(usual: &str, offer: &Offer) -> String {
    let line = line_and_version(usual).0;
    let current = || offer.iter().filter(|(_, facts)| !facts.is_retired);
    let of_line = || current().filter(|(id, _)| line_and_version(id).0 == line);
    // Dates decide where all have one, as `grok-4.20` is older than `grok-4.7`.
    let all_are_dated = of_line().all(|(_, facts)| facts.released.is_some());
    let newest =
        of_line().max_by_key(|(id, facts)| (facts.released.clone().filter(|_| all_are_dated), line_and_version(id).1));
    let likeness = |(id, _): &(&String, &Facts)| {
        let (words, version) = line_and_version(id);
        (words.iter().filter(|word| line.contains(word)).count(), version, std::cmp::Reverse(words.len()))
    };
    newest.or_else(|| current().max_by_key(likeness)).map_or(usual, |(id, _)| id).to_owned()
}

/// Names the models that are most like `wanted`.
pub(crate) fn naming<'a>(account: &str, wanted: &str, ids: impl Iterator<Item = &'a String>) -> String {
    let words = line_and_version(wanted).0;
    let mut ids: Vec<_> = ids.collect();
    ids.sort_by_cached_key(|id| {
        let (line, version) = line_and_version(id);
        std::cmp::Reverse((line.iter().filter(|word| words.contains(word)).count(), version))
    });
    let names: Vec<_> = ids.iter().take(MOST_NAMED).map(|id| format!("{account}.{}", text::brief(id, 100))).collect();
    let more = ids.len() - names.len();
    let more = if more == 0 { String::new() } else { format!(", and {more} more") };
    format!("{account} does not offer {wanted}; it has {}{more}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_follows_its_line_and_leaves_what_is_retired() {
        let default = |usual, listed: &[(&str, Option<&str>, bool)]| {
            let facts = |(id, date, is_retired): &(&str, Option<&str>, bool)| {
                (id.to_string(), Facts { released: date.map(Into::into), is_retired: *is_retired, ..Facts::default() })
            };
            default_among(usual, &listed.iter().map(facts).collect())
        };
        let claudes = ["claude-opus-7", "claude-sonnet-5-6", "claude-sonnet-6", "claude-sonnet-6-20270101"];
        assert_eq!(default("claude-sonnet-5-6", &claudes.map(|id| (id, None, false))), "claude-sonnet-6");
        let groks = [("grok-4.20", Some("2026-03"), false), ("grok-4.7", Some("2026-09"), false)];
        assert_eq!(default("grok-4", &groks), "grok-4.7");
        assert_eq!(default("gpt-5.4", &[("gpt-5.4", None, true), ("gpt-7-next", None, false)]), "gpt-7-next");
        assert_eq!(default("gpt-5.4", &[]), "gpt-5.4");
        let others = ["gpt-4o-2024-11-20", "gpt-4.1", "gpt-6-luna", "gpt-6-luna-safeguard", "claude-sonnet-7"];
        assert_eq!(default("gpt-6.2-sol", &others.map(|id| (id, None, false))), "gpt-6-luna");
    }
}
