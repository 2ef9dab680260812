-- A row promises that every blob of the snapshot is stored.
CREATE TABLE snapshots (
    id         TEXT NOT NULL,    -- the blob that lists its root folder
    workspace  TEXT NOT NULL,
    created_ms INTEGER NOT NULL, -- when it was last taken
    PRIMARY KEY (workspace, id)
) STRICT, WITHOUT ROWID;
