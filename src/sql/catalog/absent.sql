-- The tables of pg_catalog for what a warehouse has none of.
CREATE TABLE pg.pg_am (oid BIGINT, amname TEXT, amtype TEXT);
CREATE TABLE pg.pg_attrdef (oid BIGINT, adrelid BIGINT, adnum SMALLINT, adbin TEXT, adsrc TEXT);
CREATE TABLE pg.pg_auth_members (roleid BIGINT, member BIGINT);
CREATE TABLE pg.pg_collation (oid BIGINT, collname TEXT, collnamespace BIGINT);
CREATE TABLE pg.pg_constraint (
    oid BIGINT, conname TEXT, connamespace BIGINT, contype TEXT, condeferrable BOOLEAN, condeferred BOOLEAN,
    convalidated BOOLEAN, conrelid BIGINT, contypid BIGINT, conindid BIGINT, confrelid BIGINT, confupdtype TEXT,
    confdeltype TEXT, confmatchtype TEXT, conkey SMALLINT[], confkey SMALLINT[], conbin TEXT, consrc TEXT
);
CREATE TABLE pg.pg_depend (
    classid BIGINT, objid BIGINT, objsubid INTEGER, refclassid BIGINT, refobjid BIGINT, refobjsubid INTEGER, deptype TEXT
);
CREATE TABLE pg.pg_enum (oid BIGINT, enumtypid BIGINT, enumsortorder REAL, enumlabel TEXT);
CREATE TABLE pg.pg_extension (oid BIGINT, extname TEXT, extnamespace BIGINT, extversion TEXT);
CREATE TABLE pg.pg_index (
    indexrelid BIGINT, indrelid BIGINT, indnatts SMALLINT, indnkeyatts SMALLINT, indisunique BOOLEAN, indisprimary BOOLEAN,
    indisexclusion BOOLEAN, indisclustered BOOLEAN, indisvalid BOOLEAN, indisreplident BOOLEAN, indkey SMALLINT[],
    indclass BIGINT[], indoption SMALLINT[], indexprs TEXT, indpred TEXT
);
CREATE TABLE pg.pg_indexes (schemaname TEXT, tablename TEXT, indexname TEXT, tablespace TEXT, indexdef TEXT);
CREATE TABLE pg.pg_inherits (inhrelid BIGINT, inhparent BIGINT, inhseqno INTEGER);
CREATE TABLE pg.pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, definition TEXT);
CREATE TABLE pg.pg_opclass (oid BIGINT, opcname TEXT, opcdefault BOOLEAN);
CREATE TABLE pg.pg_policy (
    oid BIGINT, polname TEXT, polrelid BIGINT, polcmd TEXT, polroles BIGINT[], polqual TEXT, polwithcheck TEXT
);
CREATE TABLE pg.pg_range (rngtypid BIGINT, rngsubtype BIGINT, rngcollation BIGINT);
CREATE TABLE pg.pg_views (schemaname TEXT, viewname TEXT, viewowner TEXT, definition TEXT);
