-- `work`, `step` and `conversation` are those that were under way, whoever the author is.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, root BLOB NOT NULL, path BLOB NOT NULL, before TEXT, after TEXT,
    author TEXT NOT NULL, work TEXT NOT NULL, step INTEGER NOT NULL, conversation TEXT NOT NULL, operation INTEGER,
    at INTEGER NOT NULL
);
CREATE INDEX changes_by_work ON changes (work, at);
CREATE INDEX changes_by_conversation ON changes (conversation);
-- Reverts, undos and applies. `undid_turn_of` is the conversation in which it was asked for with /undo.
CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, work TEXT NOT NULL, step INTEGER NOT NULL, undid_turn_of TEXT,
    is_undo INTEGER NOT NULL, is_undone INTEGER NOT NULL
);
-- Each tree as it was last scanned, which takes in the changes up to `position`.
CREATE TABLE trees (root BLOB PRIMARY KEY, position INTEGER NOT NULL, used_at INTEGER NOT NULL);
CREATE TABLE folders (root BLOB NOT NULL, path BLOB NOT NULL, listing BLOB NOT NULL, PRIMARY KEY (root, path));
