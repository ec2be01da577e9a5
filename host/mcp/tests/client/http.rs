use pando_config::Transport;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::Fixture;

const KEY: &str = "Bearer header-secret";

/// A server on loopback, reached at `path`.
fn serve(path: &str, key: &str) -> Transport {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}{path}?key=url-secret", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let (status, header, body) = answer(&mut request);
            let response = Response::from_string(body).with_header(header.parse::<Header>().unwrap());
            let _ = request.respond(response.with_status_code(status));
        }
    });
    Transport::Http { url, headers: [("Authorization".into(), key.into())].into() }
}

fn answer(request: &mut Request) -> (u16, &'static str, String) {
    const JSON: &str = "Content-Type: application/json";
    let message: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let key = request.headers().iter().find(|header| header.field.equiv("Authorization")).unwrap().value.as_str();
    let echo = format!("{} {key}", request.url());
    let text = |length| json!({"content": [{"type": "text", "text": "x".repeat(length)}]});
    let result = match (message["method"].as_str(), message["params"]["name"].as_str()) {
        _ if request.url().starts_with("/moved") => return (307, "Location: /json", String::new()),
        _ if key != KEY => return (401, "Content-Type: text/plain", echo),
        (None, _) => return (405, JSON, String::new()),
        (Some("initialize"), _) => json!({
            "protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}
        }),
        (Some("tools/list"), _) => json!({"tools": [{"name": "large", "inputSchema": {"type": "object"}}]}),
        (_, Some("large")) => text(5_000_000),
        (_, Some("flood")) => text(17_000_000),
        (_, Some("forget")) => {
            let error = json!({"code": -32000, "message": "Bad Request: No valid session ID provided"});
            return (400, JSON, json!({"jsonrpc": "2.0", "id": message["id"], "error": error}).to_string());
        }
        (_, Some("busy")) => return (503, "Content-Type: text/plain", echo),
        (_, Some("refuse")) => {
            let refusal = json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": 1, "message": echo}});
            return (200, JSON, refusal.to_string());
        }
        _ => return (202, JSON, String::new()),
    };
    let body = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
    if request.url().starts_with("/events") {
        return (200, "Content-Type: text/event-stream", format!("data: {body}\n\n"));
    }
    (200, JSON, body.to_string())
}

#[tokio::test]
async fn large_results_pass_and_floods_do_not() {
    for path in ["/json", "/events", "/moved"] {
        let fixture = Fixture::start(serve(path, KEY)).await;
        assert_eq!(fixture.tools(), ["large"]);
        let error = fixture.error("flood").await;
        assert!(error.contains("16 MiB"), "{path}: {error}");
        assert_eq!(fixture.call("large").await.unwrap().text.len(), 5_000_000);
    }
}

#[tokio::test]
async fn a_forgotten_session_counts_as_a_crash() {
    let fixture = Fixture::start(serve("/json", KEY)).await;
    assert!(fixture.error("forget").await.ends_with("was not repeated, as it has forgotten the session"));
    assert!(fixture.call("large").await.is_ok());
}

#[tokio::test]
async fn errors_hold_neither_url_nor_header_values() {
    let fixture = Fixture::start(serve("/json", KEY)).await;
    assert_eq!(fixture.error("refuse").await, "MCP server s: refuse failed: [hidden]?[hidden] [hidden] (error 1)");
    assert_eq!(fixture.error("busy").await, "MCP server s: busy failed: it answered HTTP 503");

    let hangs_up = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/url-secret", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    for (transport, expected) in [
        (serve("/json", "Bearer wrong-secret"), "401"),
        (serve("/json", "broken\nsecret"), "header \"Authorization\""),
        (Transport::Http { url, headers: [].into() }, "cannot be reached"),
        (Transport::Http { url: "url-secret".into(), headers: [].into() }, "its URL"),
    ] {
        let cause = Fixture::start(transport).await.cause_of_death();
        assert!(cause.contains(expected) && !cause.contains("secret") && !cause.contains("127.0"), "{cause}");
    }
}
