"""Superset's chart SQL on the SQL port, uncached, against the same SQL in DuckDB on a plain table of the same rows."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median_high
from typing import Any

import duckdb
import psycopg

from loadtest import product
from loadtest.charts import CHARTS, Chart
from loadtest.client import HOST
from loadtest.findings import Findings, Table, at_least, duration, times
from loadtest.plan import Dataset, Plan, make_once, step
from loadtest.processes import free_port, serving

TARGET = 10
COLUMNS = "create_time, sid, province, iso_code, origin_channel, from_url, msg_count"

Rows = list[tuple[Any, ...]]
Timed = tuple[float, Rows]


@dataclass(frozen=True)
class Timing:
    chart: str
    first_seconds: float
    seconds: float
    duckdb_seconds: float

    @property
    def ratio(self) -> float:
        return self.duckdb_seconds / self.seconds


def run(plan: Plan) -> Findings:
    dataset = plan.typical()[-1]
    # Each repetition has its own range of about 20 months, so that none repeats another's question.
    shifts = [timedelta(days=turn) for turn in range(plan.repetitions + 1)]
    ranges = [(date(2019, 2, 11) + shift, date(2020, 10, 20) + shift) for shift in shifts]
    product.ingest(plan, dataset)
    with step(f"{dataset}: the SQL port answers"):
        answers = _ask_tallycube(plan, dataset, ranges)

    timings, disagreements = [], []
    with step(f"{dataset}: DuckDB answers"), duckdb.connect(_plain_table(dataset), read_only=True) as db:
        for chart, own in answers.items():
            statements = [chart.for_duckdb(*days) for days in ranges]
            expected = [_timed(db.execute, f"{sql} LIMIT {chart.limit}") for sql in statements]
            for sql, (_, rows), (_, first_rows) in zip(statements, own, expected, strict=True):
                all_rows = db.execute(sql).fetchall() if len(first_rows) == chart.limit else first_rows
                if not _agree(rows, first_rows, all_rows):
                    disagreements.append(f"{dataset}: {chart.name}: the rows differ for {sql}")
            timings.append(Timing(chart.name, own[0][0], _after_the_first(own), _after_the_first(expected)))

    worst = min(timings, key=lambda it: it.ratio)
    target = at_least("Superset's chart SQL, against DuckDB", worst.ratio, TARGET, f"the least: {worst.chart}")
    header = ["chart", "Tallycube", "its first run", "DuckDB", "faster by"]
    lines = [
        [it.chart, duration(it.seconds), duration(it.first_seconds), duration(it.duckdb_seconds), times(it.ratio)]
        for it in timings
    ]
    return Findings([target], [Table(f"The SQL port, uncached: {dataset}", header, lines)], disagreements, timings)


@contextmanager
def sql_port(plan: Plan, dataset: Dataset) -> Iterator[psycopg.Connection]:
    """A connection to a fresh server, with its cache off."""
    key, port = secrets.token_hex(), free_port()
    command = plan.tallycube, "serve", "--db", dataset.warehouse, "--sql-listen", f"{HOST}:{port}", "--listen"
    with (
        serving(*command, variables={"TALLYCUBE_API_KEY": key}),
        psycopg.connect(host=HOST, port=port, dbname="tallycube", user="bench", password=key, autocommit=True) as db,
    ):
        db.execute("SET tallycube.cache = off")
        yield db


def _ask_tallycube(plan: Plan, dataset: Dataset, ranges: list[tuple[date, date]]) -> dict[Chart, list[Timed]]:
    with sql_port(plan, dataset) as db:
        return {
            chart: [_timed(db.execute, f"{chart.for_postgresql(*days)} LIMIT {chart.limit}") for days in ranges]
            for chart in CHARTS
        }


def _plain_table(dataset: Dataset) -> Path:
    """The detail rows, joined already and in time order, which is DuckDB's best case for this SQL."""

    def copy(folder: Path) -> None:
        with duckdb.connect(folder / "plain.duckdb") as db:
            db.execute(f"ATTACH '{dataset.warehouse}' AS warehouse (READ_ONLY); CREATE SCHEMA public")
            db.execute(f"CREATE TABLE public.visits AS SELECT {COLUMNS} FROM warehouse.visit_consult_dwd ORDER BY 1")

    return make_once(dataset.folder / "plain", copy) / "plain.duckdb"


def _timed(execute: Callable[[str], Any], sql: str) -> Timed:
    start = time.perf_counter()
    rows = execute(sql).fetchall()
    return time.perf_counter() - start, rows


def _after_the_first(runs: list[Timed]) -> float:
    return median_high(seconds for seconds, _ in runs[1:])


def _agree(rows: Rows, expected: Rows, all_rows: Rows) -> bool:
    """Ties may fall in any way: the ranking must be the same, and each row a different one of the true rows."""
    rows, expected, all_rows = map(_with_plain_rates, (rows, expected, all_rows))
    is_same_ranking = [row[-1] for row in rows] == [row[-1] for row in expected]
    return bool(rows) and is_same_ranking and len(set(rows) & set(all_rows)) == len(rows)


def _with_plain_rates(rows: Rows) -> Rows:
    """The port divides in exact decimals and DuckDB in floats. One visitor more would show in the first 12 places."""
    return [tuple(round(float(it), 12) if isinstance(it, Decimal | float) else it for it in row) for row in rows]
