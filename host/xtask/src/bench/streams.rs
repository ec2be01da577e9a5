//! Reading a provider's stream, as one large event and as many small ones.

use anyhow::{Context, Result};
use serde_json::json;
use tiny_http::{Header, Response, Server};

use super::{Bench, cost_of, median};

const SMALL: usize = 1_000_000;
const WORD: &str = " word";

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    for (what, is_one_event) in [("a reply of 10 MB in one event", true), ("the same in events of 100 bytes", false)] {
        let time = |bytes: usize| cpu_ms(bench, bytes, if is_one_event { bytes } else { 100 });
        let (small, large) = (time(SMALL)?, time(10 * SMALL)?);
        bench.report(what, large, "ms", None);
        bench.report_growth(small, large);
    }
    Ok(())
}

fn cpu_ms(bench: &Bench, bytes: usize, bytes_an_event: usize) -> Result<f64> {
    let piece = json!({ "choices": [{ "delta": { "content": WORD.repeat(bytes_an_event / WORD.len()) } }] });
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] });
    let body = format!("data: {piece}\n\n").repeat(bytes / bytes_an_event) + &format!("data: {end}\n\n");
    let server = Server::http("127.0.0.1:0").map_err(anyhow::Error::from_boxed)?;
    let mut pando = bench.command(&bench.pando()?, bench.folder());
    pando.args(["--quiet", "--model", "openai-compatible.scripted", "-p", "Hi"]);
    pando.env("OPENAI_COMPATIBLE_BASE_URL", format!("http://{}/v1", server.server_addr()));
    let stream: Header = "content-type: text/event-stream".parse().ok().context("the header is wrong")?;
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            // A run whose request fails, fails too.
            let _ = request.respond(Response::from_data(body.clone()).with_header(stream.clone()));
        }
    });
    Ok(median((0..3).map(|_| Ok(cost_of(&mut pando)?.cpu_ms)).collect::<Result<Vec<_>>>()?))
}
