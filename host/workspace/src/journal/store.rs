//! The journal's database, `checkpoints.sqlite3`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use pando_base::{Result, hash};
use pando_store::Database;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::listing::Listing;
use super::{Author, Change, Work};

/// In place of an operation, for an edit that is about to be written.
pub(super) const UNWRITTEN: i64 = 0;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Pruning reads every list of files, so it waits until this much more has expired.
const PRUNING_SLACK: SignedDuration = SignedDuration::from_hours(7 * 24);

const MIGRATIONS: &[&str] = &[include_str!("schema/001.sql"), include_str!("schema/002.sql")];

pub(super) struct Store {
    pub database: Database,
    /// Copies that hold a key, by hash. They serve `/undo` for as long as the process lives.
    pub in_memory: Mutex<HashMap<String, Vec<u8>>>,
}

/// A stored change.
pub(super) struct Entry {
    pub id: i64,
    pub work: String,
    pub step: u32,
    pub change: Change,
}

/// A revert, an undo or an apply.
pub(super) struct Operation {
    pub id: i64,
    pub work_id: String,
    pub step: u32,
    pub is_undo: bool,
}

impl Store {
    pub(super) fn new(data_folder: &Path) -> Self {
        Self {
            database: Database::new(data_folder.join("checkpoints.sqlite3"), MIGRATIONS),
            in_memory: Mutex::default(),
        }
    }

    pub(super) fn in_transaction<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.database.with(|db| {
            let transaction = db.transaction()?;
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        })
    }

    pub(super) fn blob(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.in_memory.lock().get(hash) {
            return Ok(Some(bytes.clone()));
        }
        let sql = "SELECT bytes FROM blobs WHERE hash = ?";
        self.database.with(|db| db.prepare_cached(sql)?.query_row([hash], |row| row.get(0)).optional())
    }

    pub(super) fn has_blob(&self, hash: &str) -> Result<bool> {
        let is_stored =
            self.database.with(|db| db.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([hash]));
        Ok(is_stored? || self.in_memory.lock().contains_key(hash))
    }

    /// Stores those that are not there yet.
    pub(super) fn add_blobs(&self, blobs: &[(String, Vec<u8>)]) -> Result<()> {
        self.in_transaction(|db| {
            let mut insert = db.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?, unixepoch())")?;
            blobs.iter().try_for_each(|(hash, bytes)| insert.execute(params![hash, bytes]).map(drop))
        })
    }

    /// Stores a blob that no row names, so that only its age protects it.
    pub(super) fn renew_blob(&self, bytes: &[u8]) -> Result<String> {
        let sql = "INSERT INTO blobs VALUES (?, ?, unixepoch())
                   ON CONFLICT DO UPDATE SET stored_at = unixepoch() WHERE stored_at < unixepoch() - 86400";
        let hash = hash(bytes);
        self.database.execute(sql, params![hash, bytes]).map(|()| hash)
    }

    /// Gives the id of the last row.
    pub(super) fn append(&self, root: &Path, work: &Work, operation: Option<i64>, changes: &[Change]) -> Result<i64> {
        self.in_transaction(|db| insert(db, root, work, operation, changes).map(|()| db.last_insert_rowid()))
    }

    /// Notes that an edit has reached the disk. False if its row is gone.
    pub(super) fn confirm(&self, id: i64) -> Result<bool> {
        self.database
            .with(|db| db.execute("UPDATE changes SET operation = NULL WHERE id = ?", [id]))
            .map(|rows| rows > 0)
    }

    pub(super) fn remove(&self, id: i64) -> Result<()> {
        self.database.execute("DELETE FROM changes WHERE id = ?", [id])
    }

    /// Oldest first.
    pub(super) fn entries(&self, condition: &str, values: impl Params) -> Result<Vec<Entry>> {
        let sql =
            format!("SELECT id, work, step, path, before, after, author FROM changes WHERE {condition} ORDER BY id");
        let entry = |row: &Row| {
            let name: String = row.get(6)?;
            let author = Author::ALL.into_iter().find(|author| author.name() == name).unwrap_or(Author::SomebodyElse);
            let change = Change { path: path_in(row, 3)?, before: row.get(4)?, after: row.get(5)?, author };
            Ok(Entry { id: row.get(0)?, work: row.get(1)?, step: row.get(2)?, change })
        };
        self.database.with(|db| db.prepare_cached(&sql)?.query_map(values, entry)?.collect())
    }

    pub(super) fn add_operation(&self, work: &Work, is_undo: bool) -> Result<i64> {
        self.in_transaction(|db| insert_operation(db, work, is_undo))
    }

    /// Oldest first.
    pub(super) fn operations(&self, condition: &str, values: impl Params) -> Result<Vec<Operation>> {
        let sql = format!("SELECT id, work, step, is_undo FROM operations WHERE {condition} ORDER BY id");
        let operation = |row: &Row| {
            Ok(Operation { id: row.get(0)?, work_id: row.get(1)?, step: row.get(2)?, is_undo: row.get(3)? })
        };
        self.database.with(|db| db.prepare(&sql)?.query_map(values, operation)?.collect())
    }

    /// The folders of a tree as it was last scanned, and the id of the last change that they take in.
    pub(super) fn listings(&self, root: &Path) -> Result<(BTreeMap<PathBuf, Listing>, i64)> {
        self.database.with(|db| {
            let sql = "SELECT coalesce((SELECT position FROM trees WHERE root = ?), (SELECT max(id) FROM changes), 0)";
            let position = db.query_row(sql, [bytes(root)], |row| row.get(0))?;
            let mut query = db.prepare("SELECT path, listing FROM folders WHERE root = ?")?;
            let (mut rows, mut folders) = (query.query([bytes(root)])?, BTreeMap::new());
            while let Some(row) = rows.next()? {
                folders.extend(Some(path_in(row, 0)?).zip(Listing::decode(row.get_ref(1)?.as_blob()?)));
            }
            Ok((folders, position))
        })
    }

    /// Stores what a scan found, all or nothing. A folder without a listing is gone.
    pub(super) fn save_scan<'a>(
        &self,
        root: &Path,
        changes: &[(Work, Change)],
        folders: impl Iterator<Item = (&'a Path, Option<&'a Listing>)>,
    ) -> Result<()> {
        self.in_transaction(|db| {
            for (work, change) in changes {
                insert(db, root, work, None, std::slice::from_ref(change))?;
            }
            for (path, listing) in folders {
                match listing {
                    Some(listing) => db
                        .prepare_cached("INSERT OR REPLACE INTO folders VALUES (?, ?, ?)")?
                        .execute(params![bytes(root), bytes(path), listing.encode()]),
                    None => db
                        .prepare_cached("DELETE FROM folders WHERE root = ? AND path = ?")?
                        .execute([bytes(root), bytes(path)]),
                }?;
            }
            let sql =
                "INSERT OR REPLACE INTO trees VALUES (?, (SELECT coalesce(max(id), 0) FROM changes), unixepoch())";
            db.prepare_cached(sql)?.execute([bytes(root)]).map(drop)
        })
    }

    pub(super) fn knows_tree(&self, root: &Path) -> Result<bool> {
        self.database.with(|db| db.prepare("SELECT 1 FROM trees WHERE root = ?")?.exists([bytes(root)]))
    }

    pub(super) fn forget_tree(&self, root: &Path) -> Result<()> {
        self.in_transaction(|db| {
            db.execute("DELETE FROM folders WHERE root = ?", [bytes(root)])?;
            db.execute("DELETE FROM trees WHERE root = ?", [bytes(root)]).map(drop)
        })
    }

    /// Drops the work and the trees that have not been touched for `KEPT_FOR`, and the copies that only they needed.
    pub(super) fn prune(&self, now: Timestamp) -> Result<()> {
        let (oldest, overdue) = ((now - KEPT_FOR).as_second(), (now - KEPT_FOR - PRUNING_SLACK).as_second());
        let old_work = "SELECT work FROM changes GROUP BY work HAVING max(at) < ?1";
        let old_trees = "SELECT root FROM trees WHERE used_at < ?1";
        let old_checkpoints = "SELECT lineage FROM checkpoints GROUP BY lineage HAVING unixepoch(max(taken_at)) < ?1";
        let is_due = format!("SELECT EXISTS ({old_work}) OR EXISTS ({old_trees}) OR EXISTS ({old_checkpoints})");
        if !self.database.with(|db| db.query_row(&is_due, [overdue], |row| row.get::<_, bool>(0)))? {
            return Ok(());
        }
        self.in_transaction(|db| {
            // A worktree's rows say what it has left to apply, for as long as it is there.
            let roots: Vec<_> = db
                .prepare("SELECT root FROM trees")?
                .query_map([], |row| path_in(row, 0))?
                .collect::<Result<_, _>>()?;
            for root in roots.iter().filter(|root| holder_of_worktree(root).is_some() && root.is_dir()) {
                db.execute("UPDATE trees SET used_at = ? WHERE root = ?", params![now.as_second(), bytes(root)])?;
                db.execute("UPDATE changes SET at = ? WHERE root = ?", params![now.as_second(), bytes(root)])?;
            }
            for (table, column, old) in [
                ("operations", "work", old_work),
                ("changes", "work", old_work),
                ("folders", "root", old_trees),
                ("trees", "root", old_trees),
                ("files", "lineage", old_checkpoints),
                ("checkpoints", "lineage", old_checkpoints),
            ] {
                db.execute(&format!("DELETE FROM {table} WHERE {column} IN ({old})"), [oldest])?;
            }
            let unused = unused_blobs(db)?;
            let mut delete = db.prepare("DELETE FROM blobs WHERE hash = ? AND stored_at < ?")?;
            unused.iter().try_for_each(|hash| delete.execute(params![hash, oldest]).map(drop))
        })
    }
}

/// The hashes of the copies that no row and no tree names.
pub(super) fn unused_blobs(db: &Connection) -> rusqlite::Result<HashSet<String>> {
    let sql = "SELECT hash FROM blobs EXCEPT SELECT hash FROM files
               EXCEPT SELECT substr(before, 1, 32) FROM changes EXCEPT SELECT substr(after, 1, 32) FROM changes";
    let mut unused: HashSet<String> = db.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for listing in db.prepare("SELECT listing FROM folders")?.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
        let listing = Listing::decode(&listing?).unwrap_or_default();
        listing
            .tracked()
            .filter(|(_, known)| known.is_kept)
            .for_each(|(_, known)| _ = unused.remove(&known.version.hash()));
    }
    Ok(unused)
}

pub(super) fn insert(
    db: &Connection,
    root: &Path,
    work: &Work,
    operation: Option<i64>,
    changes: &[Change],
) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, unixepoch())")?;
    changes.iter().try_for_each(|Change { path, before, after, author }| {
        let (root, path, author) = (bytes(root), bytes(path), author.name());
        insert
            .execute(params![root, path, before, after, author, work.id, work.step, work.conversation, operation])
            .map(drop)
    })
}

pub(super) fn insert_operation(db: &Connection, work: &Work, is_undo: bool) -> rusqlite::Result<i64> {
    let sql = "INSERT INTO operations VALUES (NULL, ?, ?, NULL, ?, FALSE)";
    db.execute(sql, params![work.id, work.step, is_undo]).map(|_| db.last_insert_rowid())
}

/// The folder that holds one of Pando's worktrees and nothing else, if that is what `root` is.
pub(crate) fn holder_of_worktree(root: &Path) -> Option<&Path> {
    root.parent().filter(|holder| holder.parent().is_some_and(|all| all.ends_with("worktrees")))
}

/// Paths are stored as bytes, as they need not be UTF-8.
pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(super) fn path_in(row: &Row, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(OsString::from_vec(row.get(column)?).into())
}
