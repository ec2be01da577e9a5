//! Tells the processes that an agent started from the person's own, so that only a person can grant trust.
//!
//! The mark is an unreachably high resource limit. Unlike a variable or a parent, a limit is still there after
//! `env -i`, `setsid` and a double fork.

use pando_base::{files, platform};

use crate::Places;
use crate::places::TRUST_RECORDS;

/// Marks this process, and every process that it starts from now on.
pub fn set(places: &Places) {
    platform::set_inherited_mark(of(places));
}

/// Whether a Pando that has the same trust records started this process, directly or not.
pub fn is_set(places: &Places) -> bool {
    platform::has_inherited_mark(of(places))
}

/// It depends on where the records are, so that a test which an agent runs can trust a project in a scratch home.
fn of(places: &Places) -> u32 {
    let records = files::real_path(&places.config.join(TRUST_RECORDS));
    let [a, b, c, d, ..] = *blake3::hash(records.as_os_str().as_encoded_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}
