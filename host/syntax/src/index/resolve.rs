//! Which definition a name means. Types are not inferred, so a member of a value stays a guess.

use std::rc::Rc;

use rusqlite::Result;

use super::imports::ALL;
use super::links::{File, Links};
use super::modules::stem;
use super::symbols::Definition;
use super::uses::{SELF, VALUE};

/// How many files in a row may pass a name on.
pub(super) const MOST_REEXPORTS: usize = 3;

impl Links<'_> {
    /// The ids of the definitions that `qualifier.name` in `file` can be shown to mean; none if it
    /// can only be guessed. `parent` is the type whose code it is in.
    pub(super) fn resolve(&self, file: &File, parent: &str, qualifier: &str, name: &str) -> Result<Vec<i64>> {
        let definitions = self.definitions(name)?;
        let definitions: Vec<_> = definitions.iter().filter(|it| it.family == file.family).collect();
        let ids = |is_meant: &dyn Fn(&Definition) -> bool| {
            definitions.iter().filter(|it| is_meant(it)).map(|it| it.id).collect()
        };
        let free = |files: &[i64]| ids(&|it| !it.is_member() && files.contains(&it.file));
        let members = |owner: &str| -> Result<Vec<i64>> {
            let homes = self.homes(file, owner, MOST_REEXPORTS)?;
            let near: Vec<_> = ids(&|it| it.parent() == owner && (it.file == file.id || homes.contains(&it.file)));
            // A type that is defined only once may have its members anywhere.
            let is_unique =
                || Ok::<_, rusqlite::Error>(self.definitions(owner)?.iter().filter(|it| !it.is_member()).count() == 1);
            Ok(if near.is_empty() && !homes.is_empty() && is_unique()? {
                ids(&|it| it.parent() == owner)
            } else {
                near
            })
        };
        let has_implicit_self = file.has_implicit_self();
        let is_own =
            !parent.is_empty() && (qualifier == SELF || qualifier.is_empty() && has_implicit_self && parent != name);
        let own = if is_own { members(parent)? } else { Vec::new() };
        Ok(match qualifier {
            _ if !own.is_empty() => own,
            SELF | VALUE => Vec::new(),
            "" => free(&self.homes(file, name, MOST_REEXPORTS)?),
            _ => match members(qualifier)? {
                found if found.is_empty() => {
                    let mut homes = Vec::new();
                    for module in self.modules_called(file, qualifier)? {
                        homes.extend(self.homes(&module, name, MOST_REEXPORTS)?.iter());
                    }
                    free(&homes)
                }
                found => found,
            },
        })
    }

    fn modules_called(&self, file: &File, name: &str) -> Result<Vec<File>> {
        let mut modules = Vec::new();
        for import in self.imports_of(file)?.iter().filter(|import| import.name == name) {
            // Where the name is part of a path, it is a module only if the path ends in it.
            let files = self.imported(file, import)?;
            modules.extend(files.iter().filter(|it| !import.is_path || stem(&it.module) == name).cloned());
        }
        Ok(modules)
    }

    /// The files that define `name` as `file` sees it: itself, its imports, or the rest of its module.
    pub(super) fn homes(&self, file: &File, name: &str, reexports: usize) -> Result<Rc<[i64]>> {
        self.homes.get((file.id, name.to_owned(), reexports), || self.find_homes(file, name, reexports))
    }

    fn find_homes(&self, file: &File, name: &str, reexports: usize) -> Result<Vec<i64>> {
        let definitions = self.definitions(name)?;
        let defines = |file: &File| definitions.iter().any(|it| it.file == file.id && !it.is_member());
        if definitions.is_empty() {
            return Ok(Vec::new());
        }
        let siblings = self.files_ending(&file.module)?;
        let siblings = siblings.iter().filter(|it| it.module == file.module && it.family == file.family && defines(it));
        let siblings: Vec<_> = siblings.map(|it| it.id).collect();
        if siblings.contains(&file.id) || reexports == 0 {
            return Ok(siblings);
        }
        let mut homes = Vec::new();
        for import in self.imports_of(file)?.iter().filter(|import| import.name == name || import.name == ALL) {
            let files = self.imported(file, import)?;
            homes.extend(files.iter().filter(|it| defines(it)).map(|it| it.id));
            // Only a module of a file or two passes names on; a namespace does not.
            for next in files.iter().filter(|it| files.len() <= 2 && it.id != file.id && !defines(it)) {
                homes.extend(self.homes(next, name, reexports - 1)?.iter());
            }
        }
        Ok(if homes.is_empty() { siblings } else { homes })
    }
}
