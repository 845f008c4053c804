import { DateTime } from "luxon";
import type { Cube, Grain, Range, Schemas, Subject } from "../api/types";
import { datesOf, hourOf, lengthIn, parsePeriod, periodAt, type Span, spanBetween, type Unit } from "./calendar";
import { todayIn } from "./clock";
import { go, view } from "./view";

const HOURS_IN: Record<string, number> = { h: 1, d: 24, w: 7 * 24 };

/** The days that a range may name, the nearest first. */
export const NAMED_DAYS = ["today", "yesterday"] as const;

export function loadedDates(cubes: Cube[]): Omit<Schemas["Coverage"], "gaps"> | undefined {
  const coverages = cubes.flatMap(({ coverage }) => coverage ?? []);
  const [from] = coverages.map((coverage) => coverage.from).sort();
  const newest = coverages.toSorted((a, b) => Date.parse(a.until) - Date.parse(b.until)).at(-1);
  return from && newest ? { from, to: newest.to, until: newest.until } : undefined;
}

/** The range as the reader chose it. */
export function chosenRange(): Range {
  return Object.keys(view.value.range).length > 0 ? view.value.range : { last: "30d" };
}

/** With dates for `today` and `yesterday`, so that the label and the figures turn to a new day together. */
function datedRange({ timezone }: Subject): Range {
  const dated = (period: string) => {
    const days = NAMED_DAYS.findIndex((name) => name === period);
    return days < 0 ? period : periodAt(todayIn(timezone).minus({ days }), "day");
  };
  return Object.fromEntries(Object.entries(chosenRange()).map(([name, period]) => [name, dated(period)]));
}

/** The range to ask for. Left open, `last` would end at another time in each of the subject's cubes. */
export function rangeOf(subject: Subject): Range {
  const range = datedRange(subject);
  if (!range.last || range.to) return range;
  const loaded = loadedDates(subject.cubes.filter((cube) => cube.headline.length > 0)) ?? loadedDates(subject.cubes);
  return { ...range, to: loaded && range.last.endsWith("h") ? hourOf(loaded.until) : loaded?.to };
}

/** Absent for a range that is wrongly written, which the server then explains. */
export function spanOf(subject: Subject): Span | undefined {
  const [{ period, from, to, last }, loaded] = [rangeOf(subject), loadedDates(subject.cubes)];
  if (!last) return spanBetween(period ?? from ?? loaded?.from, period ?? to ?? loaded?.to);
  const [, count, unit = ""] = /^(\d{1,5})([hdw])$/.exec(last) ?? [];
  const [end, hours] = [parsePeriod(to)?.last, HOURS_IN[unit]];
  return end && hours ? { first: end.minus({ hours: Number(count) * hours - 1 }), last: end } : undefined;
}

/** The last 30 days of a log that began yesterday are two days, and are best drawn by the hour. */
function drawnSpan(subject: Subject): Span | undefined {
  const [span, start] = [spanOf(subject), parsePeriod(loadedDates(subject.cubes)?.from)?.first];
  return span && start && chosenRange().last ? { ...span, first: DateTime.max(span.first, start) } : span;
}

/** The reader's grain, else the report's own where it makes a readable chart, else one that does. */
function fittingGrain(subject: Subject, own: Grain): Unit {
  const [chosen, span] = [view.value.grain, drawnSpan(subject)];
  if (chosen && chosen !== "all") return chosen;
  if (!span) return "day";
  if (own !== "all" && lengthIn(own, span) >= 2.5 && lengthIn(own, span) <= 130) return own;
  const days = lengthIn("day", span);
  return days <= 2 ? "hour" : days <= 130 ? "day" : days <= 300 ? "week" : days <= 3700 ? "month" : "year";
}

/** A cube whose times are dates is drawn by the day where another would be by the hour. */
export function grainFor(subject: Subject, cube: Cube, own: Grain = "day"): Unit {
  const grain = fittingGrain(subject, own);
  return grain === "hour" && !cube.has_hours ? "day" : grain;
}

/** Opens a bucket of an answer. A bucket that its range cut short stays cut, so that its figures stay the same. */
export function drillInto(period: string, answered: Schemas["Dates"]): void {
  const [bucket, span] = [parsePeriod(period), spanBetween(answered.from, answered.to)];
  if (!bucket || !span) return;
  const isWhole = bucket.first >= span.first && bucket.last <= span.last;
  const cut = { first: DateTime.max(bucket.first, span.first), last: DateTime.min(bucket.last, span.last) };
  go({ range: isWhole ? { period } : datesOf(cut), grain: undefined });
}

/** The range of the same length just before (-1) or after (1). */
export function stepped(subject: Subject, span: Span, direction: 1 | -1): Range {
  const range = datedRange(subject);
  const period = parsePeriod(range.period);
  if (period) return { period: periodAt(period.first.plus({ [period.unit]: direction }), period.unit) };
  const hours = direction * lengthIn("hour", span);
  const dates = datesOf({ first: span.first.plus({ hours }), last: span.last.plus({ hours }) });
  return range.last ? { last: range.last, to: dates.to } : dates;
}

/** The periods that hold the chosen one, from its year down to itself. */
export function trail(subject: Subject): string[] {
  const { period = "" } = datedRange(subject);
  const chosen = parsePeriod(period);
  if (!chosen) return [];
  const holders = (["year", "month", "day"] as const).filter((unit) => chosen.first.hasSame(chosen.last, unit));
  return [...new Set([...holders.map((unit) => periodAt(chosen.first, unit)), period])];
}
