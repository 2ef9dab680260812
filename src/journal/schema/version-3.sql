-- One row. `mark` counts the synced transactions, and a file beside the journal has a copy of it.
CREATE TABLE continuity (
    mark    INTEGER NOT NULL,
    lost_ms INTEGER NOT NULL -- when the journal was last found to be behind that copy, or 0
) STRICT;
INSERT INTO continuity VALUES (0, 0);

-- The fence's number once the write had begun.
ALTER TABLE writes ADD COLUMN generation INTEGER;
CREATE INDEX writes_by_generation ON writes (workspace, generation);

-- The permission bits that the system gave to a new file.
ALTER TABLE write_files ADD COLUMN made_mode INTEGER;
-- JSON: the owner and the extended attributes of a file that the write deletes or brings back.
ALTER TABLE write_files ADD COLUMN belongings TEXT;
-- The permission bits of a folder that the write removes, moves or brings back.
ALTER TABLE write_folders ADD COLUMN mode INTEGER;

CREATE TABLE drafts (
    number       INTEGER PRIMARY KEY,
    workspace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    is_named     INTEGER NOT NULL, -- by its caller
    used_ms      INTEGER NOT NULL,
    landing_cell TEXT,             -- if this cell's write is committed, the draft has landed
    landing_tree TEXT,             -- the snapshot that the workspace then equals
    UNIQUE (workspace, name)
) STRICT;
CREATE INDEX landing_drafts ON drafts (landing_cell) WHERE landing_cell IS NOT NULL;

-- The sides are as in write_files. The old one is what the workspace had when the draft first changed the path.
CREATE TABLE draft_files (
    draft    INTEGER NOT NULL REFERENCES drafts ON DELETE CASCADE,
    path     TEXT NOT NULL,
    old_hash TEXT,
    old_mode INTEGER,
    new_hash TEXT,
    new_mode INTEGER,
    PRIMARY KEY (draft, path)
) STRICT, WITHOUT ROWID;

-- One row for each call that changed a draft.
CREATE TABLE draft_edits (
    cell_id TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    diffs   TEXT NOT NULL, -- JSON
    PRIMARY KEY (cell_id, ordinal)
) STRICT;

-- The action, where the run covered the whole project.
ALTER TABLE job_verdicts ADD COLUMN whole_action TEXT;
-- For a configured validator, the digest of its settings.
ALTER TABLE job_verdicts ADD COLUMN settings_digest TEXT;
-- For a draft's job that became evidence by a landing: the position of the latest job at that moment.
ALTER TABLE jobs ADD COLUMN landed_after INTEGER;
CREATE INDEX jobs_by_snapshot ON jobs (snapshot_id) WHERE snapshot_id IS NOT NULL;
