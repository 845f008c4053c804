"""Tallycube, driven as its users drive it."""

import json
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree

from loadtest.client import Client
from loadtest.plan import BenchError, Dataset, Plan, make_once
from loadtest.processes import LONGEST_START, Cost, Server, cost_of, serving
from loadtest.sources import HISTORY, NEW_DAY, csv_folder


@dataclass(frozen=True)
class Ingests:
    history: Cost
    new_day: Cost
    seconds_until_served: float
    """From the start of the new day's ingest until a running server answers with it."""


def ingest(plan: Plan, dataset: Dataset) -> Ingests | None:
    """Builds the warehouse and its index. Gives `None` if they are there already."""
    sources = csv_folder(plan, dataset)
    measured: list[Ingests] = []

    def build(folder: Path) -> None:
        warehouse = folder / dataset.warehouse.name
        history = cost_of(plan.tallycube, "ingest", "visits", sources / HISTORY, "--db", warehouse)
        with serving(plan.tallycube, "serve", "--db", warehouse, "--listen") as server:
            before, start = _data_version(server), time.perf_counter()
            new_day = cost_of(plan.tallycube, "ingest", "visits", sources / NEW_DAY, "--db", warehouse)
            while _data_version(server) == before:
                if time.perf_counter() - start > LONGEST_START:
                    raise BenchError("the server did not load the new day")
                time.sleep(0.02)
            measured.append(Ingests(history, new_day, time.perf_counter() - start))

    make_once(dataset.warehouse.parent, build)
    return measured[0] if measured else None


def _data_version(server: Server) -> str:
    with Client(server.port) as client:
        return str(json.loads(client.send("/api/v1/visits/total?last=1d").body)["meta"]["data_version"])


def discard_warehouse(dataset: Dataset) -> None:
    rmtree(dataset.warehouse.parent, ignore_errors=True)


def serve(plan: Plan, dataset: Dataset) -> AbstractContextManager[Server]:
    ingest(plan, dataset)
    return serving(plan.tallycube, "serve", "--db", dataset.warehouse, "--listen")
