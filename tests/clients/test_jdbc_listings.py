"""Every listing of pgjdbc's DatabaseMetaData."""

from pathlib import Path

import psycopg
import pytest
from support.processes import run
from support.product import KEY

# The numbers of java.sql.Types.
BIGINT, INTEGER, NUMERIC, TIMESTAMP, VARCHAR = "-5", "4", "2", "93", "12"


@pytest.fixture(scope="module")
def listings(server, folder):
    output = run("java", "-cp", "/usr/share/java/postgresql.jar", Path(__file__).parent / "java/Listings.java",
                 f"jdbc:postgresql://127.0.0.1:{server.sql_port}/tallycube", KEY, cwd=folder)  # fmt: skip
    listings = {}
    for method, *row in (line.split("\t") for line in output.splitlines()):
        listings.setdefault(method, []).extend([dict(zip(row[::2], row[1::2], strict=True))] if row else [])
    return listings


def column(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]


def test_databases_schemas_and_tables(listings, tables):
    assert column(listings["getCatalogs"], "TABLE_CAT") == ["tallycube"]
    assert column(listings["getSchemas0"], "TABLE_SCHEM") == ["information_schema", "pg_catalog", "public"]
    assert column(listings["getSchemas2"], "TABLE_SCHEM") == ["public"]
    assert "TABLE" in column(listings["getTableTypes"], "TABLE_TYPE")
    assert column(listings["getTables"], "TABLE_NAME", "TABLE_TYPE") == [(name, "TABLE") for name in sorted(tables)]
    assert dict(column(listings["getTables"], "TABLE_NAME", "REMARKS"))["visits"] == "Chats"


def test_columns_and_types(listings, server):
    with psycopg.connect(server.sql_url) as connection:
        names = [column.name for column in connection.execute("SELECT * FROM visits LIMIT 0").description]
    columns = listings["getColumns"]
    assert column(columns, "COLUMN_NAME", "ORDINAL_POSITION") == [(name, str(n)) for n, name in enumerate(names, 1)]
    assert set(column(columns, "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "IS_NULLABLE", "REMARKS")) >= {
        ("create_time", TIMESTAMP, "timestamp", "YES", "null"),
        ("province", VARCHAR, "text", "YES", "Province"),
        ("hour_of_day", INTEGER, "int4", "YES", "Hour of the day"),
        ("msg_count", BIGINT, "int8", "YES", "null"),
    }
    types = dict(column(listings["getTypeInfo"], "TYPE_NAME", "DATA_TYPE"))
    assert types.items() >= {"int8": BIGINT, "numeric": NUMERIC, "text": VARCHAR, "_int4": "2003"}.items()


def test_everyone_may_only_read(listings, tables):
    granted = column(listings["getTablePrivileges"], "TABLE_NAME", "GRANTEE", "PRIVILEGE")
    assert granted == [(name, "PUBLIC", "SELECT") for name in sorted(tables)]
    granted = column(listings["getColumnPrivileges"], "COLUMN_NAME", "PRIVILEGE")
    assert granted == [(name, "SELECT") for name in sorted(column(listings["getColumns"], "COLUMN_NAME"))]


def test_there_are_no_keys_indexes_routines_or_own_types(listings):
    keys = ["PrimaryKeys", "ImportedKeys", "ExportedKeys", "CrossReference", "BestRowIdentifier", "IndexInfo"]
    others = ["Procedures", "ProcedureColumns", "Functions", "FunctionColumns", "UDTs"]
    assert {name: listings[f"get{name}"] for name in keys + others} == {name: [] for name in keys + others}
    unwritten = {"getAttributes", "getPseudoColumns", "getRowIdLifetime", "getSuperTables", "getSuperTypes"}
    assert set(column(listings["not in the driver"], "name")) == unwritten


def test_keywords_and_limits(listings):
    def value(method):
        return listings[method][0]["value"]

    # JDBC asks for those that are not in SQL:2003.
    keywords = set(value("getSQLKeywords").split(","))
    assert keywords >= {"ilike", "limit", "offset", "returning"}
    assert not keywords & {"select", "where"}
    assert [value("getMaxColumnNameLength"), value("getMaxColumnsInIndex")] == ["63", "32"]
    assert [value("getDatabaseMajorVersion"), value("getUserName")] == ["9", "bi"]
    assert value("getDefaultTransactionIsolation") == "2"
