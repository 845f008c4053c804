-- The schema pg_catalog, made from the tables that mod.rs fills. Object ids are PostgreSQL's own.
CREATE SCHEMA pg;

-- A type's functions for input are named by its stem, such as int4in and int4recv.
CREATE TABLE known_types AS
SELECT id::BIGINT AS type_id, type_name, sql_name, bytes::SMALLINT AS bytes, category, array_id::BIGINT AS array_id,
    receiver_id::BIGINT AS receiver_id, stem
FROM (VALUES
    (16, 'bool', 'boolean', 1, 'B', 1000, 2436, 'bool'),
    (17, 'bytea', 'bytea', -1, 'U', 1001, 2412, 'bytea'),
    (18, 'char', '"char"', 1, 'S', 1002, 2434, 'char'),
    (19, 'name', 'name', 64, 'S', 1003, 2422, 'name'),
    (20, 'int8', 'bigint', 8, 'N', 1016, 2408, 'int8'),
    (21, 'int2', 'smallint', 2, 'N', 1005, 2404, 'int2'),
    (23, 'int4', 'integer', 4, 'N', 1007, 2406, 'int4'),
    (25, 'text', 'text', -1, 'S', 1009, 2414, 'text'),
    (26, 'oid', 'oid', 4, 'N', 1028, 2418, 'oid'),
    (114, 'json', 'json', -1, 'U', 199, 323, 'json_'),
    (700, 'float4', 'real', 4, 'N', 1021, 2424, 'float4'),
    (701, 'float8', 'double precision', 8, 'N', 1022, 2426, 'float8'),
    (1042, 'bpchar', 'character', -1, 'S', 1014, 2430, 'bpchar'),
    (1043, 'varchar', 'character varying', -1, 'S', 1015, 2432, 'varchar'),
    (1082, 'date', 'date', 4, 'D', 1182, 2468, 'date_'),
    (1083, 'time', 'time without time zone', 8, 'D', 1183, 2470, 'time_'),
    (1114, 'timestamp', 'timestamp without time zone', 8, 'D', 1115, 2474, 'timestamp_'),
    (1184, 'timestamptz', 'timestamp with time zone', 8, 'D', 1185, 2476, 'timestamptz_'),
    (1186, 'interval', 'interval', 16, 'T', 1187, 2478, 'interval_'),
    (1700, 'numeric', 'numeric', -1, 'N', 1231, 2460, 'numeric_'),
    (2205, 'regclass', 'regclass', 4, 'N', 2210, 2452, 'regclass'),
    (2206, 'regtype', 'regtype', 4, 'N', 2211, 2454, 'regtype'),
    (2950, 'uuid', 'uuid', 16, 'U', 2951, 2961, 'uuid_'),
    (3802, 'jsonb', 'jsonb', -1, 'U', 3807, 3805, 'jsonb_')
) AS types (id, type_name, sql_name, bytes, category, array_id, receiver_id, stem);
INSERT INTO known_types SELECT array_id, '_' || type_name, sql_name || '[]', -1, 'A', 0, 2400, 'array_' FROM known_types;

CREATE TABLE pg.pg_type AS
SELECT own.type_id AS oid, own.type_name AS typname, 11::BIGINT AS typnamespace, 10::BIGINT AS typowner,
    own.bytes AS typlen, own.bytes BETWEEN 1 AND 8 AS typbyval, 'b' AS typtype, own.category AS typcategory,
    true AS typisdefined, ',' AS typdelim, 0::BIGINT AS typrelid, coalesce(item.type_id, 0) AS typelem,
    own.array_id AS typarray, own.stem || 'in' AS typinput, own.receiver_id AS typreceive, false AS typnotnull,
    0::BIGINT AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::BIGINT AS typcollation, NULL::TEXT AS typdefault,
    NULL::TEXT[] AS typacl
FROM known_types AS own LEFT JOIN known_types AS item ON item.array_id = own.type_id;

-- Only the functions by which Npgsql tells an array from other types.
CREATE TABLE pg.pg_proc AS
SELECT DISTINCT receiver_id AS oid, stem || 'recv' AS proname, 11::BIGINT AS pronamespace, 10::BIGINT AS proowner,
    if(category = 'A', 2277, type_id) AS prorettype, false AS proisagg, false AS proiswindow, false AS proretset,
    NULL::BIGINT[] AS proargtypes, NULL::BIGINT[] AS proallargtypes, NULL::TEXT[] AS proargmodes,
    NULL::TEXT[] AS proargnames
FROM known_types;

CREATE TABLE pg.pg_namespace AS
SELECT oid::BIGINT AS oid, nspname, 10::BIGINT AS nspowner, NULL::TEXT[] AS nspacl
FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema')) AS schemas (oid, nspname);

CREATE TABLE pg.pg_class AS
SELECT id AS oid, name AS relname, 2200::BIGINT AS relnamespace, 0::BIGINT AS reltype, 0::BIGINT AS reloftype,
    10::BIGINT AS relowner, 0::BIGINT AS relam, id AS relfilenode, 0::BIGINT AS reltablespace, 0 AS relpages,
    -1::REAL AS reltuples, 0::BIGINT AS reltoastrelid, false AS relhasindex, false AS relisshared, 'p' AS relpersistence,
    'r' AS relkind, (SELECT count(*) FROM shown_columns WHERE table_id = id)::SMALLINT AS relnatts,
    0::SMALLINT AS relchecks, false AS relhasoids, false AS relhaspkey, false AS relhasrules, false AS relhastriggers,
    false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
    'd' AS relreplident, false AS relispartition, ['=r/tallycube'] AS relacl, NULL::TEXT[] AS reloptions
FROM shown_tables;

CREATE TABLE pg.pg_attribute AS
SELECT table_id AS attrelid, name AS attname, type_id AS atttypid, -1 AS attstattarget, bytes AS attlen,
    position AS attnum, 0 AS attndims, coalesce((digits << 16 | places) + 4, -1) AS atttypmod, if(bytes > 0, 'p', 'x') AS attstorage, false AS attnotnull,
    false AS atthasdef, '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
    0 AS attinhcount, 0::BIGINT AS attcollation, ['=r/tallycube'] AS attacl, NULL::TEXT[] AS attoptions,
    NULL::TEXT[] AS attfdwoptions
FROM shown_columns JOIN known_types USING (type_id);

CREATE TABLE pg.pg_description AS
SELECT id AS objoid, 1259::BIGINT AS classoid, 0 AS objsubid, title AS description FROM shown_tables WHERE title NOT NULL
UNION ALL
SELECT table_id, 1259, position, title FROM shown_columns WHERE title NOT NULL;

CREATE TABLE pg.pg_database AS
SELECT 1::BIGINT AS oid, 'tallycube' AS datname, 10::BIGINT AS datdba, 6 AS encoding, 'C' AS datcollate, 'C' AS datctype,
    false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 1663::BIGINT AS dattablespace, NULL::TEXT[] AS datacl;

CREATE TABLE pg.pg_roles AS
SELECT 10::BIGINT AS oid, 'tallycube' AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
    false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, false AS rolbypassrls, -1 AS rolconnlimit,
    NULL::TIMESTAMPTZ AS rolvaliduntil;

CREATE TABLE pg.pg_user AS SELECT rolname AS usename, oid AS usesysid, rolsuper AS usesuper FROM pg.pg_roles;
-- A function in PostgreSQL, which statements may call with its brackets.
CREATE TABLE pg.pg_get_keywords AS
SELECT unnest(string_split(words, ' ')) AS word, catcode, catdesc FROM shown_keywords ORDER BY word;
CREATE TABLE pg.pg_tablespace AS SELECT 1663::BIGINT AS oid, 'pg_default' AS spcname;
CREATE TABLE pg.pg_settings AS FROM shown_settings;
CREATE TABLE pg.pg_tables AS
SELECT 'public' AS schemaname, name AS tablename, 'tallycube' AS tableowner, NULL::TEXT AS tablespace,
    false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM shown_tables;

-- The tables are views, so their rows are not counted.
CREATE TABLE pg.pg_stat_user_tables AS
SELECT id AS relid, 'public' AS schemaname, name AS relname, NULL::BIGINT AS n_live_tup, 0::BIGINT AS n_dead_tup
FROM shown_tables;
