//! Reads the terminal's input on a thread of its own.
//!
//! Crossterm never returns from reading a terminal that has hung up. On the main thread, that would keep the hangup's
//! signal from ending Pando.

use std::io;
use std::thread::JoinHandle;

use crossterm::event::{Event, EventStream};
use futures_util::StreamExt;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

pub(super) struct Keyboard {
    events: mpsc::UnboundedReceiver<Event>,
    reader: JoinHandle<()>,
}

impl Keyboard {
    pub(super) fn start() -> io::Result<Self> {
        let ((sender, events), runtime) = (mpsc::unbounded_channel(), Handle::current());
        let read = async move {
            let mut stream = std::pin::pin!(EventStream::new().take_until(sender.closed()));
            while let Some(Ok(event)) = stream.next().await {
                // The stream ends once nobody listens.
                let _ = sender.send(event);
            }
        };
        let reader = std::thread::Builder::new().name("keyboard".to_owned()).spawn(move || runtime.block_on(read))?;
        Ok(Self { events, reader })
    }

    pub(super) async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Waits until it reads no more, so that another program gets every key.
    pub(super) fn stop(self) {
        drop(self.events);
        let _ = self.reader.join();
    }
}
