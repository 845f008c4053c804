"""Statements of the shapes that Grafana, Metabase, Npgsql and Power BI send. Those programs themselves are not run."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest
from support import chats as count

ZONE = ZoneInfo("Asia/Shanghai")


@pytest.fixture
def connection(server):
    with psycopg.connect(server.sql_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def ask(connection):
    return lambda sql, *parameters: connection.execute(sql, parameters or None).fetchall()


@pytest.fixture
def names(connection):
    return [column.name for column in connection.execute("SELECT * FROM visits LIMIT 0").description]


def instant(chat):
    return datetime.fromisoformat(chat["time"]).replace(tzinfo=ZONE)


def test_grafana_lists_what_is_on_the_search_path(ask, tables, names):
    assert ask("SELECT current_setting('server_version_num')::int/100 AS version") == [(906,)]
    assert ask("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'") == []
    path = "string_to_array(current_setting('search_path'), ',')"
    is_on_path = f"""quote_ident(table_schema) IN (
        SELECT CASE WHEN trim(path[place]) = '"$user"' THEN user ELSE trim(path[place]) END
        FROM generate_series(array_lower({path}, 1), array_upper({path}, 1)) AS place, {path} path)"""
    listed = ask(f"""
        SELECT CASE WHEN {is_on_path} THEN quote_ident(table_name) ELSE table_schema || '.' || table_name END AS "table"
        FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
        ORDER BY CASE WHEN {is_on_path} THEN 0 ELSE 1 END, 1""")
    assert listed == [(table,) for table in sorted(tables)]
    for table in ("'visits'", "'Public.\"visits\"'"):
        columns = ask(f"""
            SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
            WHERE CASE WHEN array_length(parse_ident({table}), 1) = 2
                THEN table_schema = (parse_ident({table}))[1] AND quote_ident(table_name) = (parse_ident({table}))[2]
                ELSE quote_ident(table_name) = {table} AND {is_on_path} END""")
        assert sorted(name for name, _ in columns) == sorted(names)
        assert dict(columns)["create_time"] == "timestamp without time zone"
    assert ask("SELECT quote_ident('order'), quote_ident('Day'), quote_ident('day')") == [('"order"', '"Day"', "day")]


def test_grafana_charts_the_instants_of_its_range(ask, chats):
    start, end = datetime(2019, 3, 1, 3, tzinfo=UTC), datetime(2019, 6, 1, 3, 30, 0, 123000, tzinfo=UTC)
    chosen = [chat for chat in chats if start <= instant(chat) <= end]
    within = "create_time BETWEEN '2019-03-01T03:00:00Z' AND '2019-06-01T03:30:00.123Z'"
    assert ask(f"SELECT count(*) FROM visits WHERE {within}") == [(len(chosen),)]
    rows = ask(f"""
        SELECT floor(extract(epoch from create_time)/21600)*21600 AS "time", count(DISTINCT sid)
        FROM visits WHERE {within} GROUP BY 1 ORDER BY 1""")
    expected = count.visitors(chosen, lambda chat: instant(chat).timestamp() // 21600 * 21600)
    assert [(float(time), visitors) for time, visitors in rows] == sorted(expected.items())
    days = ask(f"""
        SELECT date_trunc('day', create_time) AS "time", count(DISTINCT sid)
        FROM visits WHERE {within} GROUP BY 1 ORDER BY 1""")
    assert dict(days) == count.visitors(chosen, lambda chat: instant(chat).replace(hour=0, minute=0, second=0))


def test_metabase_syncs_tables_fields_and_rights(ask, tables, names):
    listed = ask("""
        SELECT "c"."relname" AS "name", CASE "c"."relkind" WHEN 'r' THEN 'TABLE' ELSE NULL END AS "type",
            "d"."description", NULLIF("s"."n_live_tup", 0) AS "estimate"
        FROM "pg_catalog"."pg_class" AS "c"
        INNER JOIN "pg_catalog"."pg_namespace" AS "n" ON "c"."relnamespace" = "n"."oid"
        LEFT JOIN "pg_catalog"."pg_description" AS "d"
            ON ("c"."oid" = "d"."objoid") AND ("d"."objsubid" = %s) AND ("d"."classoid" = 'pg_class'::regclass)
        LEFT JOIN "pg_stat_user_tables" AS "s" ON ("n"."nspname" = "s"."schemaname") AND ("c"."relname" = "s"."relname")
        WHERE ("n"."nspname" !~ %s) AND c.relkind in ('r', 'v') AND ("n"."nspname" IN (%s))
        ORDER BY "type" ASC, "name" ASC""", 0, "^pg_", "public")  # fmt: skip
    assert [row[0] for row in listed] == sorted(tables)
    assert ("visits", "TABLE", "Chats", None) in listed

    rights = ask("""
        WITH rights AS (
            SELECT NULL AS role, t.name AS table,
                pg_catalog.has_any_column_privilege(current_user, '"public"."' || t.name || '"', 'select') AS select,
                pg_catalog.has_any_column_privilege(current_user, '"public"."' || t.name || '"', 'update') AS update,
                pg_catalog.has_table_privilege(current_user, '"public"."' || t.name || '"', 'delete') AS delete
            FROM (
                SELECT schemaname, tablename AS name FROM pg_catalog.pg_tables
                UNION SELECT schemaname, viewname FROM pg_catalog.pg_views
                UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews
            ) t
            WHERE t.schemaname = 'public' AND pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage')
        ) SELECT r.* FROM rights r""")
    assert set(rights) == {(None, table, True, False, False) for table in tables}

    fields = ask("""
        SELECT c.column_name, FORMAT('%s', c.udt_name) AS "database-type", c.ordinal_position - 1 AS "position",
            COL_DESCRIPTION(
                CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT), c.table_name) AS REGCLASS) AS OID),
                c.ordinal_position),
            k.column_name IS NOT NULL OR column_default IS NOT NULL OR is_identity <> 'NO' OR is_generated = 'ALWAYS',
            NULL AS "default"
        FROM information_schema.columns AS c
        LEFT JOIN information_schema.key_column_usage AS k
            ON k.table_name = c.table_name AND k.column_name = c.column_name
        WHERE c.table_schema !~ '^information_schema|pg_' AND c.udt_schema IN ('pg_catalog') AND c.table_name = 'visits'
        UNION ALL
        SELECT a.attname, FORMAT('"%s"."%s"', 'a', t.typname), a.attnum - 1, COL_DESCRIPTION(r.oid, a.attnum),
            FALSE, NULL
        FROM pg_class AS r JOIN pg_attribute AS a ON a.attrelid = r.oid JOIN pg_type AS t ON t.oid = a.atttypid
        WHERE r.relkind = 'm'
        ORDER BY "position" ASC""")
    assert [row[0] for row in fields] == names
    assert ("province", "text", names.index("province"), "Province", False, None) in fields

    assert ask("SELECT typname FROM pg_type t WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum e)") == []
    assert not ask("""
        SELECT a.attname FROM pg_constraint AS c JOIN pg_attribute AS a ON c.conrelid = a.attrelid
        WHERE c.contype = 'f'::char AND a.attnum = ANY(c.conkey)""")
    assert ask('SELECT TRUE AS "_" FROM "public"."visits" WHERE 1 <> 1 LIMIT 0') == []


def test_metabase_samples_and_charts(connection, ask, chats):
    connection.execute("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
    connection.execute("SET SESSION TIMEZONE TO 'Asia/Shanghai';")
    assert ask("show timezone;") == [("Asia/Shanghai",)]
    sample = ask('SELECT SUBSTRING("public"."visits"."sid", 1, 1234) AS "part" FROM "public"."visits" LIMIT 10000')
    assert len({sid for (sid,) in sample} - {None}) == count.visitors(chats)[None]

    def sunday(chat):
        day = datetime.fromisoformat(chat["time"][:10])
        return day - timedelta(days=day.isoweekday() % 7)

    time = '"public"."visits"."create_time"'
    groups = {
        f"DATE_TRUNC('month', {time})": lambda chat: datetime.fromisoformat(f"{count.month(chat)}-01"),
        f"CAST({time} AS date)": lambda chat: instant(chat).date(),
        f"(DATE_TRUNC('week', ({time} + INTERVAL '1 day')) + INTERVAL '-1 day')": sunday,
        f"CAST(extract(quarter from {time}) AS integer)": lambda chat: (instant(chat).month + 2) // 3,
    }
    for group, by in groups.items():
        rows = ask(f"""-- Metabase:: userID: 1 queryType: MBQL
            SELECT {group} AS "create_time", count(distinct "public"."visits"."sid") AS "count" FROM "public"."visits"
            WHERE ({time} >= %s) AND ({time} < %s) GROUP BY {group} ORDER BY {group} ASC""",
            datetime(2019, 1, 1), datetime(2020, 1, 1))  # fmt: skip
        assert rows == sorted(count.visitors(count.within("2019", chats), by).items()), group


def test_npgsql_loads_its_types_in_one_message(connection, tables):
    results = connection.execute("""
        SELECT version();
        /* An array is known by the function that receives it. */
        SELECT n.nspname, t.oid, t.typname, CASE WHEN p.proname = 'array_recv' THEN 'a' ELSE t.typtype END AS kind,
            CASE WHEN p.proname = 'array_recv' THEN t.typelem WHEN t.typtype = 'r' THEN rngsubtype
                WHEN t.typtype = 'd' THEN t.typbasetype ELSE 0 END AS item,
            t.typnotnull
        FROM pg_type AS t JOIN pg_namespace AS n ON (n.oid = typnamespace) JOIN pg_proc AS p ON p.oid = t.typreceive
        LEFT JOIN pg_class AS c ON (c.oid = t.typrelid) LEFT JOIN pg_range ON (pg_range.rngtypid = t.oid)
        WHERE t.typtype IN ('b', 'r', 'e', 'd') OR (t.typtype = 'c' AND relkind = 'c') -- Not the tables' row types.
        ORDER BY CASE WHEN p.proname IN ('array_recv', 'oidvectorrecv') THEN 3 ELSE 0 END;
        SELECT t.oid, a.attname FROM pg_type AS t JOIN pg_class AS c ON (c.oid = t.typrelid)
        JOIN pg_attribute AS a ON (a.attrelid = t.typrelid) WHERE c.relkind = 'c' AND attnum > 0 AND NOT attisdropped;
        SELECT pg_type.oid, enumlabel FROM pg_enum JOIN pg_type ON pg_type.oid = enumtypid
        ORDER BY oid, enumsortorder;""")
    version, types, fields, labels = (result.fetchall() for result in results.results())
    assert version[0][0].startswith("PostgreSQL ")
    assert fields == labels == []
    loaded = set()
    for schema, oid, name, kind, item, is_required in types:
        # psycopg has its own list of PostgreSQL's types.
        known = psycopg.postgres.types[item or oid]
        assert (oid, kind) == ((known.array_oid, "a") if item else (known.oid, "b"))
        assert (schema, name.lstrip("_"), is_required) == ("pg_catalog", known.name.strip('"'), False)
        assert not item or item in loaded
        loaded.add(oid)
    for table in [*tables, "pg_type", "pg_class", "pg_attribute", "information_schema.columns"]:
        described = connection.execute(f"SELECT * FROM {table} LIMIT 0").description
        assert {column.type_code for column in described} <= loaded


def test_npgsql_resets_a_pooled_connection(server):
    with psycopg.connect(server.sql_url, autocommit=True, application_name="pool") as connection:
        keeps_statements = """SET SESSION AUTHORIZATION DEFAULT;RESET ALL;CLOSE ALL;UNLISTEN *;
            SELECT pg_advisory_unlock_all();DISCARD SEQUENCES;DISCARD TEMP"""
        for reset in ("DISCARD ALL", keeps_statements, "RESET application_name"):
            connection.execute("SET application_name = 'borrower'")
            connection.execute(reset)
            assert connection.execute("SHOW application_name").fetchall() == [("pool",)]


def test_power_bi_navigates_and_folds_a_query(ask, tables, names, chats):
    assert ask("select character_set_name from INFORMATION_SCHEMA.character_sets") == [("UTF8",)]
    listed = ask("""select TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables
                    where TABLE_SCHEMA not in ('information_schema', 'pg_catalog') order by TABLE_SCHEMA, TABLE_NAME""")
    assert listed == [(table, "BASE TABLE") for table in sorted(tables)]
    columns = ask("""
        select COLUMN_NAME,
            case when (data_type like '%unsigned%') then DATA_TYPE || '!' else DATA_TYPE end as DATA_TYPE,
            NUMERIC_PRECISION, NUMERIC_PRECISION_RADIX, DATETIME_PRECISION, CHARACTER_OCTET_LENGTH, COLLATION_CATALOG
        from INFORMATION_SCHEMA.columns where TABLE_NAME = 'visits' order by TABLE_SCHEMA, ORDINAL_POSITION""")
    assert [row[0] for row in columns] == names
    assert ("msg_count", "bigint", 64, 2, None, None, None) in columns
    assert ("create_time", "timestamp without time zone", None, None, 6, None, None) in columns
    assert not ask("""
        select r.CONSTRAINT_SCHEMA || '_' || k.TABLE_NAME as LABEL, k.COLUMN_NAME
        from (select distinct constraint_catalog, constraint_schema, unique_constraint_schema, unique_constraint_name
              from INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) r
        inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE k on r.UNIQUE_CONSTRAINT_NAME = k.CONSTRAINT_NAME
        inner join INFORMATION_SCHEMA.table_constraints c on c.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA
        order by LABEL, k.ORDINAL_POSITION""")
    assert ask("SELECT PG_TOTAL_RELATION_SIZE(C.OID) FROM PG_CLASS C WHERE C.RELNAME = 'visits'") == [(None,)]

    rows = ask("""
        select "rows"."origin_channel" as "origin_channel", count(distinct("rows"."sid")) as "a0"
        from (select "_"."origin_channel", "_"."sid" from "public"."visits" "_"
              where "_"."create_time" < timestamp '2020-01-01 00:00:00' and "_"."create_time" >= '2019-01-01') "rows"
        group by "origin_channel" limit 1000001""")
    expected = count.visitors(count.within("2019", chats), count.channel)
    assert {channel or "(not set)": visitors for channel, visitors in rows} == expected
