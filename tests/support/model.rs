//! A scripted model that speaks OpenAI's chat format on loopback.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub(crate) const MODEL: &str = "openai-compatible.scripted";
pub(crate) const SUMMARY: &str = "A summary of the work so far.";

/// What the model does with one request.
#[derive(Clone)]
pub(crate) enum Step {
    Say(String),
    /// Names, and arguments as JSON text.
    Calls(Vec<(String, String)>),
    /// An HTTP status with its body.
    Fail(u16, String),
    /// The body of an event stream.
    Raw(String),
    /// Decides when the request is there.
    With(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

pub(crate) fn say(text: &str) -> Step {
    Step::Say(text.to_owned())
}

pub(crate) fn call(tool: &str, arguments: Value) -> Step {
    Step::Calls(vec![(tool.to_owned(), arguments.to_string())])
}

pub(crate) fn bash(command: &str) -> Step {
    call("bash", json!({ "command": command }))
}

pub(crate) fn view(path: &str) -> Step {
    call("view", json!({ "file_path": path }))
}

pub(crate) fn view_as(path: &str, mode: &str) -> Step {
    call("view", json!({ "file_path": path, "mode": mode }))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Step {
    call("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

pub(crate) fn write(path: &str, content: &str) -> Step {
    call("write", json!({ "file_path": path, "content": content }))
}

pub(crate) fn fail(status: u16, message: &str) -> Step {
    Step::Fail(status, json!({ "error": { "message": message } }).to_string())
}

pub(crate) fn with(decide: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    Step::With(Arc::new(decide))
}

#[derive(Clone)]
pub(crate) struct Request(pub Value);

impl Request {
    pub(crate) fn messages(&self) -> &[Value] {
        self.0["messages"].as_array().unwrap()
    }

    /// The content of each message of a role.
    pub(crate) fn of_role(&self, role: &str) -> Vec<String> {
        let own = self.messages().iter().filter(|message| message["role"] == role);
        own.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn last(&self, role: &str) -> String {
        self.of_role(role).pop().unwrap_or_default()
    }

    pub(crate) fn text(&self) -> String {
        self.messages().iter().filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// Real services refuse a request in which a call lacks its result.
    fn is_whole(&self) -> bool {
        let calls = self.messages().iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let results = self.messages().iter().filter(|message| message["role"] == "tool");
        calls.map(|call| &call["id"]).eq(results.map(|result| &result["tool_call_id"]))
    }
}

pub(crate) struct Model {
    pub url: String,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// Plays the steps in order. A request without tools asks for a summary, and takes no step.
    pub(crate) fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with_summary(steps, say(SUMMARY))
    }

    pub(crate) fn with_summary(steps: impl IntoIterator<Item = Step>, summary: Step) -> Self {
        let usage = |request: &Request, _: &Value| json!({ "prompt_tokens": request.0.to_string().len() / 4, "completion_tokens": 20 });
        Self::with_usage(steps, summary, usage)
    }

    /// `usage` counts a request and the message that answers it.
    pub(crate) fn with_usage(
        steps: impl IntoIterator<Item = Step>,
        summary: Step,
        usage: impl Fn(&Request, &Value) -> Value + Send + 'static,
    ) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model =
            Self { url: format!("http://{}", server.server_addr()), server: server.clone(), requests: Arc::default() };
        let (mut steps, requests) = (steps.into_iter().collect::<Vec<_>>().into_iter(), model.requests.clone());
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let Ok(request) = serde_json::from_reader(incoming.as_reader()).map(Request) else { continue };
                requests.lock().push(request.clone());
                let step = match request.0["tools"].is_array() {
                    _ if !request.is_whole() => fail(400, "a tool call has no result"),
                    true => steps.next().unwrap_or_else(|| say("Nothing more to add.")),
                    false => summary.clone(),
                };
                let (status, body) = answer(step, &request, &usage);
                let headers = ["retry-after: 0", "connection: close"].map(|header| header.parse::<Header>().unwrap());
                // The client may have been stopped.
                let _ = incoming.respond(Response::new(
                    status.into(),
                    headers.into(),
                    body.as_bytes(),
                    Some(body.len()),
                    None,
                ));
            }
        });
        model
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    pub(crate) fn last_request(&self) -> Request {
        self.requests().pop().expect("a request was made")
    }

    /// What each tool call gave the model when it was made.
    pub(crate) fn results(&self) -> Vec<String> {
        let fresh = |request: &Request| {
            let newest = request.messages().iter().rev().skip_while(|message| {
                message["role"] == "user" && message["content"].as_str().unwrap().starts_with('[')
            });
            let mut results: Vec<_> = newest
                .take_while(|message| message["role"] == "tool")
                .map(|message| message["content"].as_str().unwrap().to_owned())
                .collect();
            results.reverse();
            results
        };
        self.requests().iter().flat_map(fresh).collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(step: Step, request: &Request, usage: &dyn Fn(&Request, &Value) -> Value) -> (u16, String) {
    let delta = match step {
        Step::With(decide) => return answer(decide(request), request, usage),
        Step::Fail(status, body) => return (status, body),
        Step::Raw(body) => return (200, body),
        Step::Say(text) => json!({ "content": text }),
        Step::Calls(calls) => {
            let id = |index| format!("call_{}_{index}", request.messages().len());
            let call = |(index, (name, arguments))| json!({ "index": index, "id": id(index), "function": { "name": name, "arguments": arguments } });
            json!({ "tool_calls": calls.into_iter().enumerate().map(call).collect::<Value>() })
        }
    };
    let usage = usage(request, &delta);
    let chunks = [
        json!({ "choices": [{ "delta": delta }] }),
        json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": usage }),
    ];
    (200, format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunks[0], chunks[1]))
}
