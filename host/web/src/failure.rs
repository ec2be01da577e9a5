//! Every failure is a status and `{"error": …}`, those of reading a request too.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;

pub(crate) type Answer<T> = Result<T, Failure>;

pub(crate) struct Failure(StatusCode, String);

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }

    /// The request is at fault.
    pub(crate) fn wrong(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn missing(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

/// Something on this machine stands in the way, such as the config or another process.
impl From<pando_base::Error> for Failure {
    fn from(error: pando_base::Error) -> Self {
        Self::new(StatusCode::CONFLICT, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

/// Runs blocking work, such as disk access or a plugin call, off the server's thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Answer<T> + Send + 'static) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?
}

/// A JSON body, whatever its content type says.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let bytes = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Failure::new(status, format!("the request is larger than {} MiB", crate::LARGEST_REQUEST >> 20))
            }
            status => Failure::new(status, rejection.body_text()),
        })?;
        let text = pando_base::encoding::decode(&bytes).ok_or_else(|| Failure::wrong("the body is not text"))?.text;
        serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text })
            .map(Self)
            .map_err(|cause| Failure::wrong(format!("the body is not the JSON that this route takes: {cause}")))
    }
}

pub(crate) struct Parameters<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(given)| Self(given))
            .map_err(|cause| Failure::wrong(cause.body_text()))
    }
}
