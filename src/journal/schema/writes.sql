CREATE TABLE fences (
    repository TEXT PRIMARY KEY,
    epoch      TEXT NOT NULL,
    generation INTEGER NOT NULL
) STRICT;

CREATE TABLE writes (
    id         TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    settled    INTEGER NOT NULL
) STRICT;
CREATE INDEX unsettled_writes ON writes (repository) WHERE NOT settled;
