//! The `fetch` tool, against a site on loopback.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::support::*;

const PAGE: &str = "<!doctype html><title>Tab</title><style>p{}</style><nav>Menu</nav><div role=navigation>Crumbs</div>\
    <h1>Guide</h1><script>track()</script><p>See <a href='../api?x=1'>the  API</a> &amp; more.</p><ul><li>one<li>two</ul>";

struct Site {
    url: String,
    server: Arc<Server>,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let site =
            Self { url: format!("http://{}", server.server_addr()), server: server.clone(), asked: Arc::default() };
        let (asked, elsewhere) = (site.asked.clone(), site.url.replace("127.0.0.1", "localhost"));
        std::thread::spawn(move || {
            let mut unanswered = Vec::new();
            for request in server.incoming_requests() {
                asked.lock().push(request.url().to_owned());
                let html = "content-type: text/html";
                let (status, header, body): (u16, &str, Vec<u8>) = match request.url() {
                    "/docs/guide" => (200, html, PAGE.into()),
                    "/moved" => (301, "location: docs/guide", vec![]),
                    "/away" => (302, &format!("location: {elsewhere}/docs/guide"), vec![]),
                    "/loop" => (302, "location: /loop", vec![]),
                    "/data" => (200, "content-type: application/json", r#"{"a_b": "<i>"}"#.into()),
                    "/binary" => (200, "content-type: application/octet-stream", b"\x7fELF\0\0".into()),
                    "/huge" => (200, html, vec![b'a'; 11 << 20]),
                    "/long" => (200, "content-type: text/plain", format!("{}{KEY}", "é line\n".repeat(9000)).into()),
                    "/silent" => {
                        unanswered.push(request);
                        continue;
                    }
                    _ => (404, html, "<p>No such page</p>".into()),
                };
                let response = Response::from_data(body).with_header(header.parse::<Header>().unwrap());
                // The client hangs up on what is too large.
                let _ = request.respond(response.with_status_code(status));
            }
        });
        site
    }

    fn fetch(&self, path: &str, mut arguments: Value) -> Step {
        arguments["url"] = format!("{}{path}", self.url).into();
        call("fetch", arguments)
    }

    fn get(&self, path: &str) -> Step {
        self.fetch(path, json!({}))
    }

    fn asked(&self) -> Vec<String> {
        self.asked.lock().clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

#[test]
fn a_page_comes_in_each_format() {
    let site = Site::start();
    let formatted = |path, format| site.fetch(path, json!({ "format": format }));
    let results = Scratch::new().results([
        site.get("/moved"),
        formatted("/docs/guide", "text"),
        formatted("/docs/guide", "html"),
        formatted("/data", "auto"),
        formatted("/docs/guide", "json"),
    ]);
    assert_eq!(results[0], format!("# Guide\n\nSee [the API]({}/api?x=1) \\& more.\n\n- one\n- two", site.url));
    assert_eq!(results[1..4], ["Guide\nSee the API & more.\none\ntwo\n", PAGE, r#"{"a_b": "<i>"}"#]);
    assert_has(&results[4], "it is not JSON");
}

#[test]
fn what_cannot_be_given_says_why() {
    let site = Site::start();
    let cases = [
        (site.get("/gone"), "HTTP 404 Not Found\nNo such page"),
        (site.get("/loop"), "redirects more than 10 times"),
        (site.get("/binary"), "it is binary (application/octet-stream)"),
        (site.get("/huge"), "larger than 10 MiB"),
        (site.fetch("/silent", json!({ "timeout": 1 })), "it took over 1 s"),
        (call("fetch", json!({ "url": "file:///notes.txt" })), "start with http:// or https://"),
    ];
    let results = Scratch::new().results(cases.iter().map(|(step, _)| step.clone()));
    cases.iter().enumerate().for_each(|(index, (_, reason))| assert_has(&results[index], reason));
}

#[test]
fn each_host_needs_its_own_permission() {
    let (site, scratch) = (Site::start(), Scratch::new());
    let (_, model) = scratch.play(&["-p", "Read"], [site.get("/data")]);
    assert_has(&model.results()[0], "needs permission");
    let other = format!("{}/docs/guide", site.url.replace("127.0.0.1", "localhost"));
    let steps = [site.get("/away"), call("fetch", json!({ "url": other }))];
    let (_, model) = scratch.play(&["--allow", "fetch(127.0.0.1)", "-p", "Read"], steps);
    assert_has(&model.results()[0], &format!("another host. To follow, fetch {other}"));
    assert_has(&model.results()[1], "needs permission");
    let denying = Scratch::with_config("[Permissions]\nDeny = ['fetch(127.0.0.1)']");
    assert_has(&denying.results([site.get("/data")])[0], "denies it");
    assert_eq!(site.asked(), ["/away"]);
}

#[test]
fn a_key_goes_neither_out_nor_in_and_what_is_cut_can_be_recalled() {
    let (site, scratch) = (Site::start(), Scratch::new());
    let results = scratch.results([
        site.get(&format!("/data?key={KEY}")),
        site.get(&format!("/data?key={}", KEY.replace('-', "%2d"))),
        site.get("/long"),
        site.fetch("/long", json!({ "max_length": 3 })),
    ]);
    results[..2].iter().for_each(|result| assert_has(result, "holds one of Pando's keys"));
    assert_eq!(site.asked(), ["/long", "/long"]);
    assert!(results[2].len() <= 30_000 && results[3].starts_with("é l\n["), "{}", results[3]);
    for result in &results[2..] {
        let whole = scratch.pando(&["recall", &recall_id(result)]).ok();
        assert_eq!(whole, "é line\n".repeat(9000) + "[redacted by pando]");
    }
}

#[test]
fn a_proxy_is_used() {
    let (site, proxy, mut scratch) = (Site::start(), Site::start(), Scratch::new());
    scratch.variables =
        vec![("HTTP_PROXY".to_owned(), proxy.url.clone()), ("NO_PROXY".to_owned(), "127.0.0.1".to_owned())];
    let url = format!("{}/data", site.url.replace("127.0.0.1", "localhost"));
    scratch.results([call("fetch", json!({ "url": url }))]);
    assert_eq!((proxy.asked(), site.asked()), (vec![url], vec![]));
}
