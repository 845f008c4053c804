"""The other ways to the data: the command line, exports, SQL on detail rows, large HTTP answers and the dashboard."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest import processes, product
from loadtest.client import HOST, Client
from loadtest.findings import Findings, Table, duration, mebibytes
from loadtest.plan import Dataset, Plan, step
from loadtest.suites.sql import sql_port
from loadtest.suites.stress import LARGEST_ANSWER

DASHBOARD_SCRIPT = Path(__file__).parents[2] / "scripts" / "dashboard.sh"
COMMANDS = (
    "status",
    "query visits total --period 2019-07-01",
    "query visits top-pages --from 2019-02-11 --to 2020-10-19",
    "export visit_dws wide.csv",
    "export visit_dws wide.parquet",
    "export visit_consult_dwd detail.parquet",
    "export visit_consult_dwd detail.csv",
)
STATEMENTS = {
    "the first 100 rows": "SELECT * FROM visits LIMIT 100",
    "the latest 100 rows": "SELECT * FROM visits ORDER BY create_time DESC LIMIT 100",
    "a day's rows": "SELECT * FROM visits WHERE create_time::date = '2020-03-01'",
    "one address's rows": "SELECT * FROM visits WHERE ip = '{ip}'",
    "an average by province": "SELECT province, avg(msg_count) FROM visits GROUP BY 1",
    "100 rows by a column other than the time": "SELECT * FROM visits ORDER BY msg_count DESC LIMIT 100",
}
WIDE_ROWS = "/api/v1/tables/visit_dws?groupType=4&time_type=1&limit=100000"
PAINTS = {"first_paint_ms": "first paint", "figures_ms": "headline figures", "all_charts_ms": "all charts"}


@dataclass(frozen=True)
class Measurement:
    what: str
    seconds: float
    peak_bytes: int | None = None

    def __str__(self) -> str:
        return duration(self.seconds) + (f", {mebibytes(self.peak_bytes)}" if self.peak_bytes else "")


def run(plan: Plan) -> Findings:
    datasets = plan.typical()
    measured = [[*_commands(plan, it), *_statements(plan, it), *_served(plan, it)] for it in datasets]
    rows = [[alike[0].what, *map(str, alike)] for alike in zip(*measured, strict=True)]
    header = ["what", *(f"{dataset.rows:,} rows" for dataset in datasets)]
    return Findings([], [Table("Other interfaces", header, rows)], [], measured)


def _commands(plan: Plan, dataset: Dataset) -> list[Measurement]:
    product.ingest(plan, dataset)
    measured = []
    with step(f"{dataset}: commands"), TemporaryDirectory(dir=plan.cache) as folder:
        for command in COMMANDS:
            words = [Path(folder, word) if "." in word else word for word in command.split()]
            cost = processes.cost_of(plan.tallycube, *words, "--db", dataset.warehouse)
            measured.append(Measurement(f"`{command}`", cost.seconds, cost.peak_bytes))
    return measured


def _statements(plan: Plan, dataset: Dataset) -> list[Measurement]:
    measured = []
    with step(f"{dataset}: SQL on detail rows"), sql_port(plan, dataset) as db:
        [(ip,)] = db.execute("SELECT max(ip) FROM visits WHERE create_time::date = '2019-07-01'").fetchall()
        for what, sql in STATEMENTS.items():
            start = time.perf_counter()
            db.execute(sql.format(ip=ip)).fetchall()
            measured.append(Measurement(f"SQL: {what}", time.perf_counter() - start))
    return measured


def _served(plan: Plan, dataset: Dataset) -> list[Measurement]:
    with step(f"{dataset}: large answers and the dashboard"), product.serve(plan, dataset) as server:
        with Client(server.port) as client:
            replies = {it: client.get(f"{LARGEST_ANSWER}&format={it}", cached=False) for it in ("json", "csv")}
            wide_rows = client.get(WIDE_ROWS, cached=False)
        paints = json.loads(processes.run(DASHBOARD_SCRIPT, "first-paint", f"http://{HOST}:{server.port}/#/visits"))
    return [
        *(Measurement(f"100,000 rows over HTTP, as {it.upper()}", reply.seconds) for it, reply in replies.items()),
        Measurement("100,000 rows of a wide table over HTTP", wide_rows.seconds),
        *(Measurement(f"dashboard: {name}", paints[key] / 1000) for key, name in PAINTS.items()),
    ]
