// Reads from an answer's `meta` how much of its time is loaded.
import type { Schemas } from "../api/types";
import { hourOf, parsePeriod, periodAt, type Span, spanBetween } from "../state/calendar";
import { untilLabel } from "../text/format";
import { words } from "../text/words";

type AnswerMeta = Schemas["AnswerMeta"];

/** Whether nothing of the range is loaded, so that any figure of it is unknown. */
export function isUnloaded({ from, to, coverage }: AnswerMeta): boolean {
  const [asked, loaded] = [spanBetween(from, to), spanBetween(coverage.from, hourOf(coverage.until))];
  if (!asked || !loaded) return false;
  const holdsAsked = (gap?: Span) => gap !== undefined && gap.first <= asked.first && gap.last >= asked.last;
  const isInGap = coverage.gaps.some((gap) => holdsAsked(spanBetween(gap.from, gap.to)));
  return isInGap || asked.last < loaded.first || asked.first > loaded.last;
}

export function unloadedNote({ coverage }: AnswerMeta): string {
  return words().dataRuns(coverage.from, untilLabel(coverage.until));
}

/** Whether the data ends before the period does. */
function isUnfinished(period: string, { until }: Schemas["Coverage"]): boolean {
  const end = parsePeriod(period)?.last;
  const last = parsePeriod(hourOf(until))?.first;
  if (!end || !last) return false;
  return last < end || (last.equals(end) && !until.includes(":59:59"));
}

/** For an answer without periods, says why its figures are not those of the whole range. */
export function rangeCaveat(meta: AnswerMeta): string | undefined {
  if (meta.grain !== "all" || meta.partial.length === 0 || isUnloaded(meta)) return undefined;
  return isUnfinished(meta.to, meta.coverage)
    ? words().soFarUntil(untilLabel(meta.coverage.until))
    : words().partlyLoaded;
}

/** The periods of an answer whose figures are not those of a whole one, each with the reason. */
export function periodCaveats({ from, to, grain, partial, coverage }: AnswerMeta): Map<string, string> {
  const [caveats, asked] = [new Map<string, string>(), spanBetween(from, to)];
  if (grain === "all" || !asked) return caveats;
  if (asked.first > asked.first.startOf(grain)) caveats.set(periodAt(asked.first, grain), words().cutByRange);
  if (asked.last.plus({ hour: 1 }).hasSame(asked.last, grain)) {
    caveats.set(periodAt(asked.last, grain), words().cutByRange);
  }
  for (const period of partial) caveats.set(period, isUnfinished(period, coverage) ? words().soFar : words().inPart);
  return caveats;
}
