"""psql, psycopg and the JDBC driver connect, list tables and columns, run prepared statements, and stream."""

import csv
from collections import Counter, defaultdict
from datetime import date, datetime
from pathlib import Path
from statistics import mean

import psycopg
import pytest
from support import chats as count
from support.processes import run
from support.product import KEY

COLUMNS = {"create_time": "timestamp without time zone", "sid": "text", "province": "text", "hour_of_day": "integer"}
READ_ONLY = "25006"


@pytest.fixture
def chosen(chats):
    """The chats of 2019 in one province, from nine o'clock on."""
    return [chat for chat in count.within("2019", chats) if chat["province"] == "广东" and chat["time"][11:] >= "09"]


@pytest.fixture
def psql(server, tmp_path):
    def psql(*commands):
        flags = ["--no-psqlrc", "--csv", "--quiet", "--tuples-only", "--set=ON_ERROR_STOP=1"]
        commands = [f"--command={command}" for command in commands]
        output = run("psql", server.sql_url, *flags, *commands, cwd=tmp_path, PGCLIENTENCODING="UTF8")
        return list(csv.reader(output.splitlines()))

    return psql


def test_psql_lists_tables_and_columns(psql, tables):
    for command in (r"\d", r"\dt", r"\dt+"):
        assert {row[1] for row in psql(command)} == tables
    for command in (r"\d visits", r"\d+ public.visits"):
        assert {row[0]: row[1] for row in psql(command)}.items() >= COLUMNS.items()
    assert [row[0] for row in psql(r"\l", r"\l+", r"\du")] == ["tallycube"] * 3
    assert [row[0] for row in psql(r"\dn")] == ["public"]
    assert psql(r"\dv", r"\di", r"\df") == []


def test_psql_runs_a_prepared_statement(psql, chosen):
    rows = psql(
        """PREPARE monthly (text, int) AS
           SELECT to_char(date_trunc('month', create_time), 'YYYY-MM'), count(DISTINCT sid) FROM visits
           WHERE create_time < '2020-01-01' AND province = $1 AND hour_of_day >= $2 GROUP BY 1""",
        "EXECUTE monthly('广东', 9)",
        "DEALLOCATE monthly",
    )
    assert {month: int(visitors) for month, visitors in rows} == count.visitors(chosen, count.month)


def test_psql_copies_and_fetches_past_the_row_limit(psql, many_rows, chats, tmp_path):
    assert Counter(row[0] for row in psql(r"\set FETCH_COUNT 9000", many_rows.sql)) == many_rows.sessions
    psql(rf"\copy ({many_rows.sql}) TO 'many.txt'", r"\copy visits (create_time, province) TO 'visits.csv' CSV HEADER")
    assert Counter((tmp_path / "many.txt").read_text("utf-8").splitlines()) == many_rows.sessions
    header, *rows = csv.reader((tmp_path / "visits.csv").read_text("utf-8").splitlines())
    assert header == ["create_time", "province"]
    assert sorted(time for time, _ in rows) == sorted(chat["time"] for chat in chats)
    assert sum(province == "广东" for _, province in rows) == sum(chat["province"] == "广东" for chat in chats)


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_streams_with_a_named_cursor_and_with_copy(server, many_rows, binary):
    with psycopg.connect(server.sql_url) as connection:
        with connection.cursor("numbers", binary=binary, withhold=True) as cursor:
            cursor.execute("SELECT n FROM generate_series(1, %s::bigint) AS n", [10**12])
            assert [column.name for column in cursor.description] == ["n"]
            assert cursor.fetchmany(2) == [(1,), (2,)]
            connection.commit()
            cursor.scroll(200_000)
            assert cursor.fetchone() == (200_003,)
        with connection.cursor().copy(f"COPY ({many_rows.sql}) TO STDOUT {'BINARY' * binary}") as copy:
            copy.set_types(["text"])
            assert Counter(session for (session,) in copy.rows()) == many_rows.sessions


def test_prepare_and_execute_keep_to_their_rules(server):
    with psycopg.connect(server.sql_url, autocommit=True) as connection:

        def refusal(sql):
            with pytest.raises(psycopg.Error) as refused:
                connection.execute(sql)
            return refused.value.sqlstate

        connection.execute("PREPARE Half (float8) AS SELECT $1 / 2, $2")
        for extended in (False, True):
            assert connection.execute("EXECUTE half(-3, 'it''s')", binary=extended).fetchall() == [(-1.5, "it's")]
        assert refusal("PREPARE half AS SELECT 1") == "42P05"
        assert refusal("EXECUTE half(1)") == refusal("EXECUTE half(1, (SELECT 1))") == "42601"
        assert refusal("PREPARE wipe AS DELETE FROM visits") == READ_ONLY
        connection.execute("DEALLOCATE HALF")
        assert refusal("EXECUTE half(1, 2)") == "26000"


def test_psycopg_lists_tables_and_columns(server, tables):
    with psycopg.connect(server.sql_url) as connection:
        listed = connection.execute("SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'")
        assert {name for (name,) in listed} == tables
        sql = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s"
        columns = dict(connection.execute(f"{sql} ORDER BY ordinal_position", ["visits"]).fetchall())
        assert columns.items() >= COLUMNS.items()
        described = connection.execute("SELECT * FROM visits LIMIT 0").description
        assert [column.name for column in described] == list(columns)
        for table in tables:
            as_text, in_binary = (
                connection.execute(f"SELECT * FROM {table} LIMIT 3", binary=binary).fetchall()
                for binary in (False, True)
            )
            assert len(as_text) == len(in_binary) > 0, table


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_runs_a_prepared_statement(server, chosen, binary):
    sql = """SELECT date_trunc('month', create_time), count(DISTINCT sid) FROM visits
             WHERE create_time >= %s AND create_time <= %s AND province = ANY(%s) AND hour_of_day >= %s GROUP BY 1"""
    with psycopg.connect(server.sql_url) as connection:
        for month, visitors in count.visitors(chosen, count.month).items():
            first = date.fromisoformat(f"{month}-01")
            last = datetime.fromisoformat(max(chat["time"] for chat in count.within(month, chosen)))
            rows = connection.execute(sql, [first, last, ["广东", "o'clock"], 9], prepare=True, binary=binary)
            assert rows.fetchall() == [(datetime(first.year, first.month, 1), visitors)]

        with pytest.raises(psycopg.Error) as refusal:
            connection.execute("DELETE FROM visits WHERE sid = %s", ["a"])
        assert refusal.value.sqlstate == READ_ONLY
        connection.rollback()
        assert connection.execute("SELECT %s::int + 1", [1], prepare=True, binary=binary).fetchall() == [(2,)]


def test_jdbc(server, chats, chosen, many_rows, tmp_path):
    # The driver sends its own time zone, which must not move the subject's times.
    output = run("java", "-Dfile.encoding=UTF-8", "-Duser.timezone=America/New_York",
                 "-cp", "/usr/share/java/postgresql.jar", Path(__file__).parent / "java/Jdbc.java",
                 f"jdbc:postgresql://127.0.0.1:{server.sql_port}/tallycube", KEY, many_rows.sql,
                 cwd=tmp_path)  # fmt: skip
    rows = defaultdict(list)
    for label, *row in (line.split("\t") for line in output.splitlines()):
        rows[label].append(row[0] if len(row) == 1 else row)

    assert rows["session"] == [["true", "public", "2"]]

    assert [row[:2] for row in rows["result"][:2]] == [["month", "java.sql.Timestamp"], ["visitors", "java.lang.Long"]]
    expected = {f"{month}-01 00:00:00.0": str(n) for month, n in count.visitors(chosen, count.month).items()}
    assert {month: visitors for month, visitors, _ in rows["month"]} == expected
    for month, _, messages in rows["month"]:
        counts = [int(chat["msg_count"] or 0) for chat in count.within(month[:7], chosen)]
        assert float(messages) == pytest.approx(mean(counts))

    assert Counter(rows["chat"]) == many_rows.sessions
    assert (rows["refusal"], rows["after"]) == ([READ_ONLY], [str(len(chats))])
