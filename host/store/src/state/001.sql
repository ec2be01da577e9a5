CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    cwd        TEXT NOT NULL,
    started_at INTEGER NOT NULL
);

-- The append-only log of a conversation.
CREATE TABLE items (
    session_id TEXT NOT NULL,
    position   INTEGER NOT NULL,
    item       TEXT NOT NULL,
    PRIMARY KEY (session_id, position)
);

CREATE TABLE goals (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    status  TEXT NOT NULL,
    record  TEXT NOT NULL
);
CREATE INDEX goals_by_project ON goals (project);

-- A goal and those that resume it share a lineage: the first one's id.
CREATE TABLE iterations (
    lineage TEXT NOT NULL,
    number  INTEGER NOT NULL,
    record  TEXT NOT NULL,
    PRIMARY KEY (lineage, number)
);

CREATE TABLE facts (
    lineage  TEXT NOT NULL,
    position INTEGER NOT NULL,
    fact     TEXT NOT NULL,
    PRIMARY KEY (lineage, position)
);

-- Reads that the auto mode shortened.
CREATE TABLE auto_reads (
    id      INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    path    TEXT NOT NULL,
    bytes   INTEGER NOT NULL,
    bounced INTEGER NOT NULL DEFAULT 0,
    read_at INTEGER NOT NULL
);
CREATE INDEX auto_reads_by_project ON auto_reads (project, read_at);
