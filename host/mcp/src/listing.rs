//! Reads every page of a server's tools.

use std::collections::HashSet;

use pando_plugin::external::ExternalTool;
use rmcp::model::{ClientRequest, ErrorCode, ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use crate::failure::Failure;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;
const MAX_BYTES: usize = 32 << 20;

pub(crate) async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<ExternalTool>, Failure> {
    let (mut tools, mut names, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut cursor, mut bytes) = (None, 0);
    for _ in 0..MAX_PAGES {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = match peer.send_request(ClientRequest::ListToolsRequest(request)).await {
            // It has only prompts or resources.
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(tools),
            // Read as plain JSON, so that one invalid tool does not fail the whole list.
            page => serde_json::to_value(page?).unwrap_or_default(),
        };
        let listed =
            page["tools"].as_array().ok_or_else(|| Failure::Other("its list of tools is not a list".into()))?;
        tools.extend(listed.iter().filter_map(read_tool).filter(|tool| names.insert(tool.name.clone())));
        bytes += page.to_string().len();
        if tools.len() > MAX_TOOLS || bytes > MAX_BYTES {
            break;
        }
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        if !cursor.as_ref().is_some_and(|next| !next.is_empty() && cursors.insert(next.clone())) {
            return Ok(tools);
        }
    }
    let limits = format!("{MAX_TOOLS} tools, {MAX_PAGES} pages or {} MiB", MAX_BYTES >> 20);
    Err(Failure::Other(format!("its list of tools is longer than the limit of {limits}")))
}

fn read_tool(tool: &Value) -> Option<ExternalTool> {
    let schema = &tool["inputSchema"];
    Some(ExternalTool {
        name: tool["name"].as_str().filter(|name| !name.is_empty())?.to_owned(),
        title: tool["title"].as_str().or(tool["annotations"]["title"].as_str()).map(str::to_owned),
        description: tool["description"].as_str().unwrap_or_default().to_owned(),
        parameters: if schema.is_object() { schema.clone() } else { json!({"type": "object"}) },
    })
}
