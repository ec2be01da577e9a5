-- The knowledge base.
CREATE VIRTUAL TABLE notes USING fts5 (project UNINDEXED, name, content, tags, tokenize = 'porter unicode61');

-- Calls of MCP tools, from which the gateway picks favourites.
CREATE TABLE tool_calls (
    name      TEXT NOT NULL,
    called_at INTEGER NOT NULL
);
CREATE INDEX tool_calls_by_time ON tool_calls (called_at);
