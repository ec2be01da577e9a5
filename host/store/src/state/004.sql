-- The name that the person gave it.
ALTER TABLE sessions ADD name TEXT;
-- No person has attended any of its turns. Older conversations did not record this.
ALTER TABLE sessions ADD is_headless INTEGER NOT NULL DEFAULT FALSE;
-- For a sub-agent's conversation: the one that it worked for.
ALTER TABLE sessions ADD parent TEXT;
ALTER TABLE sessions ADD used_at INTEGER NOT NULL DEFAULT 0;
-- How many of its items `search_texts` takes in.
ALTER TABLE sessions ADD searchable_items INTEGER NOT NULL DEFAULT 0;

-- Items had no time. Each conversation was last used before the next one began, and to err late prunes none too soon.
UPDATE sessions SET used_at = max(started_at, coalesce((
    SELECT next.started_at FROM items JOIN sessions AS next ON next.id = session_id
    WHERE items.rowid > (SELECT max(rowid) FROM items WHERE session_id = sessions.id) AND position = 0
    ORDER BY items.rowid LIMIT 1), unixepoch()));

-- A conversation with replies and no prompt is a sub-agent's. It began just after the reply that spawned it.
UPDATE sessions SET parent = (
    SELECT session_id FROM items
    WHERE rowid < (SELECT min(rowid) FROM items WHERE session_id = sessions.id) AND json_valid(item)
      AND item ->> 'type' = 'reply' AND instr(item ->> 'calls', 'mesnada_spawn')
    ORDER BY rowid DESC LIMIT 1)
WHERE NOT EXISTS (SELECT 1 FROM items WHERE session_id = id AND json_valid(item) AND item ->> 'by_person')
  AND EXISTS (SELECT 1 FROM items WHERE session_id = id AND json_valid(item) AND item ->> 'type' = 'reply');

-- Prompts and replies without case or accents. Search brings it up to date.
CREATE TABLE search_texts (
    session_id TEXT NOT NULL,
    text       TEXT NOT NULL
);
CREATE INDEX search_texts_by_session ON search_texts (session_id);

-- What the person has submitted, for the arrow keys to bring back.
CREATE TABLE inputs (
    id         INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    cwd        TEXT NOT NULL,
    text       TEXT NOT NULL,
    typed_at   INTEGER NOT NULL
);
CREATE INDEX inputs_by_cwd ON inputs (cwd);
