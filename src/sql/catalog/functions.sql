-- The functions of pg_catalog. A macro's arguments are put into its body as they are written, so the columns that a body
-- reads have names that no argument is likely to have.
CREATE TABLE known_relations AS
SELECT id AS relation_id, name AS relation_name FROM shown_tables
UNION ALL VALUES (1247, 'pg_type'), (1255, 'pg_proc'), (1259, 'pg_class'), (2606, 'pg_constraint'), (2615, 'pg_namespace');
-- The catalogue's other tables have ids that no client relies on.
INSERT INTO known_relations
SELECT 12000 + row_number() OVER (ORDER BY shown_name), shown_name
FROM (
    SELECT if(schema_name = 'info', 'information_schema.', '') || table_name AS shown_name FROM duckdb_tables()
    WHERE database_name = '_tallycube_sql' AND schema_name IN ('pg', 'info')
) WHERE shown_name NOT IN (SELECT relation_name FROM known_relations);
CREATE TABLE known_titles AS
SELECT objoid AS titled_id, objsubid AS titled_position, description AS title_text FROM pg.pg_description;

CREATE MACRO main.format_type(wanted, modifier) AS
    (SELECT sql_name FROM _tallycube_sql.main.known_types WHERE known_types.type_id = wanted)
    || if(wanted = 1700 AND modifier >= 4, concat('(', (modifier - 4) >> 16, ',', (modifier - 4) & 65535, ')'), '');
CREATE MACRO main.to_regtype(wanted) AS
    (SELECT type_id FROM _tallycube_sql.main.known_types WHERE wanted IN (type_name, sql_name));
CREATE MACRO main.to_regclass(wanted) AS coalesce(try_cast(wanted AS BIGINT), (
    SELECT relation_id FROM _tallycube_sql.main.known_relations
    WHERE relation_name = regexp_replace(replace(wanted, '"', ''), '^(public|pg_catalog)\.', '')
));
CREATE MACRO main.regclass_name(wanted) AS coalesce(
    (SELECT relation_name FROM _tallycube_sql.main.known_relations WHERE relation_id = wanted), wanted::TEXT
);
CREATE MACRO main.col_description(wanted, place) AS
    (SELECT title_text FROM _tallycube_sql.main.known_titles WHERE titled_id = wanted AND titled_position = place);
CREATE MACRO main.obj_description(wanted, kind := NULL) AS _tallycube_sql.main.col_description(wanted, 0);
CREATE MACRO main.shobj_description(wanted, kind) AS NULL::TEXT;

CREATE MACRO main.pg_table_is_visible(id) AS true;
CREATE MACRO main.pg_type_is_visible(id) AS true;
CREATE MACRO main.pg_function_is_visible(id) AS true;
CREATE MACRO main.pg_collation_is_visible(id) AS NULL::BOOLEAN;
CREATE MACRO main.pg_get_userbyid(id) AS 'tallycube';
CREATE MACRO main.pg_encoding_to_char(id) AS 'UTF8';
CREATE MACRO main.pg_is_in_recovery() AS false;
CREATE MACRO main.current_schemas(implicit) AS if(implicit, ['pg_catalog', 'public'], ['public']);
-- An unknown id gives NULL, and an unknown name an error.
CREATE MACRO main.has_table_privilege(what, privilege) AS CASE
    WHEN _tallycube_sql.main.to_regclass(what::TEXT) IN (SELECT relation_id FROM _tallycube_sql.main.known_relations)
        THEN privilege ILIKE '%select%'
    WHEN try_cast(what AS BIGINT) IS NULL THEN error('there is no table `' || what || '`. pg_tables lists them')
END;
CREATE MACRO main.has_schema_privilege(what, privilege) AS privilege ILIKE '%usage%', (who, what, privilege) AS privilege ILIKE '%usage%';
CREATE MACRO main.has_database_privilege(what, privilege) AS privilege ILIKE '%connect%', (who, what, privilege) AS privilege ILIKE '%connect%';

-- The tables are views, so their sizes are unknown.
CREATE MACRO main.pg_table_size(id) AS NULL::BIGINT;
CREATE MACRO main.pg_total_relation_size(id) AS NULL::BIGINT;
CREATE MACRO main.pg_database_size(id) AS NULL::BIGINT;
CREATE MACRO main.pg_size_pretty(amount) AS format_bytes(amount::BIGINT);

-- These describe objects that a warehouse has none of.
CREATE MACRO main.pg_get_expr(tree, relation, pretty := false) AS NULL::TEXT;
CREATE MACRO main.pg_get_constraintdef(id, pretty := false) AS NULL::TEXT;
CREATE MACRO main.pg_get_indexdef(id, place := 0, pretty := false) AS NULL::TEXT;
CREATE MACRO main.pg_get_viewdef(id, pretty := false) AS NULL::TEXT;
CREATE MACRO main.pg_get_function_arguments(id) AS NULL::TEXT;
CREATE MACRO main.pg_get_function_result(id) AS NULL::TEXT;
CREATE MACRO main.pg_get_serial_sequence(relation, attribute) AS NULL::TEXT;
