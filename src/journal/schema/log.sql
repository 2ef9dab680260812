-- The files that each cell changed and, ending in `/`, the folders above them.
CREATE TABLE changed_paths (
    cell      INTEGER NOT NULL REFERENCES cells ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    path      TEXT NOT NULL,
    PRIMARY KEY (cell, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX cells_by_path ON changed_paths (workspace, path, cell);

CREATE TRIGGER note_changed_files AFTER UPDATE OF state ON writes
WHEN new.state = 'committed' AND old.state != 'committed'
BEGIN
    INSERT OR IGNORE INTO changed_paths
    SELECT number, workspace, path FROM cells, write_files WHERE cells.id = new.cell_id AND write_id = new.id;
END;

CREATE TRIGGER note_changed_folders AFTER INSERT ON changed_paths WHEN new.path GLOB '*/?*'
BEGIN
    INSERT OR IGNORE INTO changed_paths
    SELECT new.cell, new.workspace, substr(new.path, 1, slash) FROM (
        WITH RECURSIVE slashes (slash) AS (
            SELECT instr(new.path, '/')
            UNION
            SELECT slash + instr(substr(new.path, slash + 1), '/') FROM slashes
        )
        SELECT slash FROM slashes
    );
END;
