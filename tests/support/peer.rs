//! The other end of a run that speaks JSON-RPC on stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Running;

/// Gives the result for a request, by its method and parameters.
type Answer = Box<dyn FnMut(&str, &Value) -> Value>;

pub(crate) struct Peer {
    pub process: Running,
    lines: mpsc::Receiver<String>,
    last_id: u64,
    /// Every message so far.
    pub heard: Vec<Value>,
    pub answer: Answer,
}

impl Peer {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let ((sender, lines), stdout) = (mpsc::channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let answer = Box::new(|method: &str, _: &Value| panic!("{method} was not expected"));
        Self { process: Running(child), lines, last_id: 0, heard: Vec::new(), answer }
    }

    pub(crate) fn write(&mut self, line: &str) {
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Gives its id.
    pub(crate) fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }).to_string());
        self.last_id
    }

    /// The response, with its `result` or `error`.
    #[track_caller]
    pub(crate) fn end(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.end(id)
    }

    #[track_caller]
    pub(crate) fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        while !self.heard.iter().any(&is_wanted) {
            let Ok(line) = self.lines.recv_timeout(Duration::from_secs(60)) else {
                panic!("nothing came after {:#?}", self.heard)
            };
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("stdout holds {line}"));
            if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                let result = (self.answer)(method, &message["params"]);
                self.write(&json!({ "jsonrpc": "2.0", "id": id, "result": result }).to_string());
            }
            self.heard.push(message);
        }
        self.heard.iter().find(|message| is_wanted(message)).unwrap().clone()
    }

    /// Closes its input, at which it must end well.
    pub(crate) fn leave(mut self) {
        drop(self.process.0.stdin.take());
        assert!(self.process.0.wait().unwrap().success());
    }
}
