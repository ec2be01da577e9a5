//! Tells the user when another file's `OutputFilterPaths` has replaced theirs, and so hides plugins of theirs.

use pando_base::Notices;

use crate::layer::Layer;

pub(super) fn listed(layer: &Layer) -> Vec<String> {
    let paths = layer.get(&key()).and_then(|entry| entry.value.as_array()).into_iter().flatten();
    paths.filter_map(|path| path.as_str().map(str::to_owned)).collect()
}

/// Those of the user's paths that the merged files lack.
pub(super) fn find(mut users: Vec<String>, merged: &Layer, notices: &Notices) -> Vec<String> {
    let in_use = listed(merged);
    users.retain(|path| !in_use.contains(path));
    if let Some(entry) = merged.get(&key()).filter(|_| !users.is_empty()) {
        notices.warn(format!(
            "{}: this OutputFilterPaths replaces yours, so pando does not use {}; plugins that `pando plugin install` adds are always used",
            entry.location(),
            users.join(", ")
        ));
    }
    users
}

fn key() -> (&'static str, String) {
    ("Bash.OutputFilterPaths", String::new())
}
