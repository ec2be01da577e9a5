//! What went wrong with a server, in words that are safe to show.

use std::fmt;

use pando_base::root_cause;
use pando_base::text::{head, inert};
use pando_config::Transport;
use reqwest::Url;
use rmcp::ServiceError;
use rmcp::model::ErrorData;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{AuthError, DynamicTransportError};

use crate::MAX_MESSAGE_BYTES;

const MAX_CAUSE_BYTES: usize = 4000;
/// Anything shorter is no secret, and hiding it would garble the message.
const MIN_SECRET_BYTES: usize = 4;

pub(crate) enum Failure {
    /// The server closed the connection.
    Closed,
    /// The connection cannot be used any more.
    Broken(String),
    Unauthorized,
    /// It answered this request with an error of the protocol, or of HTTP.
    Refused(String),
    /// Only this request failed.
    Other(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Closed => formatter.write_str("it closed the connection"),
            Self::Unauthorized => formatter.write_str("it refused access (HTTP 401 or 403)"),
            Self::Broken(cause) | Self::Refused(cause) | Self::Other(cause) => formatter.write_str(cause),
        }
    }
}

impl Failure {
    fn too_large() -> Self {
        Self::Other(format!("its answer is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20))
    }

    fn refused(error: &ErrorData) -> Self {
        // Servers that have restarted often say this where the protocol asks for HTTP 404.
        if error.message.starts_with("Bad Request: No valid session ID") {
            return Self::Broken("it has forgotten the session".into());
        }
        Self::Refused(format!("{} (error {})", error.message, error.code.0))
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::refused(&error),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::Closed,
            ServiceError::ResponseTooLarge { .. } => Self::too_large(),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => Self::refused(&error),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::ResponseTooLarge { .. } => Self::too_large(),
            ClientInitializeError::ExpectedInitResponse(_) | ClientInitializeError::ExpectedInitResult(_) => {
                Self::Other("it does not answer as an MCP server does".into())
            }
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for Failure {
    fn from(error: DynamicTransportError) -> Self {
        let Some(error) = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() else {
            return Self::Closed;
        };
        match error {
            StreamableHttpError::Client(cause) => Self::Broken(format!("it cannot be reached: {}", root_cause(cause))),
            StreamableHttpError::HttpStatus(error) if error.status == 401 => Self::Unauthorized,
            StreamableHttpError::HttpStatus(error) => Self::Refused(format!("it answered HTTP {}", error.status)),
            StreamableHttpError::ResponseBodyTooLarge { .. } => Self::too_large(),
            StreamableHttpError::AuthRequired(_)
            | StreamableHttpError::InsufficientScope(_)
            | StreamableHttpError::Auth(AuthError::AuthorizationRequired) => Self::Unauthorized,
            // What follows the status is the page, which often repeats the request.
            StreamableHttpError::UnexpectedServerResponse(answer) => {
                Self::Broken(format!("it answered {}", answer.split(':').next().unwrap_or_default()))
            }
            other => Self::Broken(other.to_string()),
        }
    }
}

/// Keeps a server's URL and header values, and terminal controls, out of a message.
#[derive(Clone)]
pub(crate) struct Redaction {
    longest_first: Vec<String>,
}

impl Redaction {
    pub(crate) fn of(transport: &Transport) -> Self {
        let mut secrets = Vec::new();
        if let Transport::Http { url, headers } = transport {
            secrets.push(url.clone());
            if let Ok(url) = Url::parse(url) {
                let parts = [Some(url.as_str()), url.host_str(), url.password(), Some(url.path()), url.query()];
                secrets.extend(parts.into_iter().flatten().map(str::to_owned));
                secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
            }
            secrets.extend(headers.values().cloned());
            secrets.extend(headers.values().filter_map(|value| value.split_whitespace().last()).map(str::to_owned));
        }
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { longest_first: secrets }
    }

    pub(crate) fn apply(&self, message: &str) -> String {
        let hidden = self.longest_first.iter().fold(inert(message), |text, secret| text.replace(secret, "[hidden]"));
        head(&hidden, MAX_CAUSE_BYTES).to_owned()
    }
}
