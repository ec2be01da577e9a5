//! Lays the vocabulary out as the hash table that `src/layout.rs` describes.

#[path = "src/layout.rs"]
mod layout;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};

const VOCABULARY: &str = "data/o200k_base.tiktoken";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={VOCABULARY}");
    // Offset 0 is left unused, so that no token's slot looks empty.
    let mut tokens = vec![0];
    let mut slots = vec![layout::EMPTY; layout::SLOTS];
    for (rank, line) in fs::read_to_string(VOCABULARY)?.lines().enumerate() {
        let (encoded, stated_rank) = line.split_once(' ').ok_or("a line has no rank")?;
        assert_eq!(stated_rank.parse(), Ok(rank), "the tokens must be in order of rank");
        let token = BASE64_STANDARD.decode(encoded)?;
        let offset = u32::try_from(tokens.len())?;
        assert!(offset <= layout::OFFSET_MASK, "the vocabulary is too large for a slot");
        let (mut index, tag) = layout::locate(&token);
        while slots[index] != layout::EMPTY {
            index = (index + 1) % layout::SLOTS;
        }
        slots[index] = tag | offset;
        tokens.push(u8::try_from(token.len())?);
        tokens.extend_from_slice(&token);
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(folder.join("tokens"), tokens)?;
    fs::write(folder.join("slots"), slots.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().as_flattened())?;
    Ok(())
}
