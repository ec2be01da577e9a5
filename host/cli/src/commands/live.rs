//! `pando doctor --live`: two requests that prove a provider, and a report that is safe to pass on.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use pando_base::{text, tokens};
use pando_ledger::{Prices, Usage};
use pando_protocol::model::{Ending, Message, Model, ModelInfo, Reply, Request, ToolSpec};
use serde_json::json;

use super::{block_on, doctor};
use crate::terminal::{grouped, say};
use crate::wiring::Parts;

const BUDGET_USD: f64 = 0.01;
/// A little above the shortest prompts that providers cache: some need 4,096 tokens, others 2,048, 1,024 or 512.
const PROMPT_SIZES: [u64; 4] = [4300, 2200, 1150, 580];
/// What both replies are expected to take.
const USUAL_OUTPUT: u64 = 250;
const MOST_OUTPUT: u64 = 2048;
const LONGEST_REQUEST: Duration = Duration::from_mins(5);
const ANSWER: &str = "4817";

#[derive(Clone, Copy, PartialEq)]
enum Finding {
    Works,
    Fails,
    /// Neither was shown.
    Open,
}

struct Report<'a> {
    parts: &'a Parts,
    has_failed: bool,
}

impl Report<'_> {
    fn add(&mut self, finding: Finding, name: &str, words: &str) {
        self.has_failed |= finding == Finding::Fails;
        let sign = match finding {
            Finding::Works => '✓',
            Finding::Fails => '✗',
            Finding::Open => '-',
        };
        say(&format!("{sign} {name:10} {}", self.without_addresses(words).replace('\n', &format!("\n{:13}", ""))));
    }

    /// The address of a company's gateway, or its account with a cloud, is not the person's to publish.
    fn without_addresses(&self, words: &str) -> String {
        let accounts = &self.parts.config.accounts;
        let host = |url: &str| Some(url.split('/').nth(2)?.rsplit('@').next()?.split(':').next()?.to_lowercase());
        let hosts = accounts.iter().filter_map(|account| host(account.base_url.as_deref()?));
        let private =
            hosts.chain(accounts.iter().filter_map(|account| account.project.clone())).filter(|it| it.len() > 1);
        let words =
            private.fold(self.parts.secrets.redact(words), |words, private| words.replace(&private, "[hidden]"));
        text::pattern(r"arn:aws[^\s)]*|projects/[^\s/)]+").replace_all(&words, "[hidden]").into_owned()
    }
}

pub(super) fn run(parts: &Parts) -> Result<ExitCode> {
    let mut config = (*parts.config).clone();
    // A cost limit has the first run wait for the catalog's prices.
    config.goal.max_cost = Some(BUDGET_USD);
    let most_output = most_output(&pando_providers::connect(&config)?.info());
    config.agent.max_tokens = Some(config.agent.max_tokens.unwrap_or(MOST_OUTPUT).min(most_output));
    let model = pando_providers::connect(&config)?;
    let mut report = Report { parts, has_failed: false };
    say(&format!("Pando {} on {} {}\n", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH));
    block_on(async {
        prove(&*model, &mut report).await;
        Ok(())
    })?;
    say("\nThis report leaves out your keys, your addresses and your project.");
    if report.has_failed {
        say("An error may quote the provider, so read it before you pass it on.");
    }
    Ok(if report.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn prove(model: &dyn Model, report: &mut Report<'_>) {
    let warnings = model.prepare().await;
    let info = model.info();
    let effort = report.parts.config.agent.reasoning_effort.as_deref().unwrap_or("not set");
    let window = grouped(info.context_window as u64);
    report.add(Finding::Works, "Model", &format!("{} ({}); window {window}; effort {effort}", info.name, info.route));
    warnings.iter().for_each(|warning| report.add(Finding::Open, "", warning));

    let (size, session_id) = (prompt_size(&info), pando_store::new_id());
    let (system, tools) = (system_prompt(&session_id, size.unwrap_or(0)), [tool()]);
    let messages = vec![Message::user("What is the code of the door named north? Use the tool door_code.")];
    let mut request = Request {
        system: &system,
        tools: &tools,
        messages,
        session_id: &session_id,
        by_person: true,
        ..Request::default()
    };
    let Some(first) = ask(model, &request, "Request 1", report).await else { return };
    if first.calls.is_empty() && first.ending == Ending::CutOff {
        report.add(
            Finding::Open,
            "Tool round",
            "the reply grew longer than this test pays for; try a lower ReasoningEffort",
        );
    } else if first.calls.is_empty() {
        let said = text::brief(&first.text, 200);
        report.add(
            Finding::Fails,
            "Tool round",
            &format!("the model called no tool, and said {said:?}; its server may lack a chat template for tools"),
        );
    }
    request.messages.push(Message::Assistant(&first));
    let results = first.calls.iter().map(|call| Message::ToolResult {
        call_id: &call.id,
        text: ANSWER,
        images: &[],
        failed: false,
    });
    request.messages.extend(results.chain(first.calls.is_empty().then(|| Message::user("Say OK."))));
    request.by_person = false;
    let Some(second) = ask(model, &request, "Request 2", report).await else { return };

    match (first.calls.first(), second.text.contains(ANSWER)) {
        (None, _) => {}
        (Some(call), true) => {
            report.add(Finding::Works, "Tool round", &format!("it called {}, and used the result", call.name))
        }
        (Some(_), false) => {
            report.add(Finding::Open, "Tool round", "the result was accepted, but the reply does not repeat it")
        }
    }
    match (first.reasoning.is_empty(), second.details.lost_reasoning) {
        (_, true) => report.add(Finding::Fails, "Reasoning", "the provider refused it when it was sent back"),
        (false, _) => report.add(Finding::Works, "Reasoning", "it was sent back, and accepted"),
        (true, _) => report.add(Finding::Open, "Reasoning", "the model gave none to send back"),
    }
    let (finding, words) = cache(&info, size, &second.usage, report.parts.config.llm_cache.enabled);
    report.add(finding, "Cache", &words);
    let source = if second.details.billed.is_some() { "as the provider billed it" } else { "at the catalog's prices" };
    match info.cost_of(&first).zip(info.cost_of(&second)) {
        Some((first, second)) => report.add(Finding::Works, "Price", &format!("${:.4}, {source}", first + second)),
        None => report.add(Finding::Open, "Price", "the catalog has none for this model"),
    }
}

async fn ask(model: &dyn Model, request: &Request<'_>, name: &str, report: &mut Report<'_>) -> Option<Reply> {
    let started = Instant::now();
    match tokio::time::timeout(LONGEST_REQUEST, model.reply(request, &|_| {})).await {
        Ok(Ok(reply)) => {
            let Usage { fresh, cache_read, cache_write, output } = reply.usage;
            let counts = format!(
                "{fresh} fresh, {cache_read} read from the cache, {cache_write} written to it, {output} output"
            );
            report.add(Finding::Works, name, &format!("{:.1} s; tokens: {counts}", started.elapsed().as_secs_f64()));
            return Some(reply);
        }
        // What a key's command printed may hold the key.
        Ok(Err(error)) if error.message.starts_with("APIKeyCommand") => {
            report.add(Finding::Fails, name, "APIKeyCommand gave no key; `pando doctor` says why")
        }
        Ok(Err(error)) => report.add(Finding::Fails, name, &format!("{error}\n{}", doctor::advice(error.kind))),
        Err(_) => report.add(Finding::Fails, name, &format!("no answer within {LONGEST_REQUEST:?}")),
    }
    None
}

fn cache(model: &ModelInfo, size: Option<u64>, second: &Usage, is_enabled: bool) -> (Finding, String) {
    if second.cache_read > 0 {
        return (
            Finding::Works,
            format!("the second request read {} of {} tokens from it", second.cache_read, second.input()),
        );
    }
    let (finding, why) = match size {
        _ if !is_enabled => (Finding::Open, "[LLMCache] Enabled is false"),
        None => (Finding::Open, "a prompt that is long enough for it would cost more than a cent"),
        Some(size) if model.cache.is_some() && (size == PROMPT_SIZES[0] || second.cache_write > 0) => {
            (Finding::Fails, "it was asked for, so a gateway may drop or change that")
        }
        Some(_) => (Finding::Open, "this provider may cache only longer prompts, or not every time"),
    };
    (finding, format!("no hit: {why}"))
}

/// The longest that fits the budget and the window.
fn prompt_size(model: &ModelInfo) -> Option<u64> {
    let fits = |size: &u64| {
        let is_cheap = |prices: Prices| prices.of(&Usage { output: USUAL_OUTPUT, ..input_of(*size) }) < BUDGET_USD;
        model.prices.map_or(*size == PROMPT_SIZES[2], is_cheap)
            && input_of(*size).cache_write < model.context_window as u64
    };
    PROMPT_SIZES.into_iter().find(fits)
}

/// Of both requests. Another tokenizer may count a third more.
fn input_of(size: u64) -> Usage {
    Usage { cache_read: size * 4 / 3, cache_write: size * 4 / 3, ..Usage::default() }
}

/// For each reply: what the prompt leaves of the budget, but enough for a tool call.
fn most_output(model: &ModelInfo) -> u64 {
    let Some(prices) = model.prices.filter(|prices| prices.output > 0.0) else { return MOST_OUTPUT };
    let left = BUDGET_USD - prices.of(&input_of(prompt_size(model).unwrap_or(0)));
    ((left * 1e6 / prices.output / 2.0) as u64).clamp(USUAL_OUTPUT, MOST_OUTPUT)
}

/// It starts with an id of its own, so that no earlier run has cached it.
fn system_prompt(id: &str, size: u64) -> String {
    const FILLING: &str = "This line only makes the prompt long enough for a cache, and can be ignored.\n";
    let lines = size as usize / tokens::count(FILLING);
    format!(
        "Test {id}.\n{}Use the tool when you are asked to, and answer in one short sentence.",
        FILLING.repeat(lines)
    )
}

fn tool() -> ToolSpec {
    let parameters = json!({ "type": "object", "properties": { "door": { "type": "string" } }, "required": ["door"] });
    ToolSpec { name: "door_code".to_owned(), description: "Gives the code of a door.".to_owned(), parameters }
}
