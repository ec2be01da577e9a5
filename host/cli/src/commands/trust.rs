//! `pando trust`

use anyhow::Result;
use pando_base::{Notices, text};
use pando_config::Config;

use super::Setup;
use crate::terminal::{self, say};

pub(super) fn run(setup: &Setup, revoke: bool) -> Result<()> {
    let config = Config::load(setup.places.clone(), true, &Notices::default())?;
    let notices = Notices::default();
    notices.listen(terminal::warn);
    config.places.warn_of_hidden_files(None, &notices);
    let has_changed = if revoke { distrust(&config)? } else { trust(&config)? };
    match &config.guarded {
        _ if has_changed => {}
        Some(guarded) => say(&format!("Nothing in {} needs trust.", guarded.file.display())),
        None => say(
            "This project has no .pando.toml or .pando.json, and no hooks, servers or allow rules for other agents, \
             so there is nothing to trust.",
        ),
    }
    Ok(())
}

/// False if nothing needs trust.
fn trust(config: &Config) -> Result<bool> {
    let own = config.guarded.as_ref().filter(|guarded| !guarded.settings.is_empty());
    if let Some(guarded) = own {
        guarded.grant()?;
        show(&guarded.file.display().to_string(), guarded.settings.iter().cloned());
    }
    let others = config.trust_found_settings()?;
    for of_file in others.chunk_by(|first, second| first.file == second.file) {
        show(&of_file[0].file, of_file.iter().map(|it| (it.kind.name().to_owned(), text::spelt_out(&it.label))));
    }
    Ok(own.is_some() || !others.is_empty())
}

fn show(file: &str, settings: impl Iterator<Item = (String, String)>) {
    say(&format!("Trusted these settings of {file}, until they change:"));
    let rows: Vec<_> = settings.map(|(name, value)| vec![name, value]).collect();
    terminal::show(&terminal::table("  ", "ll", &rows));
}

/// False if the project has nothing that could be trusted.
fn distrust(config: &Config) -> Result<bool> {
    let mut files = config.distrust_found_settings()?;
    if let Some(guarded) = &config.guarded {
        guarded.revoke()?;
        files.insert(0, guarded.file.clone());
    }
    files.iter().for_each(|file| say(&format!("{} is no longer trusted.", file.display())));
    Ok(!files.is_empty())
}
