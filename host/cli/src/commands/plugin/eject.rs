//! `pando plugin eject`

use anyhow::{Result, bail};
use pando_base::{Error, files};

use super::selection::{advice, is_named, tests_file};
use super::{Kit, project_folder, typed};
use crate::commands::plugin::cases;
use crate::terminal::say;
use crate::wiring;

pub(super) fn run(kit: &Kit, name: &str) -> Result<()> {
    let defaults = kit.plugins.defaults();
    let Some(default) = defaults.all().find(|entry| is_named(entry, name)) else {
        bail!("there is no default plugin named {name}{}", advice(name, defaults.all()));
    };
    let copy = project_folder(kit).join(default.source.stem()).with_added_extension(default.engine());
    let tests = wiring::default_file(&tests_file(default).to_string_lossy());
    let mut contents = vec![(copy.clone(), default.source.bytes.clone())];
    contents.extend(tests.map(|tests| (cases::tests_file(&copy), tests)));
    if let Some((path, _)) = contents.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        bail!("{} is already there; edit it, or remove it to get a new copy", typed(kit, path));
    }
    for (path, bytes) in &contents {
        files::write_atomically(path, bytes).map_err(|cause| Error::io("write", path, cause))?;
    }
    let (name, copy) = (default.name(), typed(kit, &copy));
    say(&format!("Copied {name} to {copy}. Edit it, then: pando plugin test {copy}"));
    say(&format!("It is tried before the default. To turn the default off, set [Plugins] Disabled = [\"{name}\"]."));
    Ok(())
}
