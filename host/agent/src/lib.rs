//! The other end of the protocol: takes a front end's commands one after the other, and carries each out as a turn of
//! the conversation, as a goal, or by itself.
//!
//! It runs on a thread of its own, so that no front end has to wait for it.

#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod archive;
mod backlog;
mod commands;
mod handle;
mod lookups;
mod past;
mod quick;

use std::sync::Arc;

use pando_base::{Error, Result};
use pando_config::Config;
use pando_goal::GoalRunner;
use pando_protocol::{Options, Session};
use pando_session::{Conversation, Dependencies, Link};
use tokio::sync::{mpsc, oneshot};

use self::archive::Archive;
use self::commands::Agent;
pub use self::handle::Handle;
use self::handle::Reporter;
use self::lookups::Lookups;
use self::quick::QuickCommands;

/// Parsing a deeply nested command line or schema needs more than a thread's usual stack.
const STACK_BYTES: usize = 8 << 20;

/// What an agent works with. A change of config or model replaces all of it.
pub struct Setup {
    pub conversation: Dependencies,
    pub goals: GoalRunner,
    pub rebuild: Rebuild,
}

/// Gives the same for another config, such as that of a goal's worktree. Blocks.
pub type Rebuild = Arc<dyn Fn(Config) -> Result<Setup> + Send + Sync>;

/// Opens the conversation, which blocks, and starts its thread.
pub fn start(setup: Setup, options: Options) -> Result<Session> {
    let resumed = setup.conversation.store.resolve(&options.resume)?;
    // Before the conversation is locked, as a missing lock is how a goal is known to have been killed.
    let past_goals = match resumed.as_ref().filter(|_| options.attended) {
        Some(id) => setup.goals.notices.ok_or_warn(setup.goals.store.of_conversation(id)).unwrap_or_default(),
        None => Vec::new(),
    };
    let (event_sender, events) = mpsc::unbounded_channel();
    let (work, queue) = mpsc::unbounded_channel();
    let (end, ended) = oneshot::channel();
    let link = Arc::new(Link::new(event_sender));
    let mut conversation = Conversation::open(setup.conversation.clone(), options.clone(), resumed, link.clone())?;
    let quick = QuickCommands::new(conversation.id(), &setup, link.clone());
    let reporter = Arc::new(Reporter::new(link.clone(), past_goals.last().cloned(), Lookups::new(&setup.goals), quick));
    let handle = Handle::new(&mut conversation, &options, &setup, reporter.clone(), work);
    let cannot_start = |cause| Error::from(cause).context("cannot start the conversation");
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()
        .map_err(cannot_start)?;
    let agent = Agent::new(conversation, setup, reporter, options.attended);
    let serve = move || {
        if options.attended {
            agent.past(past_goals).into_iter().for_each(|event| link.replay(event));
        }
        runtime.block_on(agent.serve(queue));
        runtime.shutdown_background();
        drop(end);
    };
    std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES).spawn(serve).map_err(cannot_start)?;
    Ok(Session::new(Arc::new(handle), events, ended))
}
