//! A call of an MCP server's tool, or of one in the user's Lua script.

use std::sync::Arc;

use async_trait::async_trait;
use pando_base::{Error, Result};
use pando_plugin::external::{ExternalResult, ScriptTools};
use pando_protocol::model::ToolSpec;
use pando_session::tool::{Access, Call, CallContext, ToolOutput};
use pando_shell::{LazyLine, ShellParser};
use pando_shorten::Raw;
use serde_json::{Value, json};

use crate::servers::Servers;
use crate::tool::{Arguments, on_blocking_thread};
use crate::{Capabilities, Favourites, ImageLoader, Tool};

/// Arguments by these names are taken for command lines, which patterns and rules may refuse.
const COMMAND_ARGUMENTS: [&str; 3] = ["command", "cmd", "script"];
const MOST_IMAGES: usize = 8;

/// The sources of tools that Pando did not write, and what their calls need.
pub struct OutsideTools {
    /// `None` where the config has no server.
    pub servers: Option<Arc<dyn Servers>>,
    pub script: Option<Script>,
    /// `None` unless `[MCPGateway]` is on.
    pub favourites: Option<Favourites>,
    pub parser: Arc<dyn ShellParser>,
    pub images: ImageLoader,
}

/// The user's Lua script.
#[derive(Clone)]
pub struct Script {
    pub tools: Arc<dyn ScriptTools>,
    pub capabilities: Capabilities,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Server(Arc<dyn Servers>, String),
    Script(Script),
}

struct External {
    /// As the model calls it.
    name: String,
    /// As its source calls it.
    own_name: String,
    origin: Origin,
    outside: Arc<OutsideTools>,
    arguments: Arguments,
}

pub(crate) fn tool(spec: ToolSpec, own_name: &str, origin: Origin, outside: Arc<OutsideTools>) -> Tool {
    let (name, own_name) = (spec.name.clone(), own_name.to_owned());
    Tool::with_spec(spec, move |arguments| External {
        name: name.clone(),
        own_name: own_name.clone(),
        origin: origin.clone(),
        outside: outside.clone(),
        arguments,
    })
}

#[async_trait]
impl Call for External {
    fn title(&self) -> String {
        Value::from(self.arguments.clone()).to_string()
    }

    fn access(&self) -> Access {
        if matches!(&self.origin, Origin::Script(script) if script.capabilities.config.lua.capabilities.is_empty()) {
            return Access::Nothing;
        }
        let command = COMMAND_ARGUMENTS.iter().find_map(|name| self.arguments.get(*name)?.as_str());
        Access::Tool {
            name: self.name.clone(),
            command: command.map(|line| LazyLine::new(line, self.outside.parser.clone())),
        }
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let result = context.stop.run_until_cancelled(self.ask(&context)).await;
        let result = result.unwrap_or_else(|| Err(Error::cancelled("cancelled")))?;
        on_blocking_thread(move || Ok(self.output(result))).await
    }
}

impl External {
    async fn ask(&self, context: &CallContext) -> Result<ExternalResult> {
        match &self.origin {
            Origin::Server(servers, server) => {
                if let Some(favourites) = self.outside.favourites.clone() {
                    let name = self.name.clone();
                    pando_session::blocking::off_thread(move || favourites.note_call(&name)).await;
                }
                servers.call(server, &self.own_name, self.arguments.clone()).await
            }
            Origin::Script(Script { tools, capabilities }) => {
                // Go Pando's engine and its example script disagree on where the arguments are.
                let given = json!({
                    "tool_name": self.own_name,
                    "arguments": self.arguments,
                    "parameters": { "arguments": self.arguments, "session_id": context.session_id },
                });
                let (tools, time, granted) =
                    (tools.clone(), capabilities.config.lua.timeout, capabilities.granted(&context.stop));
                on_blocking_thread(move || tools.call(given, time, granted)).await
            }
        }
    }

    fn output(&self, ExternalResult { text, images, failed }: ExternalResult) -> ToolOutput {
        let text = if text.is_empty() && images.is_empty() && !failed { "[no output]".to_owned() } else { text };
        let mut output = ToolOutput::from(Raw::Outside { tool: self.name.clone(), text, failed });
        for bytes in images.into_iter().take(MOST_IMAGES) {
            match self.outside.images.prepare(bytes, &format!("from {}", self.name), &self.name) {
                Ok(loaded) => {
                    output.result.footer += &format!("\n{}", loaded.caption);
                    output.images.push(loaded.image);
                }
                Err(error) => output.result.footer += &format!("\n[{error}]"),
            }
        }
        output
    }
}
