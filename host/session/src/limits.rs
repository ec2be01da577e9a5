//! What ends a turn before the model does.

use std::time::Duration;

use pando_protocol::model::{ModelError, ModelErrorKind, Reply};
use tokio_util::sync::{CancellationToken, DropGuard};

#[derive(Debug, Clone, Default)]
pub struct Limits {
    /// The most model calls in one turn.
    pub steps: Option<u32>,
    /// A ceiling for `Meter::used`.
    pub tokens: Option<u64>,
    /// A ceiling for `Meter::cost`.
    pub cost: Option<f64>,
    /// Whether a reply's words close the turn though it has calls. If those go well, their results need no request.
    pub is_closing: Option<fn(&str) -> bool>,
}

/// Cancels `token` after a time, unless the result is dropped first.
pub fn cancel_after(time: Duration, token: CancellationToken) -> DropGuard {
    let alarm = CancellationToken::new();
    let waiting = alarm.clone().run_until_cancelled_owned(tokio::time::sleep(time));
    tokio::spawn(async move {
        if waiting.await.is_some() {
            token.cancel();
        }
    });
    alarm.drop_guard()
}

/// Why a turn ended without a closing reply.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Stop {
    #[error("cancelled")]
    Cancelled,
    #[error("it reached its limit of steps")]
    Steps,
    #[error("it reached its limit of tokens")]
    Tokens,
    #[error("it reached its limit of cost")]
    Cost,
    #[error("the model kept repeating a call that fails")]
    Repeating,
    #[error("the model's replies keep reaching the output limit; raise [Agents.coder] MaxTokens")]
    CutOff,
    #[error("{0} needs approval, and nobody is there to give it")]
    NeedsApproval(String),
    /// Holds which hook, and its reason.
    #[error("{0}")]
    ByHook(String),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl Stop {
    /// The turn cannot go on, and trying again would not help.
    pub(crate) fn rejected(message: &str) -> Self {
        ModelError::new(ModelErrorKind::Rejected, message).into()
    }

    pub(crate) fn refused(reply: &Reply) -> Self {
        let why = reply.details.refusal.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        ModelError::new(ModelErrorKind::Refused, format!("the model refused to answer{why}. {}", reply.text).trim())
            .into()
    }
}
