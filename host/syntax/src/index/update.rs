//! Brings the index up to date: threads parse what has changed, and the caller's thread writes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use pando_base::{Result, files};
use pando_workspace::code::IndexStats;
use rusqlite::{Connection, TransactionBehavior};

use super::record::{self, Record};
use super::scan::{self, Found};
use super::{CodeIndex, store};

const MOST_THREADS: usize = 4;
/// A batch is written when it has this many files or is this old, so a kill loses no more.
const BATCH_FILES: usize = 200;
const BATCH_TIME: Duration = Duration::from_millis(500);

/// What the index knows of a file.
struct Known {
    stamp: String,
    hash: String,
}

struct Outcome<'a> {
    found: &'a Found,
    /// Empty if the file cannot be read.
    hash: String,
    /// `None` if the text is the same as before.
    record: Option<Record>,
}

impl CodeIndex {
    /// `progress` is told how many files are done, and how many need reading.
    pub(crate) fn update(&self, progress: &(dyn Fn(usize, usize) + Sync), stop: &AtomicBool) -> Result<IndexStats> {
        self.with_database(|database| {
            let mut stats = self.catch_up(database, progress, stop)?;
            let counts = "SELECT (SELECT count(*) FROM files WHERE family != ''), (SELECT count(*) FROM symbols)";
            let counts: (u32, u32) = database.query_row(counts, [], |row| row.try_into())?;
            (stats.files, stats.symbols) = (counts.0 as usize, counts.1 as usize);
            Ok(stats)
        })
    }

    fn catch_up(
        &self,
        database: &mut Connection,
        progress: &(dyn Fn(usize, usize) + Sync),
        stop: &AtomicBool,
    ) -> rusqlite::Result<IndexStats> {
        // Read before the scan, so that a file which another process adds meanwhile is not taken for deleted.
        let mut known = self.known_files(database)?;
        let Some(scan) = scan::scan(&self.root, scan::MOST_FILES, stop) else {
            return Ok(IndexStats { stopped: true, ..IndexStats::default() });
        };
        let mut stale = Vec::new();
        for found in &scan.files {
            match known.remove(&found.path) {
                Some(known) if known.stamp == found.stamp && !known.stamp.is_empty() => {}
                known => stale.push((found, known.map(|known| known.hash))),
            }
        }
        let mut stats = IndexStats { truncated: scan.is_truncated, ..IndexStats::default() };
        let deleted: Vec<_> = known.into_keys().collect();
        for batch in deleted.chunks(BATCH_FILES).take_while(|_| !stop.load(Ordering::Relaxed)) {
            let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            batch.iter().try_for_each(|path| store::remove(&change, path))?;
            change.commit()?;
            stats.removed += batch.len();
        }

        progress(0, stale.len());
        let (next, mut done) = (AtomicUsize::new(0), 0);
        let take = || stale.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !stop.load(Ordering::Relaxed));
        thread::scope(|scope| {
            let (sender, outcomes) = mpsc::sync_channel(32);
            for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(stale.len()) {
                let sender = sender.clone();
                scope.spawn(move || {
                    std::iter::from_fn(take).all(|(found, hash)| sender.send(self.read(found, hash.as_deref())).is_ok())
                });
            }
            drop(sender);
            let (mut batch, mut begun) = (Vec::new(), Instant::now());
            for outcome in outcomes {
                stats.parsed += usize::from(outcome.record.as_ref().is_some_and(|record| !record.family.is_empty()));
                batch.push(outcome);
                if batch.len() == BATCH_FILES || begun.elapsed() > BATCH_TIME {
                    write(database, &std::mem::take(&mut batch))?;
                    begun = Instant::now();
                }
                done += 1;
                progress(done, stale.len());
            }
            write(database, &batch)
        })?;
        Ok(IndexStats { stopped: done < stale.len() || stats.removed < deleted.len(), ..stats })
    }

    /// A file that was indexed without the graph that is now wanted counts as changed.
    fn known_files(&self, database: &Connection) -> rusqlite::Result<HashMap<String, Known>> {
        let files = "SELECT path, iif(has_graph >= ?1, stamp, ''), iif(has_graph >= ?1, hash, '-') FROM files";
        let known = |row: &rusqlite::Row| Ok((row.get(0)?, Known { stamp: row.get(1)?, hash: row.get(2)? }));
        database.prepare(files)?.query_map([self.graph], known)?.collect()
    }

    fn read<'a>(&self, found: &'a Found, known_hash: Option<&str>) -> Outcome<'a> {
        let (bytes, hash) = self.contents(&found.path).unwrap_or_default();
        let record = (known_hash != Some(&hash)).then(|| record::of(&found.path, &bytes, self.graph));
        Outcome { found, hash, record }
    }

    /// A file's bytes and their hash, unless a symlink has taken its place.
    fn contents(&self, path: &str) -> Option<(Vec<u8>, String)> {
        let path = Some(self.root.join(path)).filter(|path| files::real_path(path) == *path)?;
        let bytes = files::read(&path, scan::LARGEST_FILE).ok()?;
        let hash = pando_base::hash(&bytes);
        Some((bytes, hash))
    }
}

/// The lock is held only here, never while parsing, so that several processes can take turns.
fn write(database: &mut Connection, batch: &[Outcome]) -> rusqlite::Result<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for Outcome { found, hash, record } in batch {
        let stamp = if hash.is_empty() { "" } else { &found.stamp };
        match record {
            Some(record) => store::replace(&change, &found.path, stamp, hash, record)?,
            None => store::restamp(&change, &found.path, stamp, hash)?,
        }
    }
    change.commit()
}
