//! A call of an MCP server's tool, or of one in the user's Lua script.

use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result};
use pando_ledger::{Saving, Source};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::{Access, Call, Context, Output, Tool, capabilities};
use crate::external::ExternalResult;
use crate::output;
use crate::provider::ToolSpec;

/// Arguments by these names are taken for command lines, which patterns and rules may refuse.
const COMMAND_ARGUMENTS: [&str; 3] = ["command", "cmd", "script"];

const MOST_IMAGES: usize = 8;

#[derive(Clone)]
pub(crate) enum Origin {
    Server(String),
    Script,
}

#[derive(Clone)]
struct External {
    /// As the model calls it, and as its source does.
    name: String,
    own_name: String,
    origin: Origin,
    arguments: Map<String, Value>,
}

pub(crate) fn external(spec: ToolSpec, origin: Origin, own_name: &str) -> Tool {
    let call = External { name: spec.name.clone(), own_name: own_name.to_owned(), origin, arguments: Map::new() };
    Tool { spec, parse: Box::new(move |arguments| Ok(Box::new(External { arguments, ..call.clone() }))) }
}

#[async_trait]
impl Call for External {
    fn title(&self) -> String {
        Value::from(self.arguments.clone()).to_string()
    }

    fn access(&self, context: &Context) -> Access {
        if matches!(self.origin, Origin::Script) && context.host.config.lua.capabilities.is_empty() {
            return Access::Nothing;
        }
        let command = COMMAND_ARGUMENTS.iter().find_map(|name| self.arguments.get(*name)?.as_str());
        Access::Tool { name: self.name.clone(), command: command.map(str::to_owned) }
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let host = &context.host;
        let result = stop
            .run_until_cancelled(self.ask(&context, &stop))
            .await
            .unwrap_or_else(|| Err(Error::cancelled("cancelled")));
        let ExternalResult { text, images, failed } =
            result.map_err(|error| Error::invalid(host.secrets.redact(&error.to_string())))?;
        // Filters know it as the command `tool NAME`.
        let mut shortened =
            output::shorten(host, &format!("tool {}", self.name), failed.into(), host.secrets.redact(&text).as_bytes());
        let relabel = |saving: Saving| {
            Saving { source: if saving.source == Source::Bash { Source::Tool } else { saving.source }, ..saving }
                .detail(&self.name)
        };
        shortened.saving = shortened.saving.map(relabel);
        let mut output = Output { failed, ..shortened.into() };
        for bytes in images.into_iter().take(MOST_IMAGES) {
            let loaded = crate::images::prepare(host, bytes, &format!("from {}", self.name), &self.name);
            output.text.extend([
                "\n",
                &loaded.as_ref().map_or_else(|error| format!("[{error}]"), |loaded| loaded.caption.clone()),
            ]);
            output.images.extend(loaded.map(|loaded| loaded.image));
        }
        if failed {
            output.text.insert_str(0, "Error: ");
        } else if output.text.is_empty() {
            output.text = "[no output]".to_owned();
        }
        Ok(output)
    }
}

impl External {
    async fn ask(&self, context: &Arc<Context>, stop: &CancellationToken) -> Result<ExternalResult> {
        let (host, gone) = (&context.host, || Error::invalid(format!("the source of {} is not set up", self.name)));
        if let Origin::Server(server) = &self.origin {
            if host.config.gateway.is_some() {
                host.or_warn(host.store.note_tool_call(&self.name));
            }
            return host.servers.as_ref().ok_or_else(gone)?.call(server, &self.own_name, self.arguments.clone()).await;
        }
        // Go Pando's engine and its example script disagree on where the arguments are.
        let given = json!({
            "tool_name": self.own_name,
            "arguments": self.arguments,
            "parameters": { "arguments": self.arguments, "session_id": context.session_id },
        });
        let (script, time, granted) = (
            host.script_tools.clone().ok_or_else(gone)?,
            host.config.lua.timeout,
            capabilities::granted(context, stop),
        );
        tokio::task::spawn_blocking(move || script.call(given, time, granted))
            .await
            .map_err(|cause| Error::system(format!("the tool stopped: {cause}")))?
    }
}
