"""A wide table to MariaDB: all of it, and then what one more day has changed."""

import getpass
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from loadtest import processes, product
from loadtest.client import HOST
from loadtest.findings import Findings, Table, at_least, duration
from loadtest.plan import BenchError, Plan, step

INSTALL_SCRIPT = Path(__file__).parents[2] / "scripts" / "mariadb.sh"
TABLE = "visit_dws"
SUMS = f"SELECT time_type, count(*), sum(sid_total), sum(ip_total) FROM {TABLE} GROUP BY 1 ORDER BY 1"
LONGEST_START = 60


@dataclass(frozen=True)
class Measurement:
    what: str
    seconds: float
    rows: str


def run(plan: Plan) -> Findings:
    dataset = plan.typical()[-1]
    product.ingest(plan, dataset)
    # The snapshot before the last day's ingest.
    history = Path(f"{dataset.warehouse}.previous")
    exports = {"all rows": history, "after one more day": dataset.warehouse, "with nothing new": dataset.warehouse}
    measured = []
    with step(f"{dataset}: exports to MariaDB"), _mariadb(plan) as port:
        for what, warehouse in exports.items():
            start = time.perf_counter()
            said = processes.run(plan.tallycube, "export", TABLE, f"mysql://root@{HOST}:{port}/bi", "--db", warehouse)
            measured.append(Measurement(what, time.perf_counter() - start, said.split()[1]))
        found = [line.split("\t") for line in _ask(port, f"USE bi; {SUMS}").splitlines()]
    with duckdb.connect(dataset.warehouse, read_only=True) as db:
        expected = [[str(value) for value in row] for row in db.execute(SUMS).fetchall()]

    full, nightly = measured[0].seconds, measured[1].seconds
    what = "exporting one more day to MariaDB: faster than a full export"
    rows = [[it.what, it.rows, duration(it.seconds)] for it in measured]
    return Findings(
        [at_least(what, full / nightly, 20, f"{duration(nightly)} against {duration(full)}")],
        [Table(f"Exporting `{TABLE}` of {dataset.rows:,} rows to MariaDB", ["", "rows written", "time"], rows)],
        [] if found == expected else [f"{TABLE}: MariaDB has {found}, the warehouse {expected}"],
        measured,
    )


@contextmanager
def _mariadb(plan: Plan) -> Iterator[int]:
    """Starts a server with an empty database `bi`, and gives its port."""
    processes.run(INSTALL_SCRIPT)
    port = processes.free_port()
    with TemporaryDirectory(dir=plan.cache) as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        processes.run("mariadb-install-db", *common, "--auth-root-authentication-method=normal")
        places = [f"--bind-address={HOST}", f"--port={port}", f"--socket={folder}/socket", f"--log-error={folder}/log"]
        sizes = ["--innodb-buffer-pool-size=4G", "--innodb-log-file-size=1G"]
        with subprocess.Popen(["/usr/sbin/mariadbd", *common, *places, *sizes], stderr=subprocess.DEVNULL) as server:
            try:
                _create_database(port)
                yield port
            finally:
                server.kill()


def _create_database(port: int) -> None:
    deadline = time.monotonic() + LONGEST_START
    while True:
        try:
            _ask(port, "CREATE DATABASE bi")
        except BenchError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
        else:
            return


def _ask(port: int, sql: str) -> str:
    return processes.run("mariadb", "--no-defaults", "-h", HOST, "-P", port, "-u", "root", "-N", "-e", sql)
