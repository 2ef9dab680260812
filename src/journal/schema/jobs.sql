CREATE TABLE jobs (
    position        INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of the queue
    id              TEXT NOT NULL UNIQUE,
    workspace       TEXT NOT NULL,
    session         TEXT NOT NULL,
    cell_id         TEXT NOT NULL,
    ordinal         INTEGER NOT NULL,
    status          TEXT NOT NULL,
    command_summary TEXT NOT NULL,
    source_state    TEXT NOT NULL, -- JSON, as at the start
    snapshot_id     TEXT,
    timeout_secs    INTEGER NOT NULL,
    sync_wait_ms    INTEGER,
    toolchain       TEXT,
    toolchain_stamp TEXT,
    created_ms      INTEGER NOT NULL,
    ended_ms        INTEGER,
    outcome         TEXT -- JSON; a lost job has none
) STRICT;
CREATE INDEX jobs_by_workspace ON jobs (workspace);
CREATE INDEX jobs_by_cell ON jobs (cell_id);
CREATE INDEX unfinished_jobs ON jobs (position) WHERE ended_ms IS NULL;

-- One row for each action of a job that passed or failed.
CREATE TABLE job_verdicts (
    job       INTEGER NOT NULL REFERENCES jobs (position) ON DELETE CASCADE,
    validator TEXT NOT NULL,
    selection TEXT NOT NULL, -- empty for the whole project
    passed    INTEGER NOT NULL,
    PRIMARY KEY (job, validator)
) STRICT, WITHOUT ROWID;
