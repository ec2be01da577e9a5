//! One query's view of the graph: files, their symbols, and where their imports lead.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use rusqlite::{Connection, Params, Result, Row};

use super::dialect::{Dialect, Modules};
use super::imports::{ALL, Import};
use super::modules::{ROOT, folder, stem};
use super::symbols::Definition;

#[derive(Debug, Clone)]
pub(super) struct File {
    pub id: i64,
    pub path: String,
    pub family: String,
    pub module: String,
    pub subject: String,
    pub is_test: bool,
    pub hash: String,
}

impl File {
    pub(super) fn select(database: &Connection, condition: &str, values: impl Params) -> Result<Vec<Self>> {
        let query = format!("SELECT id, path, family, module, subject, is_test, hash FROM files WHERE {condition}");
        let file = |row: &Row| {
            let (id, path, family, module, subject, is_test, hash) = row.try_into()?;
            Ok(Self { id, path, family, module, subject, is_test, hash })
        };
        database.prepare_cached(&query)?.query_map(values, file)?.collect()
    }

    pub(super) fn has_implicit_self(&self) -> bool {
        Dialect::named(&self.family).is_some_and(|dialect| dialect.has_implicit_self)
    }
}

/// What one query has looked up already.
pub(super) struct Memo<K, V>(RefCell<HashMap<K, Rc<[V]>>>);

impl<K: Eq + Hash, V> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    pub(super) fn get(&self, key: K, look_up: impl FnOnce() -> Result<Vec<V>>) -> Result<Rc<[V]>> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        let values: Rc<[V]> = look_up()?.into();
        self.0.borrow_mut().insert(key, values.clone());
        Ok(values)
    }
}

pub(super) struct Links<'a> {
    pub database: &'a Connection,
    files: Memo<String, File>,
    imports: Memo<i64, Import>,
    definitions: Memo<String, Definition>,
    symbols: Memo<i64, Definition>,
    imported: Memo<(String, String, Import), File>,
    pub homes: Memo<(i64, String, usize), i64>,
}

impl<'a> Links<'a> {
    pub(super) fn new(database: &'a Connection) -> Self {
        let (files, imports, imported) = (Memo::new(), Memo::new(), Memo::new());
        Self { database, files, imports, imported, definitions: Memo::new(), symbols: Memo::new(), homes: Memo::new() }
    }

    pub(super) fn imports_of(&self, file: &File) -> Result<Rc<[Import]>> {
        self.imports.get(file.id, || {
            let import = |row: &Row| Ok(Import { module: row.get(0)?, name: row.get(1)?, is_path: row.get(2)? });
            let mut query = self.database.prepare_cached("SELECT module, name, is_path FROM imports WHERE file = ?")?;
            query.query_map([file.id], import)?.collect()
        })
    }

    pub(super) fn symbols_of(&self, file: &File) -> Result<Rc<[Definition]>> {
        self.symbols.get(file.id, || Definition::select(self.database, "file = ? ORDER BY symbols.id", [file.id]))
    }

    pub(super) fn definitions(&self, name: &str) -> Result<Rc<[Definition]>> {
        self.definitions.get(name.to_owned(), || {
            let found = Definition::select(self.database, "name = ?1 COLLATE NOCASE AND name = ?1", [name])?;
            Ok(found.into_iter().filter(Definition::is_linkable).collect())
        })
    }

    pub(super) fn files_ending(&self, module: &str) -> Result<Rc<[File]>> {
        self.files.get(stem(module).to_owned(), || File::select(self.database, "stem = ?", [stem(module)]))
    }

    /// The files that an import in `file` leads to. None for a module outside the project.
    pub(super) fn imported(&self, file: &File, import: &Import) -> Result<Rc<[File]>> {
        self.imported.get((file.family.clone(), folder(&file.path).to_owned(), import.clone()), || {
            let gap = if import.module.is_empty() || import.module == ROOT { "" } else { "/" };
            let inner =
                import.is_path.then(|| self.module_files(file, &format!("{}{gap}{}", import.module, import.name)));
            let mut files = inner.transpose()?.unwrap_or_default();
            if files.is_empty() && !import.module.is_empty() {
                files = self.module_files(file, &import.module)?;
            }
            // Of a namespace's many files, the import means the one that defines the name.
            if files.len() > 1 && import.is_path {
                let definitions = self.definitions(&import.name)?;
                files.retain(|file| import.name == ALL || definitions.iter().any(|it| it.file == file.id));
            }
            Ok(files)
        })
    }

    fn module_files(&self, from: &File, module: &str) -> Result<Vec<File>> {
        let style = Dialect::named(&from.family).map(|dialect| dialect.modules);
        let ends_with = |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|rest| rest.ends_with('/'));
        let mut found = Vec::new();
        for file in self.files_ending(module)?.iter().filter(|file| file.family == from.family) {
            let is_match = match (module.strip_prefix(ROOT), style) {
                (Some(module), _) => file.module == module,
                (None, Some(Modules::Folders)) => ends_with(module, &file.module) && !file.is_test,
                (None, _) if file.module == module => true,
                // `import json` does not reach `shop/json.py` if `shop` is a package.
                (None, Some(Modules::Packages)) if ends_with(&file.module, module) => {
                    let above = &file.module[..file.module.len() - module.len() - 1];
                    !self.files_ending(above)?.iter().any(|it| it.module == above && it.family == from.family)
                }
                (None, _) => ends_with(&file.module, module),
            };
            found.extend(is_match.then(|| file.clone()));
        }
        // Of several modules that end alike, the nearest wins.
        let shared = |file: &File| {
            folder(&file.path).split('/').zip(folder(&from.path).split('/')).take_while(|(a, b)| a == b).count()
        };
        let length = |file: &File| file.module.len() as isize * if style == Some(Modules::Folders) { 1 } else { -1 };
        let nearest = found.iter().max_by_key(|file| (shared(file), length(file))).map(|file| file.module.clone());
        found.retain(|file| Some(&file.module) == nearest.as_ref());
        Ok(found)
    }
}
