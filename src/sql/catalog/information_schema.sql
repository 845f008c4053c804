CREATE SCHEMA info;

CREATE TABLE info.schemata AS
SELECT 'tallycube' AS catalog_name, nspname AS schema_name, 'tallycube' AS schema_owner FROM pg.pg_namespace;

CREATE TABLE info.tables AS
SELECT 'tallycube' AS table_catalog, 'public' AS table_schema, name AS table_name, 'BASE TABLE' AS table_type,
    'NO' AS is_insertable_into
FROM shown_tables;

CREATE TABLE info.columns AS
SELECT 'tallycube' AS table_catalog, 'public' AS table_schema, shown_tables.name AS table_name,
    shown_columns.name AS column_name, position::INTEGER AS ordinal_position, NULL::TEXT AS column_default,
    'YES' AS is_nullable, if(category = 'A', 'ARRAY', sql_name) AS data_type, NULL::INTEGER AS character_maximum_length,
    if(type_name = 'text', 1073741824, NULL) AS character_octet_length,
    CASE type_name WHEN 'float4' THEN 24 WHEN 'float8' THEN 53 WHEN 'numeric' THEN digits
        ELSE if(category = 'N', 8 * bytes, NULL) END::INTEGER AS numeric_precision,
    CASE WHEN type_name = 'numeric' THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
    if(type_name IN ('int2', 'int4', 'int8'), 0, places) AS numeric_scale,
    CASE WHEN type_name = 'date' THEN 0 WHEN category IN ('D', 'T') THEN 6 END AS datetime_precision,
    NULL::TEXT AS character_set_catalog, NULL::TEXT AS character_set_schema, NULL::TEXT AS character_set_name,
    NULL::TEXT AS collation_catalog, NULL::TEXT AS collation_schema, NULL::TEXT AS collation_name,
    NULL::TEXT AS domain_name, 'tallycube' AS udt_catalog, 'pg_catalog' AS udt_schema, type_name AS udt_name,
    'NO' AS is_identity, 'NEVER' AS is_generated, NULL::TEXT AS generation_expression, 'NO' AS is_updatable
FROM shown_columns JOIN shown_tables ON id = table_id JOIN known_types USING (type_id)
ORDER BY id, position;

CREATE TABLE info.table_privileges AS
SELECT 'tallycube' AS grantor, 'PUBLIC' AS grantee, table_catalog, table_schema, table_name, 'SELECT' AS privilege_type,
    'NO' AS is_grantable
FROM info.tables;

CREATE TABLE info.character_sets AS
SELECT NULL::TEXT AS character_set_catalog, NULL::TEXT AS character_set_schema, 'UTF8' AS character_set_name,
    'UCS' AS character_repertoire, 'UTF8' AS form_of_use;

-- What a warehouse has none of.
CREATE TABLE info.views (
    table_catalog TEXT, table_schema TEXT, table_name TEXT, view_definition TEXT, check_option TEXT, is_updatable TEXT
);
CREATE TABLE info.referential_constraints (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, unique_constraint_catalog TEXT,
    unique_constraint_schema TEXT, unique_constraint_name TEXT, match_option TEXT, update_rule TEXT, delete_rule TEXT
);
CREATE TABLE info.constraint_column_usage (
    table_catalog TEXT, table_schema TEXT, table_name TEXT, column_name TEXT, constraint_catalog TEXT,
    constraint_schema TEXT, constraint_name TEXT
);
CREATE TABLE info.table_constraints (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, table_catalog TEXT, table_schema TEXT,
    table_name TEXT, constraint_type TEXT
);
CREATE TABLE info.key_column_usage (
    constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, table_catalog TEXT, table_schema TEXT,
    table_name TEXT, column_name TEXT, ordinal_position INTEGER, position_in_unique_constraint INTEGER
);
