// Turns rows into the points and lines of a chart with axes.
import type { Format, Row } from "../api/types";
import { lengthIn, periodsIn, spanBetween } from "../state/calendar";
import { drillInto } from "../state/range";
import { periodLabel } from "../text/format";
import { periodCaveats } from "./loaded";
import { MOST_SERIES } from "./look";
import { figuresOf, filterBy, groupLabel, numberIn, type Result } from "./result";

/** One stray date can put decades of empty hours between the rows. */
const MOST_FILLED = 20_000;

export interface Point {
  label: string;
  /** Why its figures are not those of a whole period. */
  caveat?: string;
  rows: Row[];
  open: () => void;
}

export interface Line {
  name: string;
  format: Format;
  values: (number | null)[];
  /** A line that suits neither axis appears in the tooltip only. */
  axis?: 0 | 1;
}

export function pointsOf(result: Result): Point[] {
  const { data, meta, by, cube } = result;
  if (meta.grain === "all") {
    const isByHour = cube.dimensions.some(({ name, type }) => name === by[0] && type === "hour_of_day");
    const hour = (row: Row) => (isByHour ? Number(row[by[0] ?? ""]) : 0);
    const rows = data.toSorted((a, b) => hour(a) - hour(b));
    return rows.map((row) => ({ label: groupLabel(result, row), rows: [row], open: () => filterBy(by, row) }));
  }
  // Periods without rows keep their place, so that a gap shows as one.
  const rows = Map.groupBy(data, (row) => String(row.period));
  const known = [...rows.keys()].sort();
  const span = spanBetween(known[0], known.at(-1));
  const periods = span && lengthIn(meta.grain, span) <= MOST_FILLED ? periodsIn(span, meta.grain).reverse() : known;
  const caveats = periodCaveats(meta);
  return periods.map((period) => ({
    label: periodLabel(period),
    caveat: caveats.get(period),
    rows: rows.get(period) ?? [],
    open: () => drillInto(period, meta),
  }));
}

export function linesByMeasure(result: Result, points: Point[]): Line[] {
  const figures = figuresOf(result);
  const left = figures[0]?.format;
  const second = figures.find(({ format }) => format !== left) ?? figures.slice(1).at(-1);
  const right = result.chart === "two_axes" ? second : undefined;
  return figures.map((column) => {
    const { key, title, format } = column;
    const axis = column === right ? 1 : format === left ? 0 : format === right?.format ? 1 : undefined;
    return { name: title, format, axis, values: points.map(({ rows }) => numberIn(rows[0]?.[key])) };
  });
}

/** The first measure of the largest groups, and how many groups there are. */
export function linesByGroup(result: Result, points: Point[]): [Line[], number] {
  const { key, format } = figuresOf(result)[0] ?? { key: "", format: "number" };
  const idOf = (row: Row) => JSON.stringify(result.by.map((dimension) => row[dimension]));
  const groups = [...Map.groupBy(result.data, idOf).values()];
  // This sum only ranks the groups. It is no distinct count, and is never shown.
  const weighed = groups.map((rows) => ({
    rows,
    weight: rows.reduce((sum, row) => sum + (numberIn(row[key]) ?? 0), 0),
  }));
  const largest = weighed.sort((a, b) => b.weight - a.weight).slice(0, MOST_SERIES);
  // A missing row is a zero only where no limit can have cut it.
  const isComplete = result.data.length === result.meta.total_rows;
  const missing = isComplete && (format === "number" || format === "money" || format === "bytes") ? 0 : null;
  const lines = largest.map(({ rows }): Line => {
    const values = new Map(rows.map((row) => [row.period, numberIn(row[key])]));
    const valueAt = ({ rows: [first] }: Point) =>
      !first ? null : values.has(first.period) ? (values.get(first.period) ?? null) : missing;
    return { name: groupLabel(result, rows[0] ?? {}), format, axis: 0, values: points.map(valueAt) };
  });
  return [lines, groups.length];
}
