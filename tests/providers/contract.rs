//! What the host may expect of a model, whatever its format.

use std::sync::Arc;

use pando_base::Notices;
use pando_config::{Config, Places};
use pando_ledger::Usage;
use pando_protocol::model::ModelErrorKind::*;
use pando_protocol::model::{Delta, Ending, Image, Message, Model, ModelError, Reply, Request, ToolCall};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::service::{Act, MODELS, Service, runs, says};
use super::wire::{Answer, End, Format, SIGNATURE, THOUGHT};
use crate::support::{assert_has, assert_lacks};

struct Client {
    model: Arc<dyn Model>,
    runtime: tokio::runtime::Runtime,
    /// The text and the reasoning that were streamed.
    shown: Mutex<[String; 2]>,
}

impl Client {
    fn new(service: &Service, name: &str, settings: &str) -> Self {
        let scratch = service.scratch(&format!("[Agents.coder]\nModel = '{name}'\n{settings}"));
        scratch.write(scratch.home.join(".pando.toml"), &scratch.config);
        let places = Places { cwd: scratch.work.clone(), home: Some(scratch.home.clone()), ..Places::default() };
        let model = pando_providers::connect(&Config::load(places, false, &Notices::default()).unwrap()).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { model, runtime, shown: Mutex::default() }
    }

    fn ask(&self, messages: &[Message]) -> Result<Reply, ModelError> {
        let request =
            Request { system: "Be brief.", messages: messages.to_vec(), session_id: "s1", ..Request::default() };
        self.runtime.block_on(self.model.reply(&request, &|delta| match delta {
            Delta::Text(words) => self.shown.lock()[0] += words,
            Delta::Reasoning(words) => self.shown.lock()[1] += words,
        }))
    }
}

/// A prompt, the reply, and a result for each of its calls.
fn answered(reply: &Reply) -> Vec<Message<'_>> {
    let results =
        reply.calls.iter().map(|it| Message::ToolResult { call_id: &it.id, text: "ok", images: &[], failed: false });
    [Message::user("Go"), Message::Assistant(reply)].into_iter().chain(results).collect()
}

#[test]
fn a_stream_split_at_every_byte_gives_text_reasoning_parallel_calls_and_cached_tokens_once() {
    for (name, _) in MODELS {
        let client = Client::new(&Service::start([runs(&["ls é", "pwd"])]), name, "");
        let reply = client.ask(&[Message::user("Go")]).unwrap();
        let calls: Vec<_> = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect();
        assert_eq!(calls, [r#"bash {"command":"ls é"}"#, r#"bash {"command":"pwd"}"#], "{name}");
        assert_ne!(reply.calls[0].id, reply.calls[1].id);
        assert_eq!(*client.shown.lock(), ["Voilà 語", THOUGHT], "{name}");
        assert_eq!((reply.text.as_str(), reply.ending), ("Voilà 語", Ending::Finished));
        assert_eq!(reply.usage, Usage { fresh: 100, cache_read: 400, cache_write: 0, output: 20 }, "{name}");
    }
}

#[test]
fn a_stream_that_ends_before_its_finish_is_an_error() {
    for (name, format) in MODELS {
        let stream = Answer { commands: vec!["rm -r build".into()], ..Answer::default() }.stream(format, 1);
        let stream = stream.split("event: message_stop").next().unwrap();
        let ends = stream.match_indices("\n\n").flat_map(|(at, _)| [at - 5, at + 2]).filter(|end| *end < stream.len());
        let cuts: Vec<_> = ends.map(|end| Act::Raw(stream[..stream.floor_char_boundary(end)].into())).collect();
        let client = Client::new(&Service::start(cuts.clone()), name, "");
        for at in 0..cuts.len() {
            assert_eq!(client.ask(&[Message::user("Go")]).unwrap_err().kind, Unavailable, "{name} {at}");
        }
    }
}

#[test]
fn cut_off_and_refused_replies_say_so_and_the_conversation_goes_on() {
    for (name, _) in MODELS {
        for (end, ending) in [(End::CutOff, Ending::CutOff), (End::Refused, Ending::Refused)] {
            let service =
                Service::start([Act::Answer(Answer { commands: vec!["ls".into()], end, ..Answer::default() })]);
            let client = Client::new(&service, name, "");
            let reply = Reply { calls: Vec::new(), ..client.ask(&[Message::user("Go")]).unwrap() };
            assert_eq!(reply.ending, ending, "{name}");
            client.ask(&[Message::user("Go"), Message::Assistant(&reply), Message::user("Go on")]).unwrap();
            assert_lacks(&service.seen()[1].text, SIGNATURE);
        }
    }
}

#[test]
fn failures_are_told_apart_before_and_within_a_stream() {
    let error = |message: &str| json!({ "error": { "message": message } });
    let cases = [
        (Act::Json(401, error("No")), BadKey),
        (Act::Json(429, error("Slow down")), RateLimited),
        (Act::Json(402, error("Pay")), QuotaSpent),
        (Act::Json(400, error("prompt is too long")), ContextTooLong),
        (Act::Raw(format!("data: {}\n\n", error("Overloaded"))), Unavailable),
        (Act::Raw("data: [1, {\n\n".into()), Unavailable),
    ];
    for (name, _) in MODELS {
        let client = Client::new(&Service::start(cases.clone().map(|(act, _)| act)), name, "");
        for (_, kind) in &cases {
            assert_eq!(client.ask(&[Message::user("Go")]).unwrap_err().kind, *kind, "{name}");
        }
    }
}

#[test]
fn reasoning_goes_back_to_its_issuer_and_to_no_other() {
    for (issuer, _) in MODELS {
        let service = Service::start([runs(&["ls", "pwd"])]);
        let reply = Client::new(&service, issuer, "").ask(&[Message::user("Go")]).unwrap();
        for name in MODELS.map(|(name, _)| name).into_iter().chain([format!("{issuer}-other").as_str()]) {
            Client::new(&service, name, "").ask(&answered(&reply)).unwrap();
            assert_eq!(service.seen().pop().unwrap().text.contains(SIGNATURE), name == issuer, "{issuer} to {name}");
        }
    }
}

#[test]
fn blocks_go_back_in_their_order_even_when_the_text_was_redacted() {
    let service = Service::start([runs(&["ls"])]);
    let client = Client::new(&service, MODELS[1].0, "");
    let reply = Reply { text: "Longer than it was".into(), ..client.ask(&[Message::user("Go")]).unwrap() };
    client.ask(&answered(&reply)).unwrap();
    let expected = json!([
        { "type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE },
        { "type": "text", "text": "Longer than it was" },
        { "type": "redacted_thinking", "data": "opaque" },
        { "type": "tool_use", "id": "id_1_0", "name": "bash", "input": { "command": "ls" } },
    ]);
    assert_eq!(service.seen()[1].body["messages"][1]["content"], expected);
}

#[test]
fn reasoning_that_the_provider_refuses_is_left_out_from_then_on() {
    for (name, _) in MODELS {
        let service = Service::start([runs(&["ls"])]);
        let client = Client::new(&service, name, "");
        let stored = serde_json::to_string(&client.ask(&[Message::user("Go")]).unwrap()).unwrap();
        let stale: Reply = serde_json::from_str(&stored.replace(SIGNATURE, "altered")).unwrap();
        let mut messages = answered(&stale);
        let next = client.ask(&messages).unwrap();
        assert_eq!(service.refused().len(), 1, "{name}");
        messages.extend([Message::Assistant(&next), Message::user("More")]);
        client.ask(&messages).unwrap();
        assert_eq!(service.seen()[3].text.matches(SIGNATURE).count(), 1, "{name}");
    }
}

#[test]
fn a_call_without_its_result_is_refused() {
    for (name, _) in MODELS {
        let service = Service::start([runs(&["ls", "pwd"])]);
        let client = Client::new(&service, name, "");
        let reply = client.ask(&[Message::user("Go")]).unwrap();
        assert_eq!(client.ask(&answered(&reply)[..3]).unwrap_err().kind, Rejected);
        assert_eq!(service.refused(), ["a call without its result"]);
    }
}

#[test]
fn another_models_odd_history_is_accepted() {
    let call = |id: &str, arguments: &str| ToolCall { id: id.into(), name: "bash".into(), arguments: arguments.into() };
    let calls = vec![call("functions.bash:0", "{\"command\""), call(&"x".repeat(300), "[]"), call("call_0", "{}")];
    let (odd, empty) = (Reply { text: "\n".into(), calls, ..Reply::default() }, Reply::default());
    let more = [Message::user("And"), Message::Assistant(&empty), Message::user("Well?")];
    for (name, _) in MODELS {
        let service = Service::start([]);
        Client::new(&service, name, "").ask(&[&answered(&odd)[..], &more, &answered(&odd)].concat()).unwrap();
        assert_has(&service.seen()[0].text, "Well?");
    }
}

#[test]
fn images_are_sent_from_prompts_and_from_results() {
    let image = |base64: &str| [Image { media_type: "image/png".into(), base64: base64.into(), width: 1, height: 1 }];
    let (first, second) = (image("Zmlyc3Q="), image("c2Vjb25k"));
    for (name, format) in MODELS {
        let service = Service::start([runs(&["ls", "pwd"])]);
        let client = Client::new(&service, name, "");
        let reply = client.ask(&[Message::user("Go")]).unwrap();
        let mut messages = answered(&reply);
        messages[0] = Message::User { text: "Look", images: &first };
        messages[2] =
            Message::ToolResult { call_id: &reply.calls[0].id, text: "a.png", images: &second, failed: false };
        client.ask(&messages).unwrap();
        let before = match format {
            Format::Chat => r#""image_url":{"url":"data:image/png;base64,"#,
            Format::Messages => r#""source":{"type":"base64","media_type":"image/png","data":""#,
            Format::Responses => r#""type":"input_image","image_url":"data:image/png;base64,"#,
            Format::Gemini => r#""inlineData":{"mimeType":"image/png","data":""#,
        };
        for [image] in [&first, &second] {
            assert_has(&service.seen()[1].text, &format!("{before}{}", image.base64));
        }
    }
}

#[test]
fn effort_is_sent_in_each_models_words() {
    let cases: [(_, _, Value); 7] = [
        ("openrouter.x", "/reasoning/effort", "high".into()),
        ("openai.gpt-5.4", "/reasoning/effort", "high".into()),
        ("openai.gpt-4.1", "/reasoning/effort", Value::Null),
        ("anthropic.claude-sonnet-5", "/output_config/effort", "high".into()),
        ("anthropic.claude-haiku-4-5-20251001", "/thinking/budget_tokens", 4000.into()),
        ("gemini.gemini-3.5-flash", "/generationConfig/thinkingConfig/thinkingLevel", "HIGH".into()),
        ("gemini.gemini-2.5-pro", "/generationConfig/thinkingConfig/thinkingBudget", 16_384.into()),
    ];
    for (name, field, expected) in cases {
        let service = Service::start([says("Hi")]);
        Client::new(&service, name, "ReasoningEffort = 'High'\nMaxTokens = 8000").ask(&[Message::user("Go")]).unwrap();
        assert_eq!(service.seen()[0].body.pointer(field).unwrap_or(&Value::Null), &expected, "{name}");
    }
}

#[test]
fn a_renewal_repeats_a_conversations_last_request_with_no_room_for_a_reply() {
    for (name, format) in MODELS {
        let service = Service::start([]);
        let client = Client::new(&service, name, "");
        client.ask(&[Message::user("Go")]).unwrap();
        let [other, own] = ["s2", "s1"].map(|id| client.runtime.block_on(client.model.renew_cache(id)));
        assert!(other.is_none() && own.is_some() == matches!(format, Format::Chat | Format::Messages), "{name}");
        if let [first, again] = &mut service.seen()[..] {
            first.body["max_tokens"] = 1.into();
            assert_eq!(first.body, again.body);
        }
    }
}
