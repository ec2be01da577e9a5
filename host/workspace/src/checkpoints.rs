//! Copies of a project's files before and during a goal, in a database of their own. The person's
//! git index and refs are never touched.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use pando_base::{Result, Secrets, hash};
use pando_store::Database;
use rusqlite::{OptionalExtension, params};

use super::{Snapshot, Version, content, differences};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Files stored in one transaction, so that other processes get their turn.
const BATCH: usize = 500;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE blobs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL, stored_at INTEGER NOT NULL);
    CREATE TABLE checkpoints (lineage TEXT NOT NULL, number INTEGER NOT NULL, taken_at TEXT NOT NULL, PRIMARY KEY (lineage, number));
    -- Checkpoint 0 lists every file; the others what differs from it, with no hash for a file that is gone.
    CREATE TABLE files (
        lineage TEXT NOT NULL, number INTEGER NOT NULL, path TEXT NOT NULL, hash TEXT, mode INTEGER,
        PRIMARY KEY (lineage, number, path)
    ) WITHOUT ROWID;
"];

pub struct Checkpoints {
    database: Database,
    secrets: Secrets,
}

impl Checkpoints {
    /// The number of the checkpoint that is taken before a revert.
    pub const BEFORE_REVERT: i64 = -1;

    pub fn new(data_folder: &Path, secrets: Secrets) -> Self {
        Self { database: Database::new(data_folder.join("checkpoints.sqlite3"), MIGRATIONS), secrets }
    }

    pub fn ensure_not_newer(&self) -> Result<()> {
        self.database.ensure_not_newer()
    }

    pub fn check(&self) -> Result<()> {
        self.database.check()
    }

    /// A file that holds one of Pando's keys is listed, but its content is not kept.
    pub fn save(&self, lineage: &str, number: i64, root: &Path, snapshot: &Snapshot) -> Result<()> {
        let taken_at = Timestamp::now();
        let first = if number == 0 { self.prune(taken_at).map(|()| None) } else { self.load(lineage, 0) }?;
        let first = first.map(|(files, _)| files).unwrap_or_default();
        let changed = differences(&first, snapshot);
        for batch in changed.chunks(BATCH) {
            self.database.with(|db| {
                let transaction = db.transaction()?;
                for (path, version) in batch.iter().filter_map(|(path, _, now)| Some((path, (*now)?))) {
                    let is_kept =
                        transaction.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([&version.hash])?;
                    let bytes = (!is_kept).then(|| content(&root.join(path)).ok()).flatten();
                    if let Some(bytes) =
                        bytes.filter(|bytes| hash(bytes) == version.hash && !self.secrets.occur_in(bytes))
                    {
                        transaction.prepare_cached("INSERT INTO blobs VALUES (?, ?, ?)")?.execute(params![
                            version.hash,
                            bytes,
                            taken_at.as_second()
                        ])?;
                    }
                }
                transaction.commit()
            })?;
        }
        self.database.with(|db| {
            let transaction = db.transaction()?;
            transaction.execute(
                "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)",
                params![lineage, number, taken_at.to_string()],
            )?;
            transaction.execute("DELETE FROM files WHERE lineage = ? AND number = ?", params![lineage, number])?;
            for (path, _, now) in &changed {
                let row = params![lineage, number, path, now.map(|now| &now.hash), now.map(|now| now.mode)];
                transaction.prepare_cached("INSERT INTO files VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
            }
            transaction.commit()
        })
    }

    /// The files of a checkpoint, and when it was taken.
    pub fn load(&self, lineage: &str, number: i64) -> Result<Option<(Snapshot, Timestamp)>> {
        self.database.with(|db| {
            let sql = "SELECT taken_at FROM checkpoints WHERE lineage = ? AND number = ?";
            let Some(taken_at) =
                db.query_row(sql, params![lineage, number], |row| row.get::<_, String>(0)).optional()?
            else {
                return Ok(None);
            };
            let mut query = db.prepare(
                "SELECT path, hash, mode FROM files WHERE lineage = ? AND number IN (0, ?) ORDER BY number != 0",
            )?;
            let (mut rows, mut snapshot) = (query.query(params![lineage, number])?, Snapshot::new());
            while let Some(row) = rows.next()? {
                match row.get(1)? {
                    Some(hash) => snapshot.insert(row.get(0)?, Version { hash, mode: row.get(2)? }),
                    None => snapshot.remove(&row.get::<_, String>(0)?),
                };
            }
            Ok(Some((snapshot, taken_at.parse().unwrap_or_default())))
        })
    }

    /// Every path that differs from checkpoint 0 in any up to `last`.
    pub fn touched(&self, lineage: &str, last: i64) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT path FROM files WHERE lineage = ? AND number BETWEEN 1 AND ? ORDER BY path";
        self.database.with(|db| db.prepare(sql)?.query_map(params![lineage, last], |row| row.get(0))?.collect())
    }

    pub fn blob(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        self.database
            .with(|db| db.query_row("SELECT bytes FROM blobs WHERE hash = ?", [hash], |row| row.get(0)).optional())
    }

    fn prune(&self, now: Timestamp) -> Result<()> {
        let oldest = now - KEPT_FOR;
        self.database.with(|db| {
            let transaction = db.transaction()?;
            let old = "SELECT lineage FROM checkpoints GROUP BY lineage HAVING max(taken_at) < ?";
            transaction.execute(&format!("DELETE FROM files WHERE lineage IN ({old})"), [oldest.to_string()])?;
            if transaction.execute(&format!("DELETE FROM checkpoints WHERE lineage IN ({old})"), [oldest.to_string()])? > 0 {
                let unused = "DELETE FROM blobs WHERE stored_at < ? AND hash NOT IN (SELECT hash FROM files WHERE hash IS NOT NULL)";
                transaction.execute(unused, [oldest.as_second()])?;
            }
            transaction.commit()
        })
    }
}
