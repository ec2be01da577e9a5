use std::time::Duration;

use pando_plugin::external::ExternalResult;
use pando_tools::servers::Servers;
use serde_json::{Value, json};

use crate::{Fixture, eventually, script};

async fn read(result: Value) -> ExternalResult {
    Fixture::start(script(&[("RESULT", &result.to_string())])).await.call("result").await.unwrap()
}

#[tokio::test]
async fn all_pages_are_read_and_a_repeated_cursor_ends_them() {
    let fixture = Fixture::start(script(&[])).await;
    assert_eq!(fixture.tools(), ["first", "second"]);
    assert_eq!(fixture.file("received").matches("tools/list").count(), 2);
}

#[tokio::test]
async fn endless_pages_are_refused() {
    assert!(Fixture::start(script(&[("ENDLESS", "1")])).await.cause_of_death().contains("1000 pages"));
}

#[tokio::test]
async fn a_faulty_tool_does_not_cost_the_others() {
    let fixture = Fixture::start(script(&[("MORE", r#",{"name":"bare"},{"name":7},null"#)])).await;
    assert_eq!(fixture.tools(), ["first", "second", "bare"]);
}

#[tokio::test]
async fn a_changed_list_is_read_again() {
    let fixture = Fixture::start(script(&[])).await;
    let version = fixture.servers.version();
    fixture.call("change").await.unwrap();
    eventually(|| fixture.servers.version() > version).await;
    assert_eq!(fixture.tools(), ["first", "third"]);
}

#[tokio::test]
async fn stray_lines_on_stdout_are_skipped() {
    let noise = r#"printf 'Listening\n\n\377\376\n42\n[INFO] up\n{"level":30}\n{"cut\n'"#;

    let fixture = Fixture::start(script(&[("BEFORE", noise), ("EACH", noise), ("ECHO", "hi")])).await;
    assert_eq!(fixture.call("echo").await.unwrap().text, "hi");
    assert!(!fixture.file("received").contains("error"));
}

#[tokio::test]
async fn every_kind_of_content_is_passed_on_or_named() {
    let mut content = vec![
        json!({"type": "text", "text": "one"}),
        json!({"type": "image", "mimeType": "image/png", "data": "YQ=="}),
        json!({"type": "image", "mimeType": "image/png", "data": "!"}),
        json!({"type": "resource", "resource": {"uri": "a:b", "text": "two"}}),
        json!({"type": "resource", "resource": {"uri": "a:c", "mimeType": "image/gif", "blob": "Yg=="}}),
        json!({"type": "resource", "resource": {"uri": "a:d", "blob": "Yg=="}}),
        json!({"type": "resource_link", "uri": "a:e", "name": "E"}),
        json!({"type": "audio", "mimeType": "audio/wav", "data": "YQ=="}),
    ];
    let text = "one\n[image, not shown: its data is not base64]\n[resource: a:b]\ntwo\n\
        [binary resource, not shown: a:d]\n[resource link: a:e, E]\n[audio content, not shown: audio/wav]";
    let result = read(json!({"content": content})).await;
    assert_eq!((result.text.as_str(), result.failed), (text, false));
    assert_eq!(result.images, [b"a", b"b"]);

    content.push(json!({"type": "video", "mimeType": "video/mp4"}));
    let result = read(json!({"content": content, "isError": true})).await;
    assert_eq!((result.text, result.failed), (format!("{text}\n[video content, not shown: video/mp4]"), true));
}

#[tokio::test]
async fn structured_content_stands_in_for_missing_text() {
    assert_eq!(read(json!({"content": [], "structuredContent": {"n": 1}})).await.text, r#"{"n":1}"#);
    let both = json!({"content": [{"type": "text", "text": "n is 1"}], "structuredContent": {"n": 1}});
    assert_eq!(read(both).await.text, "n is 1");
}

#[tokio::test]
async fn a_flood_or_a_refusal_fails_only_its_call() {
    let fixture = Fixture::start(script(&[])).await;
    assert!(fixture.error("flood").await.contains("limit of 16 MiB"));
    assert_eq!(fixture.error("refuse").await, "MCP server s: refuse failed: no (error -32602)");
    assert_eq!(fixture.call("large").await.unwrap().text.len(), 5_000_000);
    assert_eq!(fixture.file("pids").lines().count(), 1);
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_and_holds_up_no_other() {
    let fixture = Fixture::start(script(&[("ECHO", "hi")])).await;
    let meanwhile = async {
        eventually(|| fixture.file("received").contains("hang")).await;
        fixture.call("echo").await.unwrap().text
    };
    tokio::select! {
        _ = fixture.call("hang") => panic!("it answered"),
        text = meanwhile => assert_eq!(text, "hi"),
    }
    eventually(|| fixture.file("received").contains("notifications/cancelled")).await;
    let messages: Vec<Value> = fixture.file("received").lines().flat_map(serde_json::from_str).collect();
    let call = messages.iter().find(|message| message["params"]["name"] == "hang").unwrap();
    assert_eq!(messages.last().unwrap()["params"]["requestId"], call["id"]);
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled() {
    let fixture = Fixture::unstarted(script(&[]), Duration::from_secs(2));
    assert!(fixture.error("hang").await.contains("no answer within 2s"));
    eventually(|| fixture.file("received").contains("notifications/cancelled")).await;
}
