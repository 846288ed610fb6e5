-- Format 2. docs/reference/storage.md explains it.

-- The appends that are under way end first.
LOCK nexus.instances, nexus.revision IN EXCLUSIVE MODE;

-- A receipt whose result was dropped has an empty record.
CREATE INDEX ON nexus.receipts (instance, expires) WHERE length(record) > 0;

-- The planner's statistics would keep samples of values that have been erased.
ALTER TABLE nexus.checkpoints ALTER snapshot SET STATISTICS 0;
ALTER TABLE nexus.commits ALTER record SET STATISTICS 0;
ALTER TABLE nexus.receipts ALTER record SET STATISTICS 0;

-- What changes without a commit: the summary of a state's jobs, the keys that slow calls hold, and the count of its events.
-- `due` says from when on its jobs need looking after.
ALTER TABLE nexus.instances ADD revision bigint NOT NULL DEFAULT 0, ADD header bytea NOT NULL DEFAULT '{}', ADD due bigint;
CREATE INDEX ON nexus.instances (panel, due) WHERE due IS NOT NULL;

-- The rows of collections and their indexes, jobs, and the latest events.
CREATE TABLE nexus.row_data (
    instance bytea NOT NULL,
    key      bytea NOT NULL,
    value    bytea NOT NULL,
    PRIMARY KEY (instance, key)
);
ALTER TABLE nexus.row_data ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;

-- Without statistics the planner might read a whole range to give its first keys, so these are held to the index.
-- A stable function sees one moment throughout, which `at_version` names.
CREATE FUNCTION nexus.get_rows(own bytea, keys bytea[], max_bytes bigint, OUT at_version bigint, OUT found_values bytea[])
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    wanted bytea;
    stored bytea;
BEGIN
    at_version := coalesce((SELECT version FROM nexus.instances WHERE id = own), 0);
    found_values := '{}';
    FOREACH wanted IN ARRAY keys LOOP
        SELECT value INTO stored FROM nexus.row_data WHERE instance = own AND key = wanted;
        found_values := array_append(found_values, stored);
        max_bytes := max_bytes - coalesce(length(stored), 0);
        EXIT WHEN max_bytes <= 0;
    END LOOP;
END $$;

CREATE FUNCTION nexus.scan_rows(
    own bytea, low bytea, high bytea, is_descending boolean, max_keys bigint, max_bytes bigint,
    OUT at_version bigint, OUT found_keys bytea[], OUT found_values bytea[], OUT is_cut boolean
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    pairs refcursor;
    pair record;
BEGIN
    at_version := coalesce((SELECT version FROM nexus.instances WHERE id = own), 0);
    found_keys := '{}';
    found_values := '{}';
    IF is_descending THEN
        OPEN pairs FOR SELECT key, value FROM nexus.row_data WHERE instance = own AND key >= low AND key < high ORDER BY key DESC;
    ELSE
        OPEN pairs FOR SELECT key, value FROM nexus.row_data WHERE instance = own AND key >= low AND key < high ORDER BY key;
    END IF;
    LOOP
        FETCH pairs INTO pair;
        is_cut := FOUND;
        EXIT WHEN NOT FOUND;
        found_keys := array_append(found_keys, pair.key);
        found_values := array_append(found_values, pair.value);
        max_bytes := max_bytes - length(pair.value);
        EXIT WHEN max_bytes <= 0 OR cardinality(found_keys) >= max_keys;
    END LOOP;
    CLOSE pairs;
END $$;

-- A key whose value is null is deleted.
CREATE FUNCTION nexus.write_rows(own bytea, keys bytea[], new_values bytea[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    deleted bytea;
BEGIN
    FOR deleted IN SELECT key FROM unnest(keys, new_values) AS given (key, value) WHERE value IS NULL LOOP
        DELETE FROM nexus.row_data WHERE instance = own AND key = deleted;
    END LOOP;
    INSERT INTO nexus.row_data SELECT own, key, value FROM unnest(keys, new_values) AS given (key, value) WHERE value IS NOT NULL
        ON CONFLICT (instance, key) DO UPDATE SET value = excluded.value;
END $$;

-- Each function that writes is told the format of the node that calls it.
CREATE FUNCTION nexus.check_format(own integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF own <> (SELECT number FROM nexus.format) THEN
        RAISE 'a newer Nexus has migrated it, so nothing was written; upgrade this Nexus and restart it';
    END IF;
END $$;

-- One round trip, and safe to send again. `verdict` is stored, conflict, or unknown where the evidence has gone.
CREATE FUNCTION nexus.append(
    own_format integer, own bytea, own_panel text, own_instance bytea, own_stamp bigint, expected bigint, is_mounted boolean, records bytea[],
    callers bytea[], keys bytea[], expiries bigint[], receipts bytea[], now_ms bigint, max_commits bigint, max_bytes bigint,
    row_keys bytea[], row_values bytea[], expected_revision bigint, new_revision bigint, new_header bytea, new_due bigint,
    OUT verdict text, OUT found_version bigint, OUT unsaved_bytes bigint, OUT is_cut_off boolean
) LANGUAGE plpgsql AS $$
DECLARE
    stored nexus.instances;
    added bigint := (SELECT coalesce(sum(length(record)), 0) FROM unnest(records) AS record);
    oldest record;
BEGIN
    PERFORM nexus.check_format(own_format);
    IF expected = 0 THEN
        INSERT INTO nexus.instances (id, panel, instance) VALUES (own, own_panel, own_instance) ON CONFLICT DO NOTHING;
    END IF;
    SELECT * INTO stored FROM nexus.instances WHERE id = own FOR UPDATE;
    found_version := coalesce(stored.version, 0);
    unsaved_bytes := 0;
    is_cut_off := false;
    IF stored.stamp = own_stamp OR found_version <> expected OR stored.revision <> expected_revision THEN
        verdict := CASE
            WHEN stored.stamp = own_stamp
              OR EXISTS (SELECT FROM nexus.commits WHERE instance = own AND version = expected + 1 AND stamp = own_stamp)
                THEN 'stored'
            WHEN cardinality(records) = 0 OR stored.forgotten > expected THEN 'unknown'
            ELSE 'conflict'
        END;
        RETURN;
    END IF;

    IF cardinality(row_keys) > 0 THEN
        PERFORM nexus.write_rows(own, row_keys, row_values);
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

    IF cardinality(receipts) > 0 THEN
        WITH expired AS (DELETE FROM nexus.receipts WHERE instance = own AND expires <= now_ms RETURNING length(record) AS bytes)
            SELECT greatest(stored.receipt_bytes - coalesce(sum(bytes), 0), 0) INTO stored.receipt_bytes FROM expired;
    END IF;
    FOR place IN 1 .. cardinality(receipts) LOOP
        WHILE stored.receipt_bytes > max_bytes LOOP
            SELECT caller, key, length(record) AS bytes INTO oldest
                FROM nexus.receipts WHERE instance = own AND length(record) > 0 ORDER BY expires LIMIT 1;
            EXIT WHEN NOT FOUND;
            UPDATE nexus.receipts SET record = '' WHERE instance = own AND caller = oldest.caller AND key = oldest.key;
            stored.receipt_bytes := greatest(stored.receipt_bytes - oldest.bytes, 0);
        END LOOP;
        INSERT INTO nexus.receipts VALUES (own, callers[place], keys[place], expiries[place], receipts[place])
            ON CONFLICT (instance, caller, key) DO UPDATE SET expires = excluded.expires, record = excluded.record;
        stored.receipt_bytes := stored.receipt_bytes + length(receipts[place]);
    END LOOP;

    UPDATE nexus.instances
        SET version = stored.version, mounted = is_mounted, stamp = own_stamp, replay_bytes = replay_bytes + added,
            forgotten = stored.forgotten, history_bytes = stored.history_bytes, receipt_bytes = stored.receipt_bytes,
            revision = new_revision, header = coalesce(new_header, header), due = new_due
        WHERE id = own;
    verdict := 'stored';
    unsaved_bytes := stored.replay_bytes + added;
    is_cut_off := stored.forgotten > stored.checkpoint;
END $$;

-- Each kind of record has its own revision. Raising the one that covered them all fails the writes that wait for it.
CREATE TABLE nexus.revisions (kind text PRIMARY KEY, number bigint NOT NULL DEFAULT 0, stamps bigint[] NOT NULL DEFAULT '{}');
UPDATE nexus.revision SET number = number + 1;

-- Safe to send again. `used` is sorted, so that all nodes lock the kinds in one order.
CREATE FUNCTION nexus.write_records(
    own_format integer, own_stamp bigint, used text[], expected bigint[], kinds text[], keys bytea[], texts bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nexus.check_format(own_format);
    INSERT INTO nexus.revisions AS stored (kind) SELECT unnest(used) ON CONFLICT (kind) DO UPDATE SET number = stored.number;
    IF EXISTS (SELECT FROM unnest(used, expected) AS given (kind, number) JOIN nexus.revisions AS stored USING (kind)
               WHERE given.number <> stored.number) THEN
        RETURN EXISTS (SELECT FROM nexus.revisions WHERE kind = ANY (used) AND own_stamp = ANY (stamps));
    END IF;
    UPDATE nexus.revisions SET number = number + 1, stamps = (own_stamp || stamps)[1:200] WHERE kind = ANY (used);
    DELETE FROM nexus.records WHERE (kind, key) IN (SELECT * FROM unnest(kinds, keys));
    INSERT INTO nexus.records SELECT * FROM unnest(kinds, keys, texts) AS given (kind, key, record) WHERE record IS NOT NULL;
    RETURN true;
END $$;

-- Gives the state's version. It changes nothing unless that is the snapshot's, and is safe to send again.
CREATE FUNCTION nexus.forget(own_format integer, own bytea, own_version bigint, own_snapshot bytea) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nexus.check_format(own_format);
    UPDATE nexus.instances SET forgotten = version, history_bytes = 0, receipt_bytes = 0 WHERE id = own AND version = own_version;
    IF FOUND THEN
        PERFORM nexus.save_checkpoint(own, own_version, own_snapshot);
        UPDATE nexus.receipts SET record = '' WHERE instance = own;
    END IF;
    RETURN coalesce((SELECT version FROM nexus.instances WHERE id = own), 0);
END $$;

-- Gives the state's version, and writes nothing unless that is the expected one. It is safe to send again.
CREATE FUNCTION nexus.put_rows(own_format integer, own bytea, expected bigint, keys bytea[], new_values bytea[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    found_version bigint := coalesce((SELECT version FROM nexus.instances WHERE id = own FOR SHARE), 0);
BEGIN
    PERFORM nexus.check_format(own_format);
    IF found_version = expected THEN
        PERFORM nexus.write_rows(own, keys, new_values);
    END IF;
    RETURN found_version;
END $$;

-- Gives whether keys are left in the range.
CREATE FUNCTION nexus.clear_rows(own_format integer, own bytea, low bytea, high bytea, max_keys bigint) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    first_kept bytea := (SELECT key FROM nexus.row_data WHERE instance = own AND key >= low AND key < high ORDER BY key LIMIT 1 OFFSET max_keys);
BEGIN
    PERFORM nexus.check_format(own_format);
    high := coalesce(first_kept, high);
    DELETE FROM nexus.row_data WHERE instance = own AND key >= low AND key < high;
    RETURN first_kept IS NOT NULL;
END $$;

-- A node of format 1 calls these two.
CREATE OR REPLACE FUNCTION nexus.append(
    own bytea, own_panel text, own_instance bytea, own_stamp bigint, expected bigint, is_mounted boolean, records bytea[],
    callers bytea[], keys bytea[], expiries bigint[], receipts bytea[], now_ms bigint, max_commits bigint, max_bytes bigint,
    OUT verdict text, OUT found_version bigint, OUT unsaved_bytes bigint, OUT is_cut_off boolean
) LANGUAGE plpgsql AS $$ BEGIN PERFORM nexus.check_format(1); END $$;

CREATE OR REPLACE FUNCTION nexus.write_records(expected bigint, own_stamp bigint, kinds text[], keys bytea[], texts bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN PERFORM nexus.check_format(1); END $$;
