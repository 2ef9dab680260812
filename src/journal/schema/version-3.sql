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
