//! A provider on loopback that speaks whichever format the path names, and sends each byte as a chunk of its own.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::rules;
use super::wire::{Answer, Format, SIGNATURE};
use crate::support::{KEY, Scratch};

/// A model of each format.
pub(crate) const MODELS: [(&str, Format); 4] = [
    ("openrouter.anthropic/claude-sonnet-4.6", Format::Chat),
    ("anthropic.claude-sonnet-4-6", Format::Messages),
    ("openai.gpt-5.4", Format::Responses),
    ("gemini.gemini-3.5-flash", Format::Gemini),
];

#[derive(Clone)]
pub(super) enum Act {
    Answer(Answer),
    Json(u16, Value),
    /// The body of an event stream.
    Raw(String),
}

pub(super) fn says(text: &str) -> Act {
    Act::Answer(Answer { text: text.into(), ..Answer::default() })
}

pub(super) fn runs(commands: &[&str]) -> Act {
    let commands = commands.iter().map(ToString::to_string).collect();
    Act::Answer(Answer { text: "Voilà 語".into(), commands, ..Answer::default() })
}

pub(super) fn fails(status: u16, message: &str) -> Act {
    Act::Json(status, json!({ "error": { "message": message } }))
}

impl Act {
    /// The same answer, to a request of this many more tokens.
    pub(super) fn after_input(self, more_input: u64) -> Self {
        let Self::Answer(answer) = self else { panic!("only an answer has usage") };
        Self::Answer(Answer { more_input, ..answer })
    }
}

/// One chunk of the chat format that ends a reply.
pub(super) fn chunk(delta: Value, usage: Value) -> Act {
    Act::Raw(format!(
        "data: {}\n\n",
        json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }], "usage": usage })
    ))
}

#[derive(Clone)]
pub(super) struct Seen {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub text: String,
    pub body: Value,
}

#[derive(Default)]
struct State {
    script: VecDeque<Act>,
    seen: Vec<Seen>,
    refused: Vec<&'static str>,
}

pub(super) struct Service {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Service {
    /// Past the end of its script, it says "Done.".
    pub(super) fn start(script: impl IntoIterator<Item = Act>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { script: script.into_iter().collect(), ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|client| serve(client, &shared)));
        Self { url, state }
    }

    /// The requests so far, none of which may have broken a rule.
    #[track_caller]
    pub(super) fn seen(&self) -> Vec<Seen> {
        assert_eq!(self.refused(), [""; 0]);
        self.state.lock().seen.clone()
    }

    /// Those of them that asked a model.
    #[track_caller]
    pub(super) fn asked(&self) -> Vec<Seen> {
        self.seen().into_iter().filter(|request| format_of(&request.path).is_some()).collect()
    }

    /// The rules that were broken since this was last asked.
    pub(super) fn refused(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.state.lock().refused)
    }

    /// A home in which these provider types are this service.
    pub(super) fn scratch(&self, more_config: &str) -> Scratch {
        let account = |name| format!("[Providers.{name}]\nBaseURL = '{}'\nAPIKey = '{KEY}'\n", self.url);
        let hosted = ["anthropic", "openai", "gemini", "openrouter", "copilot", "groq", "deepseek", "mistral"];
        let local = ["ollama", "llama-cpp", "lmstudio", "local", "openai-compatible"];
        let accounts: String = hosted.into_iter().chain(local).map(account).collect();
        Scratch::with_config(&format!("{more_config}\n[ModelsDev]\nEnabled = false\n{accounts}"))
    }
}

fn serve(mut client: TcpStream, state: &Mutex<State>) {
    let Some(seen) = read(&client) else { return };
    let (status, kind, body) = answer(seen, &mut state.lock());
    let head = format!(
        "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n"
    );
    let chunks = body.bytes().flat_map(|byte| [b'1', b'\r', b'\n', byte, b'\r', b'\n']);
    // The client may have gone.
    let _ = client.write_all(&head.bytes().chain(chunks).chain(*b"0\r\n\r\n").collect::<Vec<_>>());
}

fn read(client: &TcpStream) -> Option<Seen> {
    let mut reader = BufReader::new(client);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers = head.iter().skip(1).filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut text = String::new();
    reader.take(headers.get("content-length").map_or(0, |it| it.parse().unwrap())).read_to_string(&mut text).ok()?;
    let body = serde_json::from_str(&text).unwrap_or_default();
    Some(Seen { path: head.first()?.split(' ').nth(1)?.to_owned(), headers, text, body })
}

fn format_of(path: &str) -> Option<Format> {
    let routes = [
        ("/chat/completions", Format::Chat),
        ("/v1/messages", Format::Messages),
        (":streamRawPredict", Format::Messages),
        ("/responses", Format::Responses),
        (":streamGenerateContent?alt=sse", Format::Gemini),
    ];
    routes.into_iter().find(|(route, _)| path.contains(route)).map(|(_, format)| format)
}

fn answer(seen: Seen, state: &mut State) -> (u16, &'static str, String) {
    let format = format_of(&seen.path);
    let verdict = format.map_or(Ok(()), |format| rules::check(format, &seen.path, &seen.body));
    let signature = rules::signature(&seen.body, usize::MAX);
    state.seen.push(seen);
    state.refused.extend(verdict.err());
    let act = match verdict {
        // A request for a list or a window takes no reply from the script.
        Ok(()) if format.is_none() && !matches!(state.script.front(), Some(Act::Json(..))) => says(""),
        Ok(()) => state.script.pop_front().unwrap_or_else(|| says("Done.")),
        Err(rule) => Act::Json(400, json!({ "error": { "message": rule } })),
    };
    match (act, format) {
        (Act::Json(status, body), _) => (status, "application/json", body.to_string()),
        (Act::Raw(body), _) => (200, "text/event-stream", body),
        (Act::Answer(answer), Some(format)) => {
            (200, "text/event-stream", answer.stream(format, state.seen.len()).replace(SIGNATURE, &signature))
        }
        (Act::Answer(_), None) => (404, "application/json", "{}".into()),
    }
}
