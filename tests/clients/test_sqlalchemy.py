"""SQLAlchemy 2 reflects the tables and streams rows, and pandas reads through it."""

from collections import Counter

import pandas
import pytest
import sqlalchemy as sa
from support import chats as count


@pytest.fixture(scope="module", params=["psycopg", "psycopg2"])
def engine(server, request):
    engine = sa.create_engine(server.sql_url.replace("postgresql:", f"postgresql+{request.param}:"), pool_pre_ping=True)
    yield engine
    engine.dispose()


def test_it_reflects_every_table(engine, tables):
    inspector = sa.inspect(engine)
    assert inspector.get_schema_names() == ["information_schema", "public"]
    assert inspector.has_table("visits")
    assert not inspector.has_table("visit_consult_dwd")
    assert inspector.get_view_names() == inspector.get_materialized_view_names() == []
    assert inspector.get_sequence_names() == inspector.get_enums() == inspector.get_domains() == []

    metadata = sa.MetaData()
    metadata.reflect(engine)
    assert set(metadata.tables) == tables
    visits = metadata.tables["visits"]
    assert (visits.comment, visits.c.province.comment) == ("Chats", "Province")
    types = {column.name: str(column.type) for column in visits.columns}
    assert types.items() >= {"create_time": "TIMESTAMP", "sid": "TEXT", "msg_count": "BIGINT"}.items()
    with engine.connect() as connection:
        for table in metadata.tables.values():
            assert not (table.primary_key.columns or table.foreign_keys or table.indexes), table
            for column, value in zip(table.columns, connection.execute(table.select().limit(1)).one(), strict=True):
                assert value is None or isinstance(value, column.type.python_type), column


def test_it_builds_a_grouped_query(engine, chats):
    visits = sa.Table("visits", sa.MetaData(), autoload_with=engine)
    month = sa.func.to_char(visits.c.create_time, "YYYY-MM").label("month")
    chosen = visits.c.province.in_(["广东", "北京"])
    query = sa.select(month, sa.func.count(visits.c.sid.distinct())).where(chosen).group_by(month).limit(100)
    expected = count.visitors([chat for chat in chats if chat["province"] in ("广东", "北京")], count.month)
    with engine.connect() as connection:
        assert dict(connection.execute(query).all()) == expected


def test_stream_results_reads_past_the_row_limit(engine, many_rows):
    with engine.connect() as connection:
        with pytest.raises(sa.exc.DBAPIError, match="at most 100000 rows"):
            connection.execute(sa.text(many_rows.sql))
        connection.rollback()
        streaming = connection.execution_options(stream_results=True)
        frames = pandas.read_sql_query(sa.text(many_rows.sql), streaming, chunksize=20_000)
        assert Counter(session for frame in frames for session in frame["session"]) == many_rows.sessions


def test_pandas_reads_a_table(engine, chats):
    frame = pandas.read_sql_table("visits", engine)
    assert sorted(frame["create_time"]) == sorted(pandas.Timestamp(chat["time"]) for chat in chats)
    assert frame["sid"].nunique() == count.visitors(chats)[None]
    assert frame["msg_count"].sum() == sum(int(chat["msg_count"] or 0) for chat in chats)
