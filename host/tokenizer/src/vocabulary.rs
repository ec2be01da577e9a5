//! Looks tokens up in the tables that are embedded in the binary.

use crate::layout;

static TOKENS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tokens"));
static SLOTS: &[[u8; 4]] = include_bytes!(concat!(env!("OUT_DIR"), "/slots")).as_chunks().0;

/// Of two possible merges, the one with the lower rank is made first.
///
/// This is the token's offset in `TOKENS`. That sorts as the real rank does, which is all that counting needs.
pub(crate) type Rank = u32;

/// `None` if the bytes are not a token.
pub(crate) fn rank(bytes: &[u8]) -> Option<Rank> {
    let (mut index, tag) = layout::locate(bytes);
    loop {
        let slot = u32::from_le_bytes(SLOTS[index]);
        if slot == layout::EMPTY {
            return None;
        }
        let offset = slot & layout::OFFSET_MASK;
        if slot & !layout::OFFSET_MASK == tag && token_at(offset as usize) == bytes {
            return Some(offset);
        }
        index = (index + 1) % layout::SLOTS;
    }
}

fn token_at(offset: usize) -> &'static [u8] {
    &TOKENS[offset + 1..][..usize::from(TOKENS[offset])]
}
