"""Uncached answers over HTTP against the fastest peer, with every answer checked."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from random import Random
from statistics import median_high
from urllib.parse import unquote

from loadtest import product
from loadtest.answers import answer, difference
from loadtest.client import Client, Reply
from loadtest.findings import Findings
from loadtest.peers import duck
from loadtest.peers.race import Peers, Race
from loadtest.plan import TYPICAL, BenchError, Dataset, Plan, step
from loadtest.questions import NO_FILTER, ODD_MONTHS, Question, Request, chosen
from loadtest.suites.query_figures import Series, Timing, tables, targets


def run(plan: Plan) -> Findings:
    disagreements: list[str] = []
    measured = [_measure(plan, dataset, disagreements) for dataset in plan.datasets()]
    return Findings(targets(measured), tables(measured), disagreements, measured)


def _measure(plan: Plan, dataset: Dataset, disagreements: list[str]) -> Series:
    questions = chosen(plan, dataset.shape)
    if not questions:
        raise BenchError(f"no question for {dataset} matches `{plan.only}`. Widen --only, or raise --sample")
    requests = {it: [it.request(plan.seed, turn) for turn in range(plan.repetitions)] for it in questions}
    replies: dict[Question, list[Reply]] = {it: [] for it in questions}

    # The server ends before the peers start, so that neither works in the other's time.
    with step(f"{dataset}: Tallycube answers"), product.serve(plan, dataset) as server, Client(server.port) as client:
        bytes_when_ready = server.resident_bytes()
        first_request = client.get("/api/v1/visits/total", cached=False)
        for turn in range(plan.repetitions):
            for question in Random(f"{plan.seed} {turn}").sample(questions, len(questions)):
                replies[question].append(client.get(requests[question][turn].target(), cached=False))
        memory = bytes_when_ready, server.resident_bytes(), server.peak_bytes()
        again = (client.get(request.target(), cached=False) for own in requests.values() for request in own)
        slowest_warm = max(reply.seconds for reply in again)

    timings = []
    with step(f"{dataset}: the peers answer {len(questions)} questions"), closing(Peers(plan, dataset)) as peers:
        for question in questions:
            race = _race(plan, dataset, peers, question, requests[question])
            disagreements += (f"{dataset}: {it}" for it in _check(requests[question], replies[question], race))
            timings.append(_timing(dataset, question, replies[question], race))
    return Series(dataset.shape, dataset.rows, first_request.seconds, slowest_warm, *memory, timings)


def _has_duckdb_target(dataset: Dataset, question: Question) -> bool:
    return (dataset.shape, question.kind, question.span, question.width) == (TYPICAL, "report", ODD_MONTHS, NO_FILTER)


def _race(plan: Plan, dataset: Dataset, peers: Peers, question: Question, requests: list[Request]) -> Race:
    finishes = _has_duckdb_target(dataset, question)
    what = " ".join(request.target() for request in requests)
    return Race(**plan.from_peers(dataset, what, lambda: asdict(peers.race(requests, duckdb_finishes=finishes))))


def _check(requests: list[Request], replies: list[Reply], race: Race) -> Iterator[str]:
    bodies = [json.loads(reply.body) for reply in replies]
    for request, body, expected in zip(requests, bodies, race.answers, strict=True):
        if problem := difference(answer(request.query, body["data"]), expected):
            yield f"{unquote(request.target())}: {problem}"
    if problem := difference(answer(requests[0].totals().query, [bodies[0]["totals"]]), race.first_totals):
        yield f"the totals of {unquote(requests[0].target())}: {problem}"


def _timing(dataset: Dataset, question: Question, replies: list[Reply], race: Race) -> Timing:
    best, winner = median_high(min((time, name) for name, time in it.items()) for it in race.seconds)
    duckdb = None
    if _has_duckdb_target(dataset, question):
        duckdb = median_high(
            min(time for name, time in it.items() if name.startswith(duck.NAME)) for it in race.seconds
        )
    return Timing(
        question=str(question),
        kind=question.kind,
        span=question.span,
        width=question.width,
        seconds=median_high(reply.seconds for reply in replies),
        peer=winner,
        peer_seconds=best,
        duckdb_seconds=duckdb,
        each_tallycube=[reply.seconds for reply in replies],
        each_peer=race.seconds,
    )
