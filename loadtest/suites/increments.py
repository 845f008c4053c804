"""The same lines added to a short and a long history of `weblog`. The work should follow the lines."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_high
from tempfile import TemporaryDirectory

from loadtest.findings import Findings, Table, at_most, duration, mebibytes
from loadtest.plan import BenchError, Plan, empty, make_once, step
from loadtest.processes import run as run_command
from loadtest.sources import FIRST_DAY, LAST_DAY

LINES = 10_000
NEW_DAY = "2021-01-01"
LIVE_LOG = "access.log"
WAREHOUSE = "tallycube.duckdb"
APPENDED = "appended to the live log"
NEW_FILE = "in a new file"
MEMORY = "/dev/shm"
LOG_COPY = {"RUST_LOG": "tallycube::warehouse=debug", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Measurement:
    rows: int
    arrival: str
    warehouse_bytes: int
    on_disk_seconds: list[float]
    """The whole ingest."""
    work_seconds: list[float]
    """Apart from copying the file."""
    rows_after: int

    @property
    def seconds(self) -> float:
        return median_high(self.work_seconds)


def run(plan: Plan) -> Findings:
    lines = make_once(plan.cache / "weblog-new-day", partial(_generate, plan, LINES, NEW_DAY, NEW_DAY)) / LIVE_LOG
    targets, measured = [], []
    for arrival in (APPENDED, NEW_FILE):
        by_size = [_measure(plan, rows, arrival, lines.read_bytes()) for rows in sorted(plan.sizes)]
        small, large = by_size[0], by_size[-1]
        measured += by_size
        if small.rows < large.rows:
            what = f"{large.rows / small.rows:g}× the rows: adding {LINES:,} log lines {arrival}"
            detail = f"{duration(large.seconds)} against {duration(small.seconds)}"
            targets.append(at_most(what, large.seconds / small.seconds, 2, detail))
    disagreements = [
        f"{LINES:,} lines {it.arrival} took {it.rows:,} requests to {it.rows_after:,}"
        for it in measured
        if it.rows_after != it.rows + LINES
    ]
    return Findings(targets, [_table(measured)], disagreements, measured)


def prepare(plan: Plan, rows: int) -> tuple[Path, Path]:
    """The folder of the logs, and the warehouse that holds them."""
    folder = plan.cache / f"weblog-history-{rows}"
    logs = make_once(folder / "logs", partial(_generate, plan, rows, str(FIRST_DAY), str(LAST_DAY)))

    def ingest(into: Path) -> None:
        run_command(plan.tallycube, "ingest", "weblog", logs, "--db", into / WAREHOUSE, "--timezone", "Asia/Shanghai")

    return logs, make_once(folder / "warehouse", ingest) / WAREHOUSE


def discard_warehouse(plan: Plan, rows: int) -> None:
    shutil.rmtree(plan.cache / f"weblog-history-{rows}" / "warehouse", ignore_errors=True)


def _generate(plan: Plan, rows: int, first: str, last: str, folder: Path) -> None:
    # One seed gives every log the same first visitors, so the new lines come from people who have a history.
    options = ["--rows", rows, "--seed", 1, "--from", first, "--to", last]
    run_command(plan.tallycube, "generate", "weblog", folder, *options)


def _measure(plan: Plan, rows: int, arrival: str, lines: bytes) -> Measurement:
    logs, history = prepare(plan, rows)
    scratch = logs.parent / "scratch"
    with (
        step(f"adding {LINES:,} lines {arrival} to {rows:,}"),
        _arrived(logs, scratch, arrival, lines) as sources,
        TemporaryDirectory(dir=MEMORY) as memory,
    ):
        on_disk = [sum(_ingest(plan, history, scratch, sources)) for _ in range(plan.repetitions)]
        # On a disk, the copy is written out while the ingest works, so that its time can't be taken off.
        work = [_ingest(plan, history, Path(memory), sources)[1] for _ in range(plan.repetitions)]
    query = ["query", "weblog", "requests", "--grain", "all", "--db", scratch / WAREHOUSE, "--format", "json"]
    totals = json.loads(run_command(plan.tallycube, *query))["totals"]
    shutil.rmtree(scratch)
    return Measurement(rows, arrival, history.stat().st_size, on_disk, work, totals["requests"] + totals["errors"])


def _ingest(plan: Plan, history: Path, folder: Path, sources: list[Path]) -> tuple[float, float]:
    """Adds to a copy of `history` in `folder`. Gives the seconds of the ingest's own copy, and those of the rest."""
    for stale in folder.glob("*.duckdb*"):
        stale.unlink()
    warehouse = Path(shutil.copyfile(history, folder / WAREHOUSE))
    with warehouse.open("rb") as file:
        os.fsync(file.fileno())
    command = [str(word) for word in (plan.tallycube, "ingest", "weblog", *sources, "--db", warehouse)]
    start = time.perf_counter()
    done = subprocess.run(command, env={**os.environ, **LOG_COPY}, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    copied = re.search(r"copied the warehouse seconds=(\S+)", done.stderr)
    if done.returncode != 0 or not copied:
        raise BenchError(f"`{' '.join(command)}` failed:\n{done.stderr}")
    return float(copied[1]), seconds - float(copied[1])


@contextmanager
def _arrived(logs: Path, scratch: Path, arrival: str, lines: bytes) -> Iterator[list[Path]]:
    """Gives the sources of a nightly run: every log, with the new lines. The history is as it was afterwards."""
    empty(scratch)
    if arrival == NEW_FILE:
        (scratch / LIVE_LOG).write_bytes(lines)
        yield [logs, scratch / LIVE_LOG]
        return
    live = logs / LIVE_LOG
    before = live.stat()
    try:
        with live.open("ab") as file:
            file.write(lines)
        yield [logs]
    finally:
        os.truncate(live, before.st_size)
        os.utime(live, ns=(before.st_atime_ns, before.st_mtime_ns))


def _table(measured: list[Measurement]) -> Table:
    header = ["rows", "the lines arrive", "warehouse", "the whole ingest", "apart from copying the file"]
    rows = [
        [
            f"{it.rows:,}",
            it.arrival,
            mebibytes(it.warehouse_bytes),
            *map(duration, (median_high(it.on_disk_seconds), it.seconds)),
        ]
        for it in measured
    ]
    return Table(f"Adding {LINES:,} lines to an access log", header, rows)
