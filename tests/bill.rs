//! `pando gain` against the real difference: the same work is played with the savers on and off, and billed here.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::reads::module;
use crate::support::*;

const SAVERS_OFF: &str =
    "[Bash]\nOutputFilterDisabled = true\n[TokenOptimization]\nReadDedupDisabled = true\nMaskingDisabled = true\n";
/// Fresh input, cache read, cache write and output, in USD for a million. Pando assumes other ratios of an unknown model.
const PRICES: [f64; 4] = [2.0, 0.3, 3.0, 8.0];

#[derive(Clone, Copy, PartialEq)]
enum Cache {
    None,
    /// It reads the longest prefix of whole messages that it has seen, and charges extra to write the rest.
    Prefix,
    /// The same, but it is lost before every fifth request.
    Expiring,
}

/// Counts and prices requests by what is on the wire, with none of Pando's arithmetic.
#[derive(Default)]
struct Provider {
    prefixes: HashSet<String>,
    requests: usize,
    tokens: f64,
    usd: f64,
    usd_for_output: f64,
}

impl Provider {
    fn charge(&mut self, cache: Cache, request: &Request, reply: &Value) -> Value {
        self.requests += 1;
        if cache == Cache::None || cache == Cache::Expiring && self.requests.is_multiple_of(5) {
            self.prefixes.clear();
        }
        let (mut prefix, mut input, mut read) = (String::new(), 0, 0);
        for block in [request.0["tools"].to_string()].into_iter().chain(request.messages().iter().map(text_of)) {
            prefix += &block;
            input += tokens(&block);
            if !self.prefixes.insert(prefix.clone()) {
                read = input;
            }
        }
        let (written, output) = (if cache == Cache::None { 0 } else { input - read }, tokens(&text_of(reply)));
        let counts = [input - read - written, read, written, output];
        self.usd += counts.iter().zip(PRICES).map(|(count, price)| *count as f64 * price / 1e6).sum::<f64>();
        self.usd_for_output += output as f64 * PRICES[3] / 1e6;
        self.tokens += (input + output) as f64;
        let details = json!({ "cached_tokens": read, "cache_write_tokens": written });
        json!({ "prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": details })
    }
}

fn text_of(message: &Value) -> String {
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.flat_map(|call| [&call["function"]["name"], &call["function"]["arguments"]]);
    [&message["content"]].into_iter().chain(calls).filter_map(Value::as_str).collect()
}

/// Plays one conversation, with a new process for each prompt. Gives the provider's books and `pando gain --json`.
fn play(config: &str, cache: Cache, prompts: &[&str], steps: Vec<Step>) -> (Provider, Value) {
    let scratch = Scratch::with_config(config);
    scratch.calculator();
    for n in 0..6 {
        scratch.write(format!("m{n}.py"), module(n));
    }
    let provider = Arc::new(Mutex::new(Provider::default()));
    let books = provider.clone();
    let model =
        Model::with_usage(steps, say(SUMMARY), move |request, reply| books.lock().charge(cache, request, reply));
    let catalog = json!({ "scripted": { "reasoning": false, "prices": PRICES } });
    scratch.write(scratch.home.join(".cache/pando/models-1.tsv"), format!("own\t{}\t{catalog}\n", model.url));
    for (number, prompt) in prompts.iter().enumerate() {
        let arguments = ["--continue", "--yolo", "-p", prompt];
        Ran::of(scratch.command(Some(&model), &arguments[usize::from(number == 0)..]).spawn().unwrap()).ok();
    }
    (std::mem::take(&mut provider.lock()), scratch.gain())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// The claimed and the real saving in USD, once the reported usage has been found exact.
#[track_caller]
fn savings(on: &Provider, off: &Provider, gain: &Value) -> (f64, f64) {
    let bill = &gain["bill"];
    assert_eq!(number(&bill["used"]["tokens"]), on.tokens);
    assert!((number(&bill["used"]["usd"]) - on.usd).abs() < 1e-9, "{bill} against {}", on.usd);
    let (claimed, real) = (number(&bill["without_pando"]["usd"]) - on.usd, off.usd - on.usd);
    println!("claimed {:.2}%, real {:.2}%", 100.0 * claimed / (on.usd + claimed), 100.0 * real / off.usd);
    (claimed, real)
}

#[track_caller]
fn assert_claim_is_real(on: &Provider, off: &Provider, gain: &Value) {
    let (claimed, real) = savings(on, off, gain);
    assert!((claimed - real).abs() < 0.005 * off.usd, "claims ${claimed}, and really saved ${real} of ${}", off.usd);
    let tokens = number(&gain["bill"]["without_pando"]["tokens"]);
    assert!((tokens - off.tokens).abs() < 0.005 * off.tokens, "claims {tokens} tokens against {}", off.tokens);
    assert!((number(&gain["bill"]["saved_pct"]) - 100.0 * real / off.usd).abs() < 0.6, "{}", gain["bill"]);
}

fn share(gain: &Value, list: &str, name: &str) -> f64 {
    let rows = gain["bill"][format!("by_{list}")].as_array().unwrap();
    rows.iter().find(|row| row[list] == name).map_or(0.0, |row| number(&row["usd"]))
}

fn idle(steps: usize) -> Vec<Step> {
    (0..steps).map(|n| bash(&format!("echo {n}"))).collect()
}

#[test]
fn a_saving_counts_for_each_request_that_it_lasted_at_the_price_that_it_would_have_had() {
    let start =
        vec![view("m0.py"), bash("cargo test"), view("m1.py"), view("m1.py"), edit("calc.rs", "a - b", "a + b")];
    let steps = [start, vec![bash("cargo test"), say("Fixed.")], idle(24)].concat();
    for cache in [Cache::Prefix, Cache::Expiring, Cache::None] {
        let (off, unsaved) = play(SAVERS_OFF, cache, &["Fix it", "Go on"], steps.clone());
        assert_eq!(unsaved["bill"]["saved_pct"], 0.0);
        let (on, gain) = play("", cache, &["Fix it", "Go on"], steps.clone());
        assert_eq!(gain["by_source"].as_array().unwrap().len(), 3, "a filter, dedup and masking take part");
        assert!(on.usd < 0.9 * off.usd);
        assert_claim_is_real(&on, &off, &gain);
    }
}

#[test]
fn a_broken_cache_counts_against_the_saving() {
    let steps = [vec![view("m0.py"), view("m1.py"), edit("m1.py", "def sum_1_0(", "def total(")], idle(30)].concat();
    let (on, gain) = play("", Cache::Prefix, &["Work"], steps.clone());
    let (off, _) = play(SAVERS_OFF, Cache::Prefix, &["Work"], steps);
    assert!(number(&gain["saved_tokens"]) > 1000.0 && share(&gain, "effect", "broken_caches") < -0.01 * off.usd);
    assert_claim_is_real(&on, &off, &gain);
}

#[test]
fn a_recall_or_a_bounce_costs_its_text_and_its_step() {
    let recall = with(|request| call("recall", json!({ "id": recall_id(&request.last("tool")) })));
    for (first, again, plain) in
        [(bash("cargo test"), recall, bash("cargo test")), (view_as("m0.py", "map"), view("m0.py"), view("m0.py"))]
    {
        let (on, gain) = play("", Cache::Prefix, &["Work"], [vec![first, again], idle(5)].concat());
        let (off, _) = play(SAVERS_OFF, Cache::Prefix, &["Work"], [vec![plain], idle(5)].concat());
        assert!(on.usd > 1.05 * off.usd);
        assert_claim_is_real(&on, &off, &gain);
    }
}

#[test]
fn a_read_of_what_was_masked_is_a_fetch() {
    let start = [vec![view("m0.py"), edit("calc.rs", "a - b", "a + b")], idle(24)].concat();
    let (on, gain) = play("", Cache::Prefix, &["Work"], [start.clone(), vec![view("m0.py")], idle(3)].concat());
    let (off, _) = play(SAVERS_OFF, Cache::Prefix, &["Work"], [start, idle(3)].concat());
    let (claimed, real) = savings(&on, &off, &gain);
    assert!((claimed - real).abs() < 0.02 * off.usd, "${claimed} against ${real}");
}

#[test]
fn a_compaction_counts_less_its_summary() {
    let steps = [vec![view("m0.py"), view("m1.py"), view("m2.py"), say("Read.")], idle(8)].concat();
    let (on, gain) = play(SAVERS_OFF, Cache::Prefix, &["Read", "/compact", "Go on"], steps.clone());
    let (off, _) = play(SAVERS_OFF, Cache::Prefix, &["Read", "Go on"], steps);
    assert!(share(&gain, "effect", "summaries") < -0.01 * off.usd);
    assert_claim_is_real(&on, &off, &gain);
}

#[test]
fn savings_end_where_the_whole_conversation_would_have_been_compacted() {
    // In a smaller one, reads are paged by how full it is, and the two runs would not do the same work.
    let window = "[Agents.coder]\nContextWindow = 48000\n";
    let round = |n| [view(&format!("m{}.py", n % 6)), bash("cargo test"), bash("cargo test"), bash("echo")];
    let steps: Vec<_> = (0..12).flat_map(round).collect();
    let (off, unsaved) = play(&format!("{window}{SAVERS_OFF}"), Cache::Prefix, &["Work"], steps.clone());
    assert!(number(&unsaved["saved_tokens"]) > 10_000.0);
    assert!(number(&unsaved["bill"]["saved_pct"]).abs() < 2.0, "{}", unsaved["bill"]);
    let (on, gain) = play(window, Cache::Prefix, &["Work"], steps);
    let (claimed, real) = savings(&on, &off, &gain);
    assert!((claimed - real).abs() < 0.1 * off.usd, "${claimed} against ${real}");
}

#[test]
fn the_parts_add_up_to_the_cost() {
    let steps = [vec![view("m0.py"), bash("head -100 m1.py")], idle(4)].concat();
    let (books, gain) = play(SAVERS_OFF, Cache::Prefix, &["Work"], steps);
    let parts: f64 = gain["bill"]["by_part"].as_array().unwrap().iter().map(|part| number(&part["usd"])).sum();
    assert!((parts - books.usd).abs() < 1e-9);
    assert!((share(&gain, "part", "output") / books.usd_for_output - 1.0).abs() < 0.01);
    let head: String = module(1).split_inclusive('\n').take(100).collect();
    // Each is written to the cache once, and read by the requests that follow.
    for (part, size, reads) in [("reads", tokens(&module(0)), 5.0), ("commands", tokens(&head), 4.0)] {
        let real = size as f64 * (PRICES[2] + reads * PRICES[1]) / 1e6;
        let claimed = share(&gain, "part", part);
        assert!((claimed / real - 1.0).abs() < 0.2, "{part}: ${claimed} against ${real}");
    }
}
