//! One conversation with a model: the loop, its history and the permission step.
//!
//! It knows limits, an approval policy and an observer, and nothing of goals or of any one tool. Its async code only
//! waits: plugins, scans and SQLite run on other threads, so that timers, pipes and an interrupt are never held up.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod aside;
mod attribution;
pub mod blocking;
mod cache;
mod calls;
mod charts;
mod client;
mod conversation;
mod dependencies;
mod estimate;
mod history;
mod hooks;
mod limits;
mod link;
mod log;
mod meter;
mod observer;
mod permission;
mod renewal;
mod replay;
mod seen;
mod shared;
mod slips;
mod stored;
mod sub_agents;
mod system_prompt;
pub mod tool;
mod touched;
mod window;

pub use aside::Aside;
pub use conversation::{Conversation, Moment, Prompt};
pub use dependencies::Dependencies;
pub use limits::{Limits, Stop, cancel_after};
pub use link::Link;
pub use log::StoredConversation;
pub use meter::Meter;
pub use observer::{FinishedCall, Observer};
pub use permission::check_unattended;
pub use replay::PastTurn;
pub use shared::Autonomy;
pub use stored::{ConversationStore, InputRecorder, SessionLock};
pub use sub_agents::{SubAgent, SubAgentState, SubAgents};
pub use window::Keep;
