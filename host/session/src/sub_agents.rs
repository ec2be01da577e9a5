//! Sub-agents as tools see them: conversations with a context of their own, which run beside the one that spawned them.

use std::sync::Arc;
use std::time::Duration;

use pando_base::Result;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// One conversation's sub-agents.
pub trait SubAgents: Send + Sync {
    /// Returns at once. Fails if a limit on sub-agents is reached.
    fn spawn(&self, prompt: &str, timeout: Duration) -> Result<SubAgent>;

    fn all(&self) -> Vec<SubAgent>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SubAgentState {
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone)]
pub struct SubAgent {
    pub id: String,
    pub prompt: String,
    pub state: watch::Receiver<SubAgentState>,
    /// Its steps so far, then its closing reply or what went wrong.
    pub steps: Arc<Mutex<Vec<String>>>,
    pub stop: CancellationToken,
}

impl SubAgent {
    pub async fn ended(mut self) {
        // A task that has gone without setting its state has ended too.
        let _ = self.state.wait_for(|state| *state != SubAgentState::Running).await;
    }
}
