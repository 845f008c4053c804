// Periods are wall-clock time in the subject's zone, so they are all reckoned in UTC, which has no summer time.
import { DateTime } from "luxon";
import type { Grain } from "../api/types";

export type Unit = Exclude<Grain, "all">;

/** The first and the last hour, both included. */
export interface Span {
  first: DateTime;
  last: DateTime;
}

const PATTERNS: Record<Unit, string> = {
  year: "yyyy",
  quarter: "yyyy-'Q'q",
  month: "yyyy-MM",
  week: "kkkk-'W'WW",
  day: "yyyy-MM-dd",
  hour: "yyyy-MM-dd'T'HH",
};

export function periodAt(time: DateTime, unit: Unit): string {
  return time.toFormat(PATTERNS[unit], { locale: "en-US" });
}

export function parsePeriod(period = ""): (Span & { unit: Unit }) | undefined {
  for (const unit of Object.keys(PATTERNS) as Unit[]) {
    const first = DateTime.fromFormat(period, PATTERNS[unit], { zone: "utc", locale: "en-US" });
    if (first.isValid) return { unit, first, last: first.endOf(unit).startOf("hour") };
  }
}

/** The hour that holds an instant, which the server writes on the subject's wall clock. */
export function hourOf(instant: string): string {
  return instant.slice(0, "2019-07-01T09".length);
}

export function spanBetween(from?: string, to?: string): Span | undefined {
  const [first, last] = [parsePeriod(from)?.first, parsePeriod(to)?.last];
  return first && last && { first, last };
}

export function lengthIn(unit: Unit, { first, last }: Span): number {
  return last.plus({ hour: 1 }).diff(first).as(unit);
}

/** The periods that a span touches, the newest first. */
export function periodsIn({ first, last }: Span, unit: Unit): string[] {
  const periods = [];
  for (let time = last.startOf(unit); time >= first.startOf(unit); time = time.minus({ [unit]: 1 })) {
    periods.push(periodAt(time, unit));
  }
  return periods;
}

export function isWholeDays({ first, last }: Span): boolean {
  return first.hour === 0 && last.hour === 23;
}

/** As days where it is made of whole days, else as hours. */
export function datesOf(span: Span): { from: string; to: string } {
  const unit = isWholeDays(span) ? "day" : "hour";
  return { from: periodAt(span.first, unit), to: periodAt(span.last, unit) };
}
