//! Offers Pando's tools to another agent, over stdio.

use std::sync::Arc;

use pando_base::{Error, Result};
use pando_tools::GuestTools;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, RoleServer, ServerInitializeError};
use rmcp::{ErrorData, ServerHandler, ServiceExt};

const INSTRUCTIONS: &str = "Reads this project in few tokens. For a large file, call view with mode signatures or map, \
then view the range that you need. The code_* tools find definitions, uses and what a change affects. \
Whatever is cut carries a mark with an id for recall.";

struct Server(Arc<GuestTools>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pando", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.specs().map(|(spec, only_reads)| {
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name.clone(), spec.description.clone(), schema)
                .with_annotations(ToolAnnotations::new().read_only(only_reads).open_world(!only_reads))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = self.0.call(&request.name, request.arguments.unwrap_or_default(), context.ct).await;
        let result = result.ok_or_else(|| {
            let names: Vec<_> = self.0.specs().map(|(spec, _)| spec.name.as_str()).collect();
            ErrorData::invalid_params(format!("there is no such tool; pando offers {}", names.join(", ")), None)
        })?;
        let images = result.images.into_iter().map(|image| ContentBlock::image(image.base64, image.media_type));
        let content = [ContentBlock::text(result.text)].into_iter().chain(images).collect();
        Ok(if result.failed { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

/// Serves until the client closes standard input or `stop` is ready.
pub async fn offer(tools: GuestTools, stop: impl Future<Output = ()>) -> Result<()> {
    let (tools, cancel) = (Arc::new(tools), tokio_util::sync::CancellationToken::new());
    let serving = async {
        let stdio = (tokio::io::stdin(), tokio::io::stdout());
        match Server(tools.clone()).serve_with_ct(stdio, cancel.clone()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| cause.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(cause.to_string()),
        }
    };
    let ended = tokio::select! {
        ended = serving => ended,
        () = stop => Ok(()),
    };
    cancel.cancel();
    tools.close().await;
    ended.map_err(|cause| Error::unavailable(format!("the connection to the MCP client failed: {cause}")))
}
