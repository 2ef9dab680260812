CREATE TABLE blobs (
    hash  TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE cells (
    number      INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    workspace   TEXT NOT NULL,
    session     TEXT NOT NULL,
    key         TEXT,
    fingerprint TEXT NOT NULL,
    stage       TEXT NOT NULL CHECK (stage IN ('running', 'held', 'ended', 'imported')),
    owner       TEXT NOT NULL,    -- names the lock that the cell's host holds while it lives
    verdict     TEXT NOT NULL,
    unresolved  INTEGER NOT NULL, -- a mutation's outcome is unknown, and no person has settled it
    cut_short   INTEGER NOT NULL, -- it started a mutation and was then cancelled or interrupted
    started_ms  INTEGER NOT NULL,
    updated_ms  INTEGER NOT NULL,
    seal        TEXT,             -- while held: JSON of the digests that an approval is bound to
    annex       TEXT,             -- when imported: JSON of what the writes and jobs tables would say
    result      TEXT NOT NULL,    -- while running: what would be true if the host died now
    header      TEXT NOT NULL
) STRICT;
CREATE INDEX cells_by_verdict ON cells (workspace, verdict);
CREATE INDEX cells_by_session ON cells (workspace, session);
CREATE INDEX cells_by_workspace ON cells (workspace);
CREATE UNIQUE INDEX cells_by_key ON cells (workspace, key) WHERE key IS NOT NULL;
CREATE INDEX cells_with_twins ON cells (workspace, fingerprint) WHERE stage = 'running' OR cut_short;
CREATE INDEX open_cells ON cells (workspace) WHERE stage IN ('running', 'held') OR unresolved;

-- A cell's transcript is the concatenation of its parts, each a JSON array of steps.
CREATE TABLE steps (
    cell  INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    part  INTEGER NOT NULL,
    steps TEXT NOT NULL,
    PRIMARY KEY (cell, part)
) STRICT, WITHOUT ROWID;
