//! Renewing a login to an MCP server. The SDK's example server, in `e2e/mcp.rs`, issues no refresh tokens.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::support::*;

/// Only the newest access token works, and each refresh token works once.
#[derive(Default)]
struct Issuer {
    issued: u32,
    /// In seconds.
    life: u32,
    is_access_revoked: bool,
    refuses_renewal: bool,
}

impl Issuer {
    fn answer(&mut self, base: &str, path: &str, bearer: &str, body: &str) -> (u16, Value) {
        let message: Value = serde_json::from_str(body).unwrap_or_default();
        match path {
            "/.well-known/oauth-authorization-server" => {
                let metadata = json!({
                    "issuer": base,
                    "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"),
                    "registration_endpoint": format!("{base}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                });
                (200, metadata)
            }
            "/register" => (201, json!({ "client_id": "pando", "redirect_uris": message["redirect_uris"] })),
            "/token" => self.issue(body),
            "/mcp" if self.is_access_revoked || bearer != format!("Bearer access-token-{}", self.issued) => {
                (401, json!({}))
            }
            "/mcp" => serve(&message),
            _ => (404, json!({})),
        }
    }

    fn issue(&mut self, form: &str) -> (u16, Value) {
        let has = |field: &str| form.split('&').any(|given| given == field);
        let renews = has(&format!("refresh_token=refresh-token-{}", self.issued)) && !self.refuses_renewal;
        if !renews && !has("code=granted") {
            return (400, json!({ "error": "invalid_grant" }));
        }
        self.issued += 1;
        self.is_access_revoked = false;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", self.issued));
        (
            200,
            json!({ "token_type": "bearer", "access_token": access, "refresh_token": refresh, "expires_in": self.life }),
        )
    }
}

fn serve(message: &Value) -> (u16, Value) {
    let result = match message["method"].as_str() {
        Some("initialize") => {
            json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "s", "version": "1" } })
        }
        Some("tools/list") => json!({ "tools": [{ "name": "greet", "inputSchema": { "type": "object" } }] }),
        Some("tools/call") => json!({ "content": [{ "type": "text", "text": "Hello" }] }),
        Some(_) => return (202, json!({})),
        None => return (405, json!({})),
    };
    (200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
}

fn logged_in(life: u32) -> (Scratch, Arc<Mutex<Issuer>>) {
    let (server, issuer) =
        (Server::http("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Issuer { life, ..Issuer::default() })));
    let (base, shared) = (format!("http://{}", server.server_addr()), issuer.clone());
    let scratch = Scratch::with_config(&format!("[MCPServers.demo]\nURL = '{base}/mcp'"));
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let mut body = String::new();
            request.as_reader().read_to_string(&mut body).unwrap();
            let bearer = request.headers().iter().find(|header| header.field.equiv("authorization"));
            let bearer = bearer.map(|header| header.value.to_string()).unwrap_or_default();
            let (status, answer) = shared.lock().answer(&base, request.url(), &bearer, &body);
            let mut response = Response::from_data(answer.to_string()).with_status_code(status);
            response.add_header(Header::from_bytes("content-type", "application/json").unwrap());
            if status == 401 {
                response.add_header(Header::from_bytes("www-authenticate", "Bearer error=\"invalid_token\"").unwrap());
            }
            let _ = request.respond(response);
        }
    });
    let mut login = scratch.command(None, &["mcp", "login", "demo"]).spawn().unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.starts_with("http")).expect("it names a page");
    let [port, state] = [r"redirect_uri=[^&]*%3A(\d+)", "state=([^&]+)"]
        .map(|pattern| Regex::new(pattern).unwrap().captures(&page).unwrap()[1].to_owned());
    let mut browser = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    write!(browser, "GET /callback?code=granted&state={state} HTTP/1.1\r\n\r\n").unwrap();
    browser.read_to_end(&mut Vec::new()).unwrap();
    assert_has(lines.last().unwrap(), "Logged in.");
    assert!(login.wait().unwrap().success());
    (scratch, issuer)
}

#[test]
fn an_expired_token_is_renewed_and_the_new_one_is_stored() {
    let (scratch, issuer) = logged_in(1);
    issuer.lock().life = 3600;
    issuer.lock().is_access_revoked = true;
    for _ in 0..2 {
        assert_has(scratch.pando(&["mcp", "list"]).ok(), "ready");
        assert_eq!(issuer.lock().issued, 2);
    }
}

#[test]
fn a_token_that_the_server_refuses_early_is_renewed_during_a_conversation() {
    let (scratch, issuer) = logged_in(3600);
    let revoking = with(move |_| {
        issuer.lock().is_access_revoked = true;
        call("demo_greet", json!({}))
    });
    assert_eq!(scratch.results([call("demo_greet", json!({})), revoking]), ["Hello", "Hello"]);
}

#[test]
fn a_login_that_cannot_be_renewed_says_to_log_in_again() {
    let (scratch, issuer) = logged_in(1);
    issuer.lock().refuses_renewal = true;
    issuer.lock().is_access_revoked = true;
    assert_has(scratch.pando(&["mcp", "list"]).out, "run `pando mcp login demo`");
}
