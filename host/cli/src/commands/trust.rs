//! `pando trust`

use anyhow::Result;
use pando_base::Notices;
use pando_config::Config;

use super::Setup;
use crate::terminal::{self, say};

pub(super) fn run(setup: &Setup, revoke: bool) -> Result<()> {
    let config = Config::load(setup.places.clone(), true, &Notices::default())?;
    let notices = Notices::default();
    notices.listen(terminal::warn);
    config.places.warn_of_hidden_files(None, &notices);
    match config.guarded {
        None => say("This project has no .pando.toml or .pando.json, so there is nothing to trust."),
        Some(guarded) if revoke => {
            guarded.revoke()?;
            say(&format!("{} is no longer trusted.", guarded.file.display()));
        }
        Some(guarded) if guarded.settings.is_empty() => {
            say(&format!("Nothing in {} needs trust.", guarded.file.display()))
        }
        Some(guarded) => {
            guarded.grant()?;
            say(&format!("Trusted these settings of {}, until they change:", guarded.file.display()));
            let rows: Vec<_> = guarded.settings.into_iter().map(|(name, value)| vec![name, value]).collect();
            terminal::show(&terminal::table("  ", "ll", &rows));
        }
    }
    Ok(())
}
