//! The state of every server, shared between the servers' thread and the host.

use std::collections::BTreeMap;

use pando_tools::servers::ServerState;
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct States(watch::Sender<Versioned>);

struct Versioned {
    version: u64,
    by_name: BTreeMap<String, ServerState>,
    instructions: BTreeMap<String, String>,
}

impl States {
    pub(crate) fn starting(names: impl Iterator<Item = String>) -> Self {
        let by_name = names.map(|name| (name, ServerState::Starting)).collect();
        Self(watch::Sender::new(Versioned { version: 0, by_name, instructions: BTreeMap::new() }))
    }

    /// A dead server stays dead, and keeps the first cause that was recorded.
    pub(crate) fn set(&self, name: &str, state: ServerState) {
        self.0.send_if_modified(|states| match states.by_name.get_mut(name) {
            Some(old) if *old != state && !matches!(old, ServerState::Dead(_)) => {
                *old = state;
                states.version += 1;
                true
            }
            _ => false,
        });
    }

    /// The first that a server gives stay, as requests hold them.
    pub(crate) fn set_instructions(&self, name: &str, words: &str) {
        self.0.send_modify(|states| _ = states.instructions.entry(name.to_owned()).or_insert_with(|| words.to_owned()));
    }

    pub(crate) fn instructions(&self) -> BTreeMap<String, String> {
        self.0.borrow().instructions.clone()
    }

    pub(crate) fn get(&self, name: &str) -> Option<ServerState> {
        self.0.borrow().by_name.get(name).cloned()
    }

    pub(crate) fn all(&self) -> BTreeMap<String, ServerState> {
        self.0.borrow().by_name.clone()
    }

    pub(crate) fn version(&self) -> u64 {
        self.0.borrow().version
    }

    pub(crate) async fn settled(&self) {
        let settled = |states: &Versioned| !states.by_name.values().any(|state| *state == ServerState::Starting);
        // It fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(settled).await;
    }
}
