CREATE TABLE fences (
    repository TEXT PRIMARY KEY,
    epoch      TEXT NOT NULL,
    generation INTEGER NOT NULL
) STRICT;

CREATE TABLE writes (
    id         TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    location   BLOB NOT NULL,    -- the workspace's path, relative to the repository's root
    cell_id    TEXT NOT NULL,
    ordinal    INTEGER NOT NULL, -- 0 is the host's revert of the cell's own write
    digest     TEXT NOT NULL,    -- of its rows in write_files
    started_ms INTEGER NOT NULL,
    state      TEXT NOT NULL,    -- intended, committed, rolled_back or accepted
    settled    INTEGER NOT NULL, -- the state is final, and no temporary file is left
    obstacle   TEXT,             -- JSON {paths, reason}: why it could not be rolled back
    undoes     TEXT              -- the cell whose write this takes back
) STRICT;
CREATE INDEX unsettled_writes ON writes (repository) WHERE NOT settled;
CREATE INDEX writes_by_cell ON writes (cell_id, ordinal);
CREATE INDEX undoing_writes ON writes (undoes) WHERE undoes IS NOT NULL;

-- A side with no hash is a path with nothing at it. A mode is a file's permission bits, or
-- 40960 (S_IFLNK) for a link, whose content is its target, or NULL for a new file's default.
CREATE TABLE write_files (
    write_id    TEXT NOT NULL REFERENCES writes ON DELETE CASCADE,
    position    INTEGER NOT NULL,
    path        TEXT NOT NULL,
    old_hash    TEXT,
    old_mode    INTEGER,
    new_hash    TEXT,
    new_mode    INTEGER,
    counterpart TEXT,            -- the other path of a rename
    PRIMARY KEY (write_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE write_folders (
    write_id TEXT NOT NULL REFERENCES writes ON DELETE CASCADE,
    path     TEXT NOT NULL,
    made     INTEGER NOT NULL,   -- or else removed
    PRIMARY KEY (write_id, path)
) STRICT, WITHOUT ROWID;

-- What other programs had put at a write's paths when a person settled it.
CREATE TABLE write_displaced (
    write_id TEXT NOT NULL REFERENCES writes ON DELETE CASCADE,
    path     TEXT NOT NULL,
    hash     TEXT NOT NULL,
    PRIMARY KEY (write_id, path, hash)
) STRICT, WITHOUT ROWID;
