use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

type Listener = Box<dyn Fn(&str) + Send>;

/// Warnings for the person. Each is told once, and kept until a front end listens.
#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    told: HashSet<String>,
    waiting: Vec<String>,
    listener: Option<Listener>,
}

impl Notices {
    pub fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        self.warn_once(&message.clone(), message);
    }

    /// Tells `message` unless something was already told about `subject`.
    pub fn warn_once(&self, subject: &str, message: impl Into<String>) {
        let mut state = self.0.lock();
        if !state.told.insert(subject.to_owned()) {
            return;
        }
        match &state.listener {
            Some(listener) => listener(&message.into()),
            None => state.waiting.push(message.into()),
        }
    }

    /// For the outcome of storing something. A store that fails costs the record, not the work.
    pub fn ok_or_warn<T>(&self, stored: crate::Result<T>) -> Option<T> {
        stored.map_err(|error| self.warn_once("store", format!("{error}; the work goes on, but is not recorded"))).ok()
    }

    /// Sends the waiting warnings and all later ones to `listener`, in place of any earlier one.
    pub fn listen(&self, listener: impl Fn(&str) + Send + 'static) {
        let mut state = self.0.lock();
        state.waiting.drain(..).for_each(|message| listener(&message));
        state.listener = Some(Box::new(listener));
    }

    /// The warnings that nobody has listened to.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().waiting)
    }
}
