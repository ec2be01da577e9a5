//! `pando read`

use std::path::Path;

use anyhow::Result;
use pando_shorten::Recipient;
use pando_shorten::read::Wanted;

use crate::terminal;
use crate::wiring::{self, Parts};

pub(super) fn run(parts: &Parts, file: &Path, wanted: Wanted) -> Result<()> {
    parts.check_read_mode()?;
    let output = wiring::viewer(parts).view(&parts.config.places.cwd.join(file), wanted)?;
    terminal::show(&parts.pipeline.process(&output.result, &Recipient::person())?.text);
    if !output.images.is_empty() {
        terminal::show("\n");
    }
    Ok(())
}
