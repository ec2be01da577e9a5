//! Writing a message in the person's own editor.

use std::process::Command;

use pando_base::{Error, Result, files};
use pando_config::Places;

const LONGEST: u64 = 8 << 20;

pub(super) fn edit(draft: &str, places: &Places) -> Result<String> {
    let editor = places.variable("VISUAL").or(places.variable("EDITOR")).unwrap_or("vi");
    let cannot = |cause| Error::unavailable(format!("cannot run the editor {editor}: {cause}"));
    let file = tempfile::Builder::new().prefix("pando-").suffix(".md").tempfile().map_err(cannot)?;
    std::fs::write(&file, draft).map_err(cannot)?;
    // The variable may hold arguments, as in `code --wait`.
    let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).status();
    if !status.map_err(cannot)?.success() {
        return Err(Error::unavailable(format!(
            "the editor {editor} failed, so the message is unchanged; set $EDITOR to use another"
        )));
    }
    Ok(files::read_text(file.path(), LONGEST)?.trim_end().to_owned())
}
