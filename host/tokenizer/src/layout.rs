//! The format of the vocabulary in the binary. The build script writes it and `vocabulary` reads it.
//!
//! `tokens` holds every token in order of rank, as a length byte and then its bytes. `slots` is a
//! hash table with linear probing. A slot is a little-endian `u32`: the low bits are an offset into
//! `tokens`, and the high bits are a tag from the hash, which rules out most tokens unread.

/// With 200,000 tokens, the table is 61% full.
pub(crate) const SLOTS: usize = 5 << 16;
pub(crate) const EMPTY: u32 = 0;
pub(crate) const OFFSET_MASK: u32 = (1 << 21) - 1;

/// The first slot to try for a token, and its tag. The result is the same on every platform.
pub(crate) fn locate(token: &[u8]) -> (usize, u32) {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut hash = 1_u64;
    for &byte in token {
        hash = (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(MULTIPLIER);
    }
    let index = ((hash >> 32) * SLOTS as u64) >> 32;
    (index as usize, hash as u32 & !OFFSET_MASK)
}
