//! A project's config, for a goal that works in a copy of the project.

use std::path::{Path, PathBuf};

use pando_base::{Result, text};

use crate::Config;

/// Where the person works, while a goal works in a copy.
#[derive(Debug, Clone)]
pub(crate) struct OwnTree {
    pub root: PathBuf,
    pub cwd: PathBuf,
}

impl Config {
    /// Paths into the project lead into the copy at `worktree`, and the person's own tree is denied.
    pub fn in_worktree(mut self, worktree: &Path) -> Result<Self> {
        let own = OwnTree {
            root: std::mem::replace(&mut self.project_root, worktree.to_owned()),
            cwd: self.places.cwd.clone(),
        };
        let paths = self.context_paths.iter_mut().flatten().chain(&mut self.sandbox.writable_paths);
        for path in paths.chain([&mut self.places.cwd]) {
            if let Ok(inside) = path.strip_prefix(&own.root) {
                *path = worktree.components().chain(inside.components()).collect();
            }
        }
        self.move_found_servers(&own.root, worktree);
        // A rule for a path that starts at `/` or `~` would miss the copy.
        let from_home =
            self.places.home.as_ref().and_then(|home| Some(Path::new("~").join(own.root.strip_prefix(home).ok()?)));
        for rules in [&mut self.permissions.deny, &mut self.permissions.ask] {
            let mut moved = Vec::new();
            for (rule, root) in
                rules.iter().flat_map(|rule| [&own.root].into_iter().chain(&from_home).map(move |root| (rule, root)))
            {
                let text = text::with_folder_moved(&rule.to_string(), root, worktree);
                moved.extend(text.parse().ok().filter(|_| text != rule.to_string()));
            }
            rules.extend(moved);
        }
        self.permissions.deny.push(format!("read({}/**)", globset::escape(&own.root.to_string_lossy())).parse()?);
        Ok(Self { own_tree: Some(own), ..self })
    }

    /// The root of the person's own tree.
    pub fn own_root(&self) -> &Path {
        self.own_tree.as_ref().map_or(&self.project_root, |own| &own.root)
    }

    /// The variables that name the person's tree, such as the `PATH` of an active Python environment, as the worktree's
    /// commands get them.
    pub(crate) fn moved_variables(&self) -> Vec<(String, String)> {
        let Some(own) = &self.own_tree else { return Vec::new() };
        let moved = |(name, value): (&String, &String)| {
            let moved = text::with_folder_moved(value, &own.root, &self.project_root);
            (moved != *value && !name.starts_with("PANDO_")).then(|| (name.clone(), moved))
        };
        self.places.variables.iter().filter_map(moved).collect()
    }
}
