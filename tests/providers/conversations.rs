//! Whole conversations through the binary, and what they leave for a provider's cache.

use super::rules::list;
use super::service::{MODELS, Seen, Service, runs, says};
use super::wire::SIGNATURE;
use crate::support::{KEY, assert_has, assert_lacks};

/// The body's bytes, without cache marks and without the brackets that close the conversation.
fn prefix(request: &Seen) -> String {
    request.text.replace(r#","cache_control":{"type":"ephemeral"}"#, "").trim_end_matches([']', '}']).to_owned()
}

#[test]
fn each_request_extends_the_one_before_byte_for_byte_also_after_a_resume() {
    for (name, _) in MODELS {
        let service = Service::start([runs(&["echo one", "echo two"]), runs(&["false"]), says("So"), runs(&["true"])]);
        let scratch = service.scratch("");
        let first = scratch.pando(&["--yolo", "-m", name, "-f", "json", "-p", "Go"]).json();
        assert_eq!(first["response"], "So", "{name}: {first}");
        scratch.pando(&["--yolo", "-m", name, "--resume", first["session_id"].as_str().unwrap(), "-p", "More"]).ok();
        let seen = service.seen();
        assert_eq!(seen.len(), 5);
        for pair in seen.windows(2) {
            assert!(prefix(&pair[1]).starts_with(&prefix(&pair[0])), "{name}\n{}\n{}", pair[0].text, pair[1].text);
        }
        assert_eq!(seen[4].text.matches(SIGNATURE).count(), 4, "{name}");
        assert_lacks(&seen[4].path, KEY);
    }
}

#[test]
fn one_conversation_passes_through_every_format() {
    let service = Service::start(MODELS.iter().flat_map(|(name, _)| [runs(&["true", "false"]), says(name)]));
    let scratch = service.scratch("");
    for (at, (name, _)) in MODELS.into_iter().enumerate() {
        let arguments = ["--yolo", "-m", name, "-p", "Go", "--continue"];
        assert_has(scratch.pando(&arguments[..if at == 0 { 5 } else { 6 }]).ok(), name);
    }
    let last = service.seen().pop().unwrap().text;
    assert_eq!((last.matches("functionResponse").count(), last.matches(SIGNATURE).count()), (8, 1));
}

#[test]
fn a_step_of_many_blocks_keeps_a_breakpoint_where_the_request_before_ended() {
    for (name, _) in &MODELS[..2] {
        let service = Service::start([runs(&["true"; 15]), runs(&["true"; 15])]);
        service.scratch("").pando(&["--yolo", "-m", name, "-p", "Go"]).ok();
        let seen = service.seen();
        assert_eq!(seen[2].text.matches("cache_control").count(), 3, "{name}");
        for pair in seen.windows(2) {
            let (before, after) = (list(&pair[0].body["messages"]), list(&pair[1].body["messages"]));
            for message in [&after[before.len() - 1], after.last().unwrap()] {
                assert_eq!(list(&message["content"]).last().unwrap()["cache_control"]["type"], "ephemeral", "{name}");
            }
        }
    }
}

#[test]
fn with_the_cache_off_nothing_is_sent_for_it() {
    for ((name, _), word) in MODELS.into_iter().zip(["cache_control", "cache_control", "prompt_cache_key"]) {
        let service = Service::start([]);
        service.scratch("").pando(&["-m", name, "-p", "Go"]).ok();
        service.scratch("[LLMCache]\nEnabled = false").pando(&["-m", name, "-p", "Go"]).ok();
        assert_has(&service.seen()[0].text, word);
        assert_lacks(&service.seen()[1].text, word);
        assert!(!service.seen()[1].headers.contains_key("x-session-id"));
    }
}
