"""One Tallycube, with sample data for every built-in subject, and one Superset serve all the tests."""

import tomllib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import chats as source_files
from support import product
from support import superset as superset_itself

ROWS = 5000
SCHEMA = Path(__file__).parents[2] / "schema"


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tallycube")


@pytest.fixture(scope="session")
def server(folder):
    with product.started("demo", "--folder", folder, "--rows", str(ROWS), cwd=folder) as server:
        yield server


@pytest.fixture(scope="session")
def warehouse(server, folder):
    return folder / f"{ROWS}-rows/demo.duckdb"


@pytest.fixture(scope="session")
def chats(warehouse):
    return source_files.read(warehouse.parent / "visits")


@pytest.fixture(scope="session")
def many_rows(chats):
    """A SELECT of more than `max_rows` rows, and how often each of its values comes."""
    times = 100_000 // len(chats) + 1
    sql = f"SELECT coalesce(session_id, '-') AS session FROM visits, generate_series(1, {times})"
    return SimpleNamespace(sql=sql, sessions=Counter([chat["session_id"] or "-" for chat in chats] * times))


@pytest.fixture(scope="session")
def superset(tmp_path_factory):
    with superset_itself.started(tmp_path_factory.mktemp("superset")) as superset:
        yield superset


@pytest.fixture(scope="session")
def spec(server):
    return server.get("/openapi.json")


@pytest.fixture(scope="session")
def subjects(server):
    return server.get("/api/v1/meta")["subjects"]


@pytest.fixture(scope="session")
def tables(subjects):
    """What the SQL port must list: the cubes, wide tables and views that the subjects declare, and nothing else."""
    declared = [tomllib.loads((SCHEMA / subject["name"] / "subject.toml").read_text("utf-8")) for subject in subjects]
    return {name for subject in declared for kind in ("cubes", "tables", "views") for name in subject.get(kind, ())}
