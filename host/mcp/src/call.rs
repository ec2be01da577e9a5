//! One call of a tool, with its time limit and its cancellation.

use std::time::Duration;

use pando_plugin::external::ExternalResult;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::content::read_result;
use crate::failure::{Failure, Redaction};

/// A server that has stopped reading never receives the cancellation.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) type Reply = oneshot::Sender<Result<ExternalResult, String>>;

pub(crate) struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: Map<String, Value>,
    pub(crate) reply: Reply,
}

pub(crate) enum Outcome {
    Answered,
    /// It timed out, or its caller stopped waiting.
    GivenUp,
    /// The caller still needs a reply, which is sent once it is known why the server ended.
    Lost(Reply, Failure),
}

impl Call {
    pub(crate) async fn send(self, peer: Peer<RoleClient>, limit: Duration, redaction: Redaction) -> Outcome {
        let Self { tool, arguments, mut reply } = self;
        let mut params = CallToolRequestParams::new(tool.clone());
        params.arguments = Some(arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let mut sent = None;
        let exchange = async {
            let handle = sent.insert(peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?);
            (&mut handle.rx).await.unwrap_or(Err(ServiceError::TransportClosed))
        };
        let response = tokio::select! {
            biased;
            () = reply.closed() => Err("the caller cancelled it"),
            response = exchange => Ok(response),
            () = sleep(limit) => Err("it timed out"),
        };
        let answer = match response.map(|response| response.map_err(Failure::from)) {
            Ok(Ok(result)) => read_result(&serde_json::to_value(result).unwrap_or_default()),
            Ok(Err(Failure::Other(cause) | Failure::Refused(cause))) => Err(redaction.apply(&cause)),
            Ok(Err(failure)) => return Outcome::Lost(reply, failure),
            Err(reason) => {
                let _ = reply.send(Err(format!("{tool} gave no answer within {limit:?}, and was cancelled")));
                if let Some(handle) = sent {
                    let _ = timeout(CANCEL_TIMEOUT, handle.cancel(Some(reason.into()))).await;
                }
                return Outcome::GivenUp;
            }
        };
        let _ = reply.send(answer.map_err(|cause| format!("{tool} failed: {cause}")));
        Outcome::Answered
    }
}
