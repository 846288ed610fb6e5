-- Format 2. docs/reference/storage.md explains it.

-- A receipt whose result was dropped has an empty record.
CREATE INDEX receipts_with_results ON receipts (instance, expires) WHERE record != '';

-- A process of this format reads the format's number before each write. One of format 1 does not, and is known by its
-- not counting its writes.
ALTER TABLE instances ADD COLUMN writes INTEGER NOT NULL DEFAULT 0;

CREATE TRIGGER stop_format_1_appends BEFORE UPDATE OF mounted ON instances WHEN NEW.writes = OLD.writes BEGIN
    SELECT RAISE(ABORT, 'a newer Nexus has migrated it, so nothing was written; upgrade this Nexus and restart it');
END;

-- Each kind of record has its own revision. Only a process of format 1 still raises the one that covered them all.
CREATE TABLE revisions (kind TEXT PRIMARY KEY, number INTEGER NOT NULL) STRICT;

CREATE TRIGGER stop_format_1_records BEFORE UPDATE ON revision BEGIN
    SELECT RAISE(ABORT, 'a newer Nexus has migrated it, so nothing was written; upgrade this Nexus and restart it');
END;

-- The rows of collections and their indexes, jobs, and the latest events.
CREATE TABLE row_data (
    instance INTEGER NOT NULL,
    key      BLOB NOT NULL,
    value    BLOB NOT NULL,
    PRIMARY KEY (instance, key)
) STRICT, WITHOUT ROWID;

-- What changes without a commit: the summary of a state's jobs, the keys that slow calls hold, and the count of its events.
ALTER TABLE instances ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE instances ADD COLUMN header TEXT NOT NULL DEFAULT '{}';
ALTER TABLE instances ADD COLUMN due INTEGER; -- from when on its jobs need looking after
CREATE INDEX instances_by_due ON instances (panel, due) WHERE due IS NOT NULL;
