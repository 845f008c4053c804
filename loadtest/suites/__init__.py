"""A suite is a function from a `Plan` to `Findings`. List a new one here."""

from collections.abc import Callable
from functools import partial

from loadtest.findings import Findings
from loadtest.peers.subject_sql import ADS, MALL
from loadtest.plan import Plan
from loadtest.suites import (
    behaviour,
    cubes,
    export,
    increments,
    ingest,
    interfaces,
    load,
    logs,
    queries,
    sql,
    stress,
    subjects,
)

SUITES: dict[str, Callable[[Plan], Findings]] = {
    "ingest": ingest.run,
    "queries": queries.run,
    "behaviour": behaviour.run,
    "logs": logs.run,
    "increments": increments.run,
    "export": export.run,
    "sql": sql.run,
    "interfaces": interfaces.run,
    "load": load.run,
    "mall": partial(subjects.run, MALL),
    "ads": partial(subjects.run, ADS),
    "stress": stress.run,
    "cubes": cubes.run,
}
