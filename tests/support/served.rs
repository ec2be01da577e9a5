//! A run of `pando serve`, and requests to it that a browser would not always send.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Model, Running, Scratch};

pub(crate) struct Served {
    pub process: Running,
    pub url: String,
    pub address: String,
    pub token: String,
}

pub(crate) struct Response {
    pub status: u16,
    pub head: String,
    body: BufReader<TcpStream>,
}

impl Served {
    pub(crate) fn start(scratch: &Scratch, model: Option<&Model>) -> Self {
        let mut child = scratch.command(model, &["serve", "--port", "0"]).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().expect("it prints its address").unwrap();
        let (address, token) = url.trim_start_matches("http://").split_once("/#token=").unwrap();
        Self { process: Running(child), address: address.to_owned(), token: token.to_owned(), url }
    }

    /// `request` is a method and a path. HTTP/1.0 keeps the answer free of chunks.
    pub(crate) fn raw(&self, request: &str, headers: &str, body: &str) -> Response {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        // It may answer before it has read all.
        let _ = stream.write_all(
            format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        );
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > 2 {}
        Response { status: head[9..12].parse().unwrap(), head, body }
    }

    pub(crate) fn headers(&self) -> String {
        format!("Host: {}\r\nX-Pando-Token: {}\r\n", self.address, self.token)
    }

    /// `route` is what follows `/api/v1/`.
    pub(crate) fn send(&self, method: &str, route: &str, body: Value) -> Response {
        self.raw(&format!("{method} /api/v1/{route}"), &self.headers(), &body.to_string())
    }

    pub(crate) fn get(&self, route: &str) -> Response {
        self.raw(&format!("GET /api/v1/{route}"), &self.headers(), "")
    }

    /// Gives the conversation's id, and the events that follow.
    pub(crate) fn chat(&self, id: &str, prompt: &str) -> (String, Response) {
        let mut events = self.send("POST", "chat/stream", json!({ "sessionId": id, "prompt": prompt }));
        (events.next("session")["sessionId"].as_str().unwrap().to_owned(), events)
    }
}

impl Response {
    pub(crate) fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    #[track_caller]
    pub(crate) fn json(self, status: u16) -> Value {
        let (given, text) = (self.status, self.text());
        assert_eq!(given, status, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    /// The data of the next event of this name.
    #[track_caller]
    pub(crate) fn next(&mut self, name: &str) -> Value {
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines.find(|line| *line == format!("event: {name}")).unwrap_or_else(|| panic!("no event {name} came"));
        serde_json::from_str(&lines.next().unwrap()["data: ".len()..]).unwrap()
    }
}
