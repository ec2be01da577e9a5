use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;
use parking_lot::RwLock;

pub const REDACTED: &str = "[redacted by pando]";

/// Shorter keys are placeholders such as `none`, and redacting those would mangle ordinary text.
const SHORTEST_SECRET: usize = 12;

/// Tokens that a command or a login gave while the process runs. They are secret to every conversation in it.
static OBTAINED: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// The values of Pando's own credentials, to keep from plugins, storage and the model.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|value| value.len() >= SHORTEST_SECRET).collect();
        // Longest first, so that a key which contains another goes whole.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values.into())
    }

    /// Adds a value to all `Secrets`, present and future.
    pub fn add_everywhere(value: &str) {
        let mut obtained = OBTAINED.write();
        if value.len() >= SHORTEST_SECRET && !obtained.iter().any(|known| known == value) {
            obtained.push(value.to_owned());
        }
    }

    /// Longest first.
    fn values(&self) -> Arc<[String]> {
        let obtained = OBTAINED.read();
        if obtained.is_empty() { self.0.clone() } else { Self::new(self.0.iter().chain(&*obtained).cloned()).0 }
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        self.values().iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
    }

    pub fn redact(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.redact_bytes(text.as_bytes())).into_owned()
    }

    /// For text that comes in pieces: adds one to `held`, and takes out all that cannot be the start of a key.
    pub fn release(&self, held: &mut String, piece: &str) -> String {
        let mut ready = self.redact(&(std::mem::take(held) + piece));
        let keys = self.values();
        let starts_a_key = |at: &usize| ready.get(*at..).is_some_and(|end| keys.iter().any(|key| key.starts_with(end)));
        let longest = keys.first().map_or(0, String::len);
        let kept_from = (ready.len().saturating_sub(longest)..ready.len()).find(starts_a_key);
        *held = ready.split_off(kept_from.unwrap_or(ready.len()));
        ready
    }

    pub fn redact_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for secret in self.values().iter() {
            let (mut clean, mut from) = (Vec::new(), 0);
            for at in memmem::find_iter(&bytes, secret.as_bytes()) {
                clean.extend_from_slice(&bytes[from..at]);
                clean.extend_from_slice(REDACTED.as_bytes());
                from = at + secret.len();
            }
            if from > 0 {
                clean.extend_from_slice(&bytes[from..]);
                bytes = Cow::Owned(clean);
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_however_the_text_is_split() {
        let (secrets, text) =
            (Secrets::new(["sk-0123456789".into()]), "é sk-sk-0123456789 sk-01".chars().collect::<Vec<_>>());
        for size in 1..text.len() {
            let mut held = String::new();
            let told: String =
                text.chunks(size).map(|piece| secrets.release(&mut held, &String::from_iter(piece))).collect();
            assert_eq!((told, held.as_str()), (format!("é sk-{REDACTED} "), "sk-01"));
        }
    }

    #[test]
    fn keys_go_and_placeholders_stay() {
        let secrets = Secrets::new(["none".into(), "sk-0123456789".into(), "sk-0123456789-long".into()]);
        assert_eq!(secrets.redact("none sk-0123456789-long, sk-0123456789."), format!("none {REDACTED}, {REDACTED}."));
    }
}
