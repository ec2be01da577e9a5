//! Asks a local server for the window that it really has, at the address that the person gave.

use std::time::Duration;

use pando_protocol::model::ModelError;
use serde_json::{Value, json};

use crate::http::Endpoint;
use crate::offer::LONGEST_LOOK_UP;

const LONGEST_LOAD: Duration = Duration::from_mins(5);
/// In less, a task of a few files is compacted again and again.
const SMALLEST_USEFUL: u64 = 16_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Server {
    LlamaCpp,
    LmStudio,
    Ollama,
}

pub(crate) enum Window {
    Tokens(u64, Server),
    /// The server is down, or has not loaded the model.
    NotYet,
    Unknown,
}

impl Server {
    pub(crate) const ALL: [Self; 3] = [Self::LlamaCpp, Self::LmStudio, Self::Ollama];

    /// For an account that does not say what its server is.
    pub(crate) fn usually_on(port: Option<u16>) -> &'static [Self] {
        match port {
            Some(8080) => &[Self::LlamaCpp],
            Some(1234) => &[Self::LmStudio],
            Some(11434) => &[Self::Ollama],
            _ => &[],
        }
    }

    fn how_to_widen(self) -> &'static str {
        match self {
            Self::LlamaCpp => "start llama-server with -c 32768 or more",
            Self::LmStudio => "load it with a context length of 32768 or more",
            Self::Ollama => "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more",
        }
    }

    /// `configured` is the person's `ContextWindow`.
    pub(crate) fn warning(self, id: &str, window: u64, configured: Option<usize>) -> Option<String> {
        let problem = match configured {
            Some(configured) if configured as u64 > window => format!("less than the ContextWindow of {configured}"),
            _ if window < SMALLEST_USEFUL => "too small for most tasks".to_owned(),
            _ => return None,
        };
        Some(format!("the server gives {id} a window of {window} tokens, {problem}; {}", self.how_to_widen()))
    }

    async fn ask(self, root: &Endpoint, id: &str) -> Result<Window, ModelError> {
        let found = |tokens: &Value| tokens.as_u64().filter(|tokens| *tokens > 0).map(|it| Window::Tokens(it, self));
        Ok(match self {
            Self::LlamaCpp => {
                // A server of several models needs the name, and any other ignores it.
                let props = root.with_query("model", id).fetch_json("/props", None, LONGEST_LOOK_UP).await?;
                found(&props["default_generation_settings"]["n_ctx"]).unwrap_or(Window::Unknown)
            }
            Self::LmStudio => {
                let list = root.fetch_json("/api/v0/models", None, LONGEST_LOOK_UP).await?;
                let model = list["data"].as_array().into_iter().flatten().find(|model| model["id"] == id);
                model.map_or(Window::Unknown, |model| found(&model["loaded_context_length"]).unwrap_or(Window::NotYet))
            }
            Self::Ollama => {
                let running = async || root.fetch_json("/api/ps", None, LONGEST_LOOK_UP).await;
                let mut list = running().await?;
                if list["models"].is_array() && ollamas(&list, id).is_none() {
                    // Only a loaded model has a window. A request without a prompt loads it, as the first one would.
                    root.fetch_json("/api/generate", Some(&json!({ "model": id, "stream": false })), LONGEST_LOAD)
                        .await?;
                    list = running().await?;
                }
                ollamas(&list, id).and_then(|model| found(&model["context_length"])).unwrap_or(Window::Unknown)
            }
        })
    }
}

fn ollamas<'a>(running: &'a Value, id: &str) -> Option<&'a Value> {
    let is_it = |name: &str| name.trim_end_matches(":latest").eq_ignore_ascii_case(id.trim_end_matches(":latest"));
    running["models"].as_array()?.iter().find(|model| model["name"].as_str().is_some_and(is_it))
}

/// Asks as each of `servers` would be asked, until one answers.
pub(crate) async fn window(servers: &[Server], root: &Endpoint, id: &str) -> Window {
    for server in servers {
        match server.ask(root, id).await {
            // llama.cpp answers 503 while it loads.
            Err(error) if error.is_unreachable || error.status == Some(503) => return Window::NotYet,
            Ok(Window::Unknown) | Err(_) => {}
            Ok(window) => return window,
        }
    }
    Window::Unknown
}
