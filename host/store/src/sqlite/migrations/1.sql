-- Format 1. docs/reference/storage.md explains it.

-- `instance` is the caller's name or an embedding app's key. It is empty for shared state.
CREATE TABLE instances (
    id            INTEGER PRIMARY KEY,
    panel         TEXT NOT NULL,
    instance      TEXT NOT NULL,
    version       INTEGER NOT NULL DEFAULT 0,
    mounted       INTEGER NOT NULL DEFAULT 0,
    checkpoint    INTEGER NOT NULL DEFAULT 0, -- the version of its checkpoint
    replay_bytes  INTEGER NOT NULL DEFAULT 0, -- the size of the commits after that
    forgotten     INTEGER NOT NULL DEFAULT 0, -- the newest version whose commit was deleted
    history_bytes INTEGER NOT NULL DEFAULT 0, -- the size of the commits after that
    receipt_bytes INTEGER NOT NULL DEFAULT 0, -- the size of its receipts
    UNIQUE (panel, instance)
) STRICT;

CREATE TABLE checkpoints (
    instance INTEGER PRIMARY KEY,
    snapshot TEXT NOT NULL
) STRICT;

CREATE TABLE commits (
    instance INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    record   TEXT NOT NULL,
    UNIQUE (instance, version)
) STRICT;

CREATE TABLE receipts (
    instance INTEGER NOT NULL,
    caller   TEXT NOT NULL,
    key      TEXT NOT NULL,
    expires  INTEGER NOT NULL,
    record   TEXT NOT NULL,
    UNIQUE (instance, caller, key)
) STRICT;
CREATE INDEX receipts_by_expiry ON receipts (instance, expires);

CREATE TABLE records (
    kind   TEXT NOT NULL,
    key    TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (kind, key)
) STRICT;

CREATE TABLE revision (number INTEGER NOT NULL) STRICT; -- of all records
INSERT INTO revision VALUES (0);
