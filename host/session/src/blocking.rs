//! Keeps blocking work off the conversation's thread.

use std::sync::mpsc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// How long blocking work may go on holding up a turn that has been stopped.
const GRACE: Duration = Duration::from_millis(500);

/// Runs `work` on a thread that may block. Dropping the future does not end it.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}

/// Waits for `work`, but only briefly once `stop` is cancelled. `None` if it gave up.
pub async fn unless_stopped<T>(stop: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    let give_up = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        result = work => Some(result),
        () = give_up => None,
    }
}

type Write = Box<dyn FnOnce() + Send>;

/// Does writes to the database and the ledger in order, on a thread of its own.
#[derive(Clone)]
pub(crate) struct WriteQueue(mpsc::Sender<Write>);

impl WriteQueue {
    pub(crate) fn start() -> std::io::Result<Self> {
        let (sender, writes) = mpsc::channel::<Write>();
        std::thread::Builder::new()
            .name("writes".into())
            .spawn(move || writes.into_iter().for_each(|write| write()))?;
        Ok(Self(sender))
    }

    pub(crate) fn push(&self, write: impl FnOnce() + Send + 'static) {
        // The thread ends only after the last sender has gone.
        let _ = self.0.send(Box::new(write));
    }

    /// Waits until all that was pushed so far is done.
    pub(crate) async fn flush(&self) {
        let (done, wait) = oneshot::channel::<()>();
        self.push(move || drop(done));
        let _ = wait.await;
    }
}
