"""From CSV files to a server that is ready: the full build, one more day, and start-up."""

from dataclasses import asdict, dataclass

from loadtest import product
from loadtest.findings import GIB, Findings, Table, Target, at_least, duration, growth, mebibytes
from loadtest.peers import wide_tables
from loadtest.plan import Dataset, Plan, step
from loadtest.processes import Cost
from loadtest.sources import csv_folder


@dataclass(frozen=True)
class Measurement:
    rows: int
    history: Cost
    new_day: Cost
    seconds_until_served: float
    seconds_to_ready: float
    warehouse_bytes: int
    index_bytes: int
    digests: dict[str, str]
    duckdb: wide_tables.Build

    @property
    def duckdb_seconds(self) -> float:
        return self.duckdb.load_seconds + self.duckdb.count_seconds


def run(plan: Plan) -> Findings:
    measured = [_measure(plan, dataset) for dataset in plan.typical()]
    disagreements = [
        f"{table} at {it.rows:,} rows: Tallycube has {digest}, DuckDB {it.duckdb.digests[table]}"
        for it in measured
        for table, digest in it.digests.items()
        if digest != it.duckdb.digests[table]
    ]
    return Findings(_targets(measured[0], measured[-1]), [_table(measured)], disagreements, measured)


def _measure(plan: Plan, dataset: Dataset) -> Measurement:
    sources = csv_folder(plan, dataset)
    for file in sources.rglob("*.csv"):
        file.read_bytes()  # Into the page cache, so that whoever runs first does not pay for the disk.
    product.discard_warehouse(dataset)
    ingests = product.ingest(plan, dataset)
    assert ingests is not None
    with product.serve(plan, dataset) as server:
        seconds_to_ready = server.seconds_to_ready
    with step(f"{dataset}: DuckDB builds the wide tables"):
        build = wide_tables.Build(**plan.from_peers(dataset, "wide tables", lambda: asdict(wide_tables.build(sources))))
    size, digests = dataset.warehouse.stat().st_size, wide_tables.digests(dataset.warehouse)
    index = sum(file.stat().st_size for file in dataset.warehouse.parent.glob("*.index.*"))
    costs = ingests.history, ingests.new_day, ingests.seconds_until_served
    return Measurement(dataset.rows, *costs, seconds_to_ready, size, index, digests, build)


def _targets(small: Measurement, large: Measurement) -> list[Target]:
    def against_duckdb(what: str, seconds: float, target: float) -> Target:
        detail = f"{duration(seconds)} against {duration(large.duckdb_seconds)}"
        return at_least(f"{what}: faster than DuckDB's full build", large.duckdb_seconds / seconds, target, detail)

    peak = large.history.peak_bytes
    targets = [
        against_duckdb("CSV files to published wide tables and index", large.history.seconds, 3),
        Target("peak memory of that ingest", "4 GiB or less", mebibytes(peak), peak <= 4 * GIB),
        against_duckdb("adding one day", large.new_day.seconds, 10),
        against_duckdb("one more day, until it is served", large.seconds_until_served, 13),
        against_duckdb("start to ready, with an index", large.seconds_to_ready, 300),
    ]
    if small.rows < large.rows:
        targets += [
            growth("ingest time", large.history.seconds / small.history.seconds, large.rows / small.rows),
            growth("ingest memory", peak / small.history.peak_bytes, large.rows / small.rows),
        ]
    return targets


def _table(measured: list[Measurement]) -> Table:
    header = ["rows", "ingest", "peak memory", "one more day", "until served", "start", "warehouse", "index"]
    rows = [
        [
            f"{it.rows:,}",
            duration(it.history.seconds),
            mebibytes(it.history.peak_bytes),
            duration(it.new_day.seconds),
            duration(it.seconds_until_served),
            duration(it.seconds_to_ready),
            mebibytes(it.warehouse_bytes),
            mebibytes(it.index_bytes),
            duration(it.duckdb.load_seconds),
            duration(it.duckdb.count_seconds),
        ]
        for it in measured
    ]
    return Table("Ingest and start-up", [*header, "DuckDB loads", "DuckDB counts"], rows)
