-- JSON: the kind of each effect. With it, `result` is the cell's account. Without, it is the finished result.
ALTER TABLE cells ADD COLUMN effect_kinds TEXT;

-- The selection may reach code that a run with none leaves out.
ALTER TABLE job_verdicts ADD COLUMN may_widen INTEGER NOT NULL DEFAULT FALSE;
UPDATE job_verdicts SET may_widen = TRUE
WHERE ' ' || selection GLOB '* package=*' OR ' ' || selection GLOB '* feature=*' OR selection || ' ' GLOB '*_features *';

-- A row of `writes` may now have the state `sequel`: what a validator did to lock files after the cell's own write.

-- Files that decide what a validator may reach, as a person left them. No collection drops these rows.
CREATE TABLE originals (
    workspace TEXT NOT NULL,
    path      TEXT NOT NULL,
    made      TEXT NOT NULL, -- the hash of what cells made of the file, or '' if they removed it
    original  BLOB,          -- NULL if there was no file
    PRIMARY KEY (workspace, path, made)
) STRICT;

-- A run is a series of writes to one path, each of which starts from what the one before left.
WITH steps AS (
    SELECT workspace, path, writes.rowid AS step, coalesce(old_hash, '') AS old, coalesce(new_hash, '') AS made
    FROM write_files JOIN writes ON id = write_id
    WHERE state != 'rolled_back' AND EXISTS (
        SELECT 1 FROM json_each('[".gitignore", "Cargo.toml", "go.mod", "CACHEDIR.TAG", ".rustc_info.json"]')
        WHERE '/' || write_files.path GLOB '*/' || value)
), beginnings AS (
    SELECT *, lag(made) OVER (PARTITION BY workspace, path ORDER BY step) IS NOT old AS begins FROM steps
), runs AS (
    SELECT *, sum(begins) OVER (PARTITION BY workspace, path ORDER BY step) AS run FROM beginnings
), traced AS (
    SELECT *, first_value(old) OVER (PARTITION BY workspace, path, run ORDER BY step) AS origin FROM runs
)
INSERT OR REPLACE INTO originals
SELECT workspace, path, made, bytes FROM traced LEFT JOIN blobs ON hash = origin WHERE made != origin ORDER BY step;
