CREATE TABLE blobs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL, stored_at INTEGER NOT NULL);
CREATE TABLE checkpoints (lineage TEXT NOT NULL, number INTEGER NOT NULL, taken_at TEXT NOT NULL, PRIMARY KEY (lineage, number));
-- Checkpoint 0 lists every file; the others what differs from it, with no hash for a file that is gone.
CREATE TABLE files (
    lineage TEXT NOT NULL, number INTEGER NOT NULL, path TEXT NOT NULL, hash TEXT, mode INTEGER,
    PRIMARY KEY (lineage, number, path)
) WITHOUT ROWID;
