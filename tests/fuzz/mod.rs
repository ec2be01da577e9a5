//! The parsers that we wrote, on spoilt input. None may panic, and each keeps its own promise.

mod mutate;

use std::sync::Arc;

use pando::wiring::{Parts, command_line};
use pando_base::{Notices, duration};
use pando_config::{Config, Places};
use pando_ledger::Report;
use pando_plugin::Run;
use pando_protocol::model::{Message, ModelErrorKind, Request};
use pando_shorten::filter::{self, Plan};
use parking_lot::Mutex;

use self::mutate::fuzz;
use crate::providers::service::MODELS;
use crate::providers::wire::Answer;
use crate::support::*;

fn parts(scratch: &Scratch) -> Parts {
    scratch.write(scratch.home.join(".pando.toml"), &scratch.config);
    let [config, cache] = ["config", "cache"].map(|name| scratch.home.join(name));
    let (cwd, home, data) = (scratch.work.clone(), Some(scratch.home.clone()), scratch.data.clone());
    let places = Places { cwd, home, config, data, cache, ..Places::default() };
    Parts::new(Config::load(places, false, &Notices::default()).unwrap(), Notices::default(), Default::default())
}

#[test]
fn a_duration_fits_a_clock_and_is_formatted_to_the_second() {
    fuzz(20_000, &["1h30m", "1.5h", "90s", "250ms 3µs", ".5m", "876000h"], |_, case| {
        let Some(time) = duration::parse(&String::from_utf8_lossy(case)) else { return };
        assert!(std::time::Instant::now().checked_add(time).is_some());
        assert_eq!(duration::parse(&duration::format(time)).unwrap().as_secs(), time.as_secs());
    });
}

#[test]
fn a_command_line_gets_a_plan_and_plain_words_stay_as_they_are() {
    let scratch = Scratch::new();
    let (parts, lines) = (parts(&scratch), include_str!("lines.txt").split("\n\n").collect::<Vec<_>>());
    let plugins = parts.plugins.current();
    fuzz(3000, &lines, |_, case| {
        let text = String::from_utf8_lossy(case);
        let line = filter::classify(&command_line(&text), &plugins, &parts.secrets);
        assert_eq!(line.text, text);
        if parts.pipeline.why_unfiltered(&line).is_none() {
            Plan::for_filtering(&plugins, &line);
        }
        let Ok(quoted) = shlex::try_quote(&text) else { return };
        let line = command_line(&format!("tool {quoted}")).parsed().clone();
        assert!(!line.understood || line.commands.len() == 1, "a quoted word hides commands, or shows some");
    });
}

#[test]
fn a_toml_filter_loads_and_runs_or_names_its_file() {
    let scratch = Scratch::new();
    let (parts, file) = (parts(&scratch), scratch.work.join("case.toml"));
    let ours = include_str!("filter.toml");
    let output: Arc<str> = "\x1b[1m語 start\x1b[0m\r\nnoise 12\n\nerror: é\n".repeat(9).into();
    fuzz(
        1500,
        &[ours, &format!("schema_version = 1\n{}", ours.replace("filters.all.tests", "tests.all"))],
        |_, case| {
            scratch.write(&file, case);
            match parts.plugins.load(&file) {
                Err(error) => assert_has(error.to_string(), "case.toml"),
                Ok(entries) => {
                    let run = Run { output: output.clone(), ..Run::default() };
                    for entry in entries {
                        let [first, second] = [(); 2].map(|()| entry.apply(&run, &entry.call(output.len())).ok());
                        assert_eq!(first, second);
                    }
                }
            }
        },
    );
}

#[test]
fn a_spoilt_ledger_line_costs_only_itself() {
    let good = r#"{"ts":"2026-03-04T10:00:00Z","source":"good","baseline_tokens":80,"actual_tokens":20}"#;
    let rows = [
        r#"{"ts":"2026-03-04T23:30:00.5-02:00","source":"bash","detail":"go \"t\"","baseline_tokens":9,"actual_tokens":2,"mode":"go","input_price":3.5}"#,
        r#"{"ts":"9999-12-30T00:00:00Z","source":"usage","fresh_tokens":1,"output_tokens":2,"usd":0.1}"#,
        r#"{"ts":"2026-03-04T10:00:00Z","source":"usage","fresh_tokens":9,"usd":1e308,"estimate":{"saved_tokens":-7,"saved":{"left_out":-9},"spent":{"prefix":9}}}"#,
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    fuzz(3000, &rows, |_, case| {
        std::fs::write(&file, [good.as_bytes(), case, good.as_bytes()].join(&b'\n')).unwrap();
        let report = Report::read(&[file.path().to_owned()], &Default::default()).unwrap();
        pando_ledger::json::report(&report, Some(3.0));
        let cuts = report.all_cuts();
        assert!(cuts.by_source.sorted().iter().any(|(source, tally)| *source == "good" && tally.saved() == 120));
        assert_eq!(cuts.by_day.values().map(|tally| tally.saved()).sum::<i64>(), cuts.total.saved());
    });
}

#[test]
fn a_stream_gives_whole_calls_or_an_error_and_its_reply_can_be_sent_back() {
    let (server, body) = (Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), Arc::new(Mutex::new(Vec::new())));
    let (serving, served) = (server.clone(), body.clone());
    std::thread::spawn(move || {
        let answer = || tiny_http::Response::from_data(served.lock().clone());
        serving.incoming_requests().for_each(|request| drop(request.respond(answer())))
    });
    let account = |name| format!("[Providers.{name}]\nBaseURL = 'http://{}'\nAPIKey = '{KEY}'\n", server.server_addr());
    let accounts = ["anthropic", "openai", "gemini", "openrouter"].map(account).concat();
    let scratch = Scratch::with_config(&format!("[ModelsDev]\nEnabled = false\n{accounts}"));
    let mut config = (*parts(&scratch).config).clone();
    let models = MODELS.map(|(name, _)| {
        config.agent.model = Some(name.to_owned());
        pando_providers::connect(&config).unwrap()
    });
    let answer =
        Answer { text: "Two 呼び出し".into(), commands: vec!["ls".into(), "pwd".into()], ..Answer::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let streams = MODELS.map(|(_, format)| answer.stream(format, 1));
    let ask = |which: usize, stream: &[u8]| {
        *body.lock() = stream.to_vec();
        runtime.block_on(
            models[which].reply(&Request { messages: vec![Message::user("Go")], ..Request::default() }, &|_| {}),
        )
    };
    for (which, stream) in streams.iter().enumerate() {
        let reply = ask(which, stream.as_ref()).unwrap();
        assert_eq!((&*reply.text, reply.calls.len()), ("Two 呼び出し", 2), "the stream is sound before it is spoilt");
    }
    let survivors = Mutex::new(MODELS.map(|_| 0));
    fuzz(800, &streams, |which, case| {
        let reply = match ask(which, case) {
            Ok(reply) => reply,
            // A broken stream is worth another try, and must not look like a bad key or a full window.
            Err(error) => return assert_eq!(error.kind, ModelErrorKind::Unavailable, "{error}"),
        };
        survivors.lock()[which] += 1;
        let ids: std::collections::HashSet<_> =
            reply.calls.iter().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
        assert_eq!(ids.len(), reply.calls.len(), "each call has an id of its own");
        let results =
            ids.into_iter().map(|call_id| Message::ToolResult { call_id, text: "", images: &[], failed: false });
        let messages = [Message::user("Go"), Message::Assistant(&reply)].into_iter().chain(results).collect();
        assert!(runtime.block_on(models[which].reply(&Request { messages, ..Request::default() }, &|_| {})).is_ok());
    });
    assert!(!survivors.lock().contains(&0), "in some format, no spoilt stream gave a reply to send back");
    server.unblock();
}
