"""Debian's psqlODBC connects, lists, and reads with and without its cursors."""

from collections import Counter
from contextlib import closing
from datetime import datetime

import pyodbc
import pytest
from support import chats as count
from support.product import KEY


@pytest.fixture
def connect(server):
    def connect(options=""):
        address = f"Server=127.0.0.1;Port={server.sql_port};Database=tallycube;Uid=bi;Pwd={KEY}"
        return closing(pyodbc.connect(f"Driver={{PostgreSQL Unicode}};{address};{options}"))

    return connect


def test_it_lists_tables_columns_and_keys(connect, tables):
    with connect() as connection:
        cursor = connection.cursor()
        listed = {(row.table_schem, row.table_name, row.table_type) for row in cursor.tables()}
        assert listed == {("public", table, "TABLE") for table in tables}
        columns = cursor.columns("visits", schema="public").fetchall()
        assert [row.ordinal_position for row in columns] == list(range(1, len(columns) + 1))
        expected = {
            "create_time": pyodbc.SQL_TYPE_TIMESTAMP,
            "hour_of_day": pyodbc.SQL_INTEGER,
            "msg_count": pyodbc.SQL_BIGINT,
            "sid": pyodbc.SQL_WLONGVARCHAR,
        }
        assert {row.column_name: row.data_type for row in columns}.items() >= expected.items()
        described = cursor.execute("SELECT * FROM visits LIMIT 0").description
        assert [column[0] for column in described] == [row.column_name for row in columns]

        assert cursor.primaryKeys("visits").fetchall() == []
        assert cursor.foreignKeys(table="visits").fetchall() == []
        assert cursor.foreignKeys(foreignTable="visits").fetchall() == []
        assert cursor.statistics("visits").fetchall() == []
        assert cursor.procedures(schema="public").fetchall() == []


@pytest.mark.parametrize("options", ["", "UseServerSidePrepare=0", "UseDeclareFetch=1;Fetch=5"])
def test_it_runs_a_statement_with_parameters(connect, chats, options):
    sql = """SELECT date_trunc('month', create_time), count(DISTINCT sid) FROM visits
             WHERE create_time >= ? AND create_time < ? AND province = ? AND hour_of_day >= ? GROUP BY 1"""
    chosen = [chat for chat in count.within("2019", chats) if chat["province"] == "广东" and chat["time"][11:] >= "09"]
    with connect(options) as connection:
        with pytest.raises(pyodbc.Error, match="only reads"):
            connection.execute("DELETE FROM visits")
        rows = connection.execute(sql, datetime(2019, 1, 1), datetime(2020, 1, 1), "广东", 9).fetchall()
        assert {f"{month:%Y-%m}": visitors for month, visitors in rows} == count.visitors(chosen, count.month)


def test_its_cursors_read_past_the_row_limit(connect, chats, many_rows):
    with connect("UseDeclareFetch=1;Fetch=5000") as connection:
        rows = connection.execute(many_rows.sql)
        first = rows.fetchmany(10)
        assert connection.execute("SELECT count(*) FROM visits").fetchval() == len(chats)
        assert Counter(session for (session,) in first + rows.fetchall()) == many_rows.sessions
