"""Turns the times of the questions into targets and tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from statistics import geometric_mean

from loadtest.findings import Table, Target, at_least, at_most, duration, growth, mebibytes, times
from loadtest.plan import TYPICAL
from loadtest.questions import FILTERS, NO_FILTER, RANGE_DAYS

HEAVY_SECONDS = 0.01
LEAST_LEAD = 6
WORST_SHOWN = 15
COMPARISON = ("questions", "Tallycube", "best peer", "faster by", "at least")


@dataclass(frozen=True)
class Timing:
    """The medians of one question's repetitions."""

    question: str
    kind: str
    span: str
    width: str
    seconds: float
    peer: str
    peer_seconds: float
    duckdb_seconds: float | None
    each_tallycube: list[float]
    each_peer: list[dict[str, float]]

    @property
    def lead(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def is_heavy(self) -> bool:
        return self.peer_seconds >= HEAVY_SECONDS


@dataclass(frozen=True)
class Series:
    """One server's life on one dataset."""

    shape: str
    rows: int
    first_request_seconds: float
    slowest_warm_seconds: float
    """When all requests are sent once more."""
    bytes_when_ready: int
    bytes_after: int
    peak_bytes: int
    timings: list[Timing]

    @property
    def slowest_seconds(self) -> float:
        return max(self.first_request_seconds, *(max(it.each_tallycube) for it in self.timings))


def targets(measured: list[Series]) -> list[Target]:
    largest = _largest(measured)
    typical = [series for series in measured if series.shape == TYPICAL]
    found = [
        *_leads("typical data", [it for series in largest if series.shape == TYPICAL for it in series.timings]),
        *_leads("other shapes", [it for series in largest if series.shape != TYPICAL for it in series.timings]),
    ]
    reports = [(it.duckdb_seconds / it.seconds, it.question) for s in largest for it in s.timings if it.duckdb_seconds]
    if reports:
        lead, question = min(reports)
        found.append(at_least("each report over an odd 20 months: faster than DuckDB", lead, 10, question))
    fullest = max(largest, key=lambda series: series.bytes_after)
    per_row = fullest.bytes_after / fullest.rows
    memory = f"{per_row:.0f} bytes per row ({fullest.shape})"
    found.append(Target("server memory after all questions", "80 bytes per row or less", memory, per_row <= 80))
    coldest = max(largest, key=lambda series: series.slowest_seconds / series.slowest_warm_seconds)
    cold, warm = coldest.slowest_seconds, coldest.slowest_warm_seconds
    detail = f"{duration(cold)} against {duration(warm)}, {coldest.shape}"
    found.append(at_most("the slowest request after a start, against that of a warm server", cold / warm, 2, detail))
    return found + (list(_growth(typical[0], typical[-1])) if len(typical) > 1 else [])


def tables(measured: list[Series]) -> list[Table]:
    largest = _largest(measured)
    timings = [it for series in largest for it in series.timings]
    by_dataset = [[series.shape, f"{series.rows:,}", *_compared(series.timings)] for series in measured]
    by_class = [
        [span, width, *_compared(alike)]
        for span, width in product(RANGE_DAYS, FILTERS)
        if (alike := [it for it in timings if (it.span, it.width) == (span, width)])
    ]
    kinds = dict.fromkeys(it.kind for it in timings)
    by_kind = [[kind, *_compared([it for it in timings if it.kind == kind])] for kind in kinds]
    size = f"at {largest[0].rows:,} rows"
    return [
        Table("Uncached answers by dataset", ["shape", "rows", *COMPARISON], by_dataset),
        Table(f"By range and filter, {size}", ["range", "filter", *COMPARISON], by_class),
        Table(f"By kind of question, {size}", ["kind", *COMPARISON], by_kind),
        _worst(largest, size),
        _after_start(measured),
    ]


def _largest(measured: list[Series]) -> list[Series]:
    return [series for series in measured if series.rows == max(it.rows for it in measured)]


def _leads(data: str, timings: list[Timing]) -> Iterator[Target]:
    heavy = [it for it in timings if it.is_heavy]
    for filters, target, alike in (
        ("without filters", 75, [it.lead for it in heavy if it.width == NO_FILTER]),
        ("with filters", 25, [it.lead for it in heavy if it.width != NO_FILTER]),
    ):
        if alike:
            what = f"{data}, best peer 10 ms or more, {filters}: faster in the geometric mean"
            yield at_least(what, geometric_mean(alike), target, f"{len(alike)} questions")
    for which, target, alike in (
        ("10 ms or more", LEAST_LEAD, [it.lead for it in heavy]),
        ("under 10 ms", 1, [it.lead for it in timings if not it.is_heavy]),
    ):
        if alike:
            detail = f"{sum(lead < target for lead in alike)} of {len(alike)} fall short"
            yield at_least(f"{data}, best peer {which}: faster in the worst question", min(alike), target, detail)


def _growth(small: Series, large: Series) -> Iterator[Target]:
    ratios = [big.seconds / little.seconds for little, big in zip(small.timings, large.timings, strict=True)]
    total = sum(it.seconds for it in large.timings) / sum(it.seconds for it in small.timings)
    detail = f"{times(geometric_mean(ratios))} in the geometric mean, {times(max(ratios))} at worst"
    yield growth("time of all questions", total, large.rows / small.rows, detail)
    yield growth("peak server memory", large.peak_bytes / small.peak_bytes, large.rows / small.rows)


def _compared(timings: list[Timing]) -> list[str]:
    return [
        str(len(timings)),
        duration(geometric_mean(it.seconds for it in timings)),
        duration(geometric_mean(it.peer_seconds for it in timings)),
        times(geometric_mean(it.lead for it in timings)),
        times(min(it.lead for it in timings)),
    ]


def _worst(largest: list[Series], size: str) -> Table:
    """Ordered by how each stands against its own target."""
    everything = [(series.shape, it) for series in largest for it in series.timings]
    everything.sort(key=lambda pair: pair[1].lead / (LEAST_LEAD if pair[1].is_heavy else 1))
    rows = [
        [it.question, shape, duration(it.seconds), f"{duration(it.peer_seconds)}, {it.peer}", times(it.lead)]
        for shape, it in everything[:WORST_SHOWN]
    ]
    return Table(f"The worst questions, {size}", ["question", "shape", "Tallycube", "best peer", "faster by"], rows)


def _after_start(measured: list[Series]) -> Table:
    header = ["shape", "rows", "first request", "slowest", "when warm", "memory when ready", "afterwards", "peak"]
    rows = [
        [
            series.shape,
            f"{series.rows:,}",
            duration(series.first_request_seconds),
            duration(series.slowest_seconds),
            duration(series.slowest_warm_seconds),
            *map(mebibytes, (series.bytes_when_ready, series.bytes_after, series.peak_bytes)),
        ]
        for series in measured
    ]
    return Table("After start-up", header, rows)
