-- Format 1. docs/reference/storage.md explains it.
-- Text from users is bytea, since PostgreSQL's text cannot hold all of it.

CREATE TABLE nexus.instances (
    id            bytea PRIMARY KEY, -- a hash of the next two
    panel         text NOT NULL,
    instance      bytea NOT NULL,
    version       bigint NOT NULL DEFAULT 0,
    mounted       boolean NOT NULL DEFAULT false,
    stamp         bigint NOT NULL DEFAULT 0, -- of its latest append
    checkpoint    bigint NOT NULL DEFAULT 0, -- the version of its checkpoint
    replay_bytes  bigint NOT NULL DEFAULT 0, -- the size of the commits after that
    forgotten     bigint NOT NULL DEFAULT 0, -- the newest version that has left the history
    history_bytes bigint NOT NULL DEFAULT 0, -- the size of the commits after that
    receipt_bytes bigint NOT NULL DEFAULT 0  -- the size of its receipts
) WITH (fillfactor = 80);

CREATE TABLE nexus.checkpoints (
    instance bytea PRIMARY KEY,
    snapshot bytea NOT NULL
);

CREATE TABLE nexus.commits (
    instance bytea NOT NULL,
    version  bigint NOT NULL,
    stamp    bigint NOT NULL DEFAULT 0, -- by which a node that lost the answer knows its own append
    record   bytea NOT NULL,
    PRIMARY KEY (instance, version)
);

CREATE TABLE nexus.receipts (
    instance bytea NOT NULL,
    caller   bytea NOT NULL,
    key      bytea NOT NULL,
    expires  bigint NOT NULL,
    record   bytea NOT NULL,
    PRIMARY KEY (instance, caller, key)
);
CREATE INDEX ON nexus.receipts (instance, expires);

CREATE TABLE nexus.records (
    kind   text NOT NULL,
    key    bytea NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (kind, key)
);

CREATE TABLE nexus.revision (number bigint NOT NULL, stamps bigint[] NOT NULL); -- of all records
INSERT INTO nexus.revision VALUES (0, '{}');

-- One round trip, and safe to send again. `verdict` is stored, conflict, or unknown where the evidence has gone.
CREATE FUNCTION nexus.append(
    own bytea, own_panel text, own_instance bytea, own_stamp bigint, expected bigint, is_mounted boolean, records bytea[],
    callers bytea[], keys bytea[], expiries bigint[], receipts bytea[], now_ms bigint, max_commits bigint, max_bytes bigint,
    OUT verdict text, OUT found_version bigint, OUT unsaved_bytes bigint, OUT is_cut_off boolean
) LANGUAGE plpgsql AS $$
DECLARE
    stored nexus.instances;
    added bigint := (SELECT coalesce(sum(length(record)), 0) FROM unnest(records) AS record);
    oldest record;
BEGIN
    IF expected = 0 THEN
        INSERT INTO nexus.instances (id, panel, instance) VALUES (own, own_panel, own_instance) ON CONFLICT DO NOTHING;
    END IF;
    SELECT * INTO stored FROM nexus.instances WHERE id = own FOR UPDATE;
    found_version := coalesce(stored.version, 0);
    unsaved_bytes := 0;
    is_cut_off := false;
    IF stored.stamp = own_stamp OR found_version <> expected THEN
        verdict := CASE
            WHEN stored.stamp = own_stamp
              OR EXISTS (SELECT FROM nexus.commits WHERE instance = own AND version = expected + 1 AND stamp = own_stamp)
                THEN 'stored'
            WHEN cardinality(records) = 0 OR stored.forgotten > expected THEN 'unknown'
            ELSE 'conflict'
        END;
        RETURN;
    END IF;

    INSERT INTO nexus.commits
        SELECT own, expected + place, own_stamp, record FROM unnest(records) WITH ORDINALITY AS given (record, place);
    stored.version := expected + cardinality(records);
    stored.history_bytes := stored.history_bytes + added;
    WHILE stored.forgotten < stored.version
      AND (stored.version - stored.forgotten > max_commits OR stored.history_bytes > max_bytes) LOOP
        stored.forgotten := stored.forgotten + 1;
        stored.history_bytes := stored.history_bytes
            - (SELECT length(record) FROM nexus.commits WHERE instance = own AND version = stored.forgotten);
        DELETE FROM nexus.commits WHERE instance = own AND version = stored.forgotten AND version <= stored.checkpoint;
    END LOOP;

    FOR place IN 1 .. cardinality(receipts) LOOP
        LOOP
            SELECT caller, key, expires, length(record) AS bytes INTO oldest
                FROM nexus.receipts WHERE instance = own ORDER BY expires LIMIT 1;
            EXIT WHEN NOT FOUND OR (oldest.expires > now_ms AND stored.receipt_bytes <= max_bytes);
            DELETE FROM nexus.receipts WHERE instance = own AND caller = oldest.caller AND key = oldest.key;
            stored.receipt_bytes := greatest(stored.receipt_bytes - oldest.bytes, 0);
        END LOOP;
        INSERT INTO nexus.receipts VALUES (own, callers[place], keys[place], expiries[place], receipts[place])
            ON CONFLICT (instance, caller, key) DO UPDATE SET expires = excluded.expires, record = excluded.record;
        stored.receipt_bytes := stored.receipt_bytes + length(receipts[place]);
    END LOOP;

    UPDATE nexus.instances
        SET version = stored.version, mounted = is_mounted, stamp = own_stamp, replay_bytes = replay_bytes + added,
            forgotten = stored.forgotten, history_bytes = stored.history_bytes, receipt_bytes = stored.receipt_bytes
        WHERE id = own;
    verdict := 'stored';
    unsaved_bytes := stored.replay_bytes + added;
    is_cut_off := stored.forgotten > stored.checkpoint;
END $$;

-- A commit that has left the history stays until a checkpoint covers it.
CREATE FUNCTION nexus.save_checkpoint(own bytea, own_version bigint, own_snapshot bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last_forgotten bigint;
BEGIN
    UPDATE nexus.instances SET checkpoint = version, replay_bytes = 0 WHERE id = own AND version = own_version
        RETURNING forgotten INTO last_forgotten;
    IF FOUND THEN
        INSERT INTO nexus.checkpoints VALUES (own, own_snapshot) ON CONFLICT (instance) DO UPDATE SET snapshot = excluded.snapshot;
        DELETE FROM nexus.commits WHERE instance = own AND version <= last_forgotten;
    END IF;
END $$;

CREATE FUNCTION nexus.write_records(expected bigint, own_stamp bigint, kinds text[], keys bytea[], texts bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE nexus.revision SET number = number + 1, stamps = (own_stamp || stamps)[1:200] WHERE number = expected;
    IF NOT FOUND THEN
        RETURN (SELECT own_stamp = ANY (stamps) FROM nexus.revision);
    END IF;
    DELETE FROM nexus.records WHERE (kind, key) IN (SELECT * FROM unnest(kinds, keys));
    INSERT INTO nexus.records SELECT * FROM unnest(kinds, keys, texts) AS given (kind, key, record) WHERE record IS NOT NULL;
    RETURN true;
END $$;

-- Gives 2 with the lease, 1 with only the gate before it, and 0 with neither. The gate's lock is the next number.
CREATE FUNCTION nexus.take_lease(lease bigint, has_gate boolean) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    IF NOT has_gate THEN
        IF NOT pg_try_advisory_lock(lease + 1) THEN
            RETURN 0;
        END IF;
    END IF;
    IF NOT pg_try_advisory_lock(lease) THEN
        RETURN 1;
    END IF;
    PERFORM pg_advisory_unlock(lease + 1);
    RETURN 2;
END $$;
