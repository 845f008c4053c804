// An answer together with what a chart must know to draw it and to react to clicks.
import { canFilter, dimensionTitle } from "../api/cubes";
import { meta } from "../api/meta";
import type { Answer, Cell, Cube, Format, Row, Schemas } from "../api/types";
import { chosenValues, setFilters, view } from "../state/view";
import { figure, filterLabel, periodLabel, valueLabel } from "../text/format";
import { titleOf, words } from "../text/words";
import type { Tooltip } from "./look";

export interface Layout {
  chart: Schemas["Chart"];
  analysis?: Schemas["AnalysisKind"];
  funnel?: Schemas["FunnelMeta"];
  cube: Cube;
  by: string[];
  measures: string[];
  /** Where the reader has sorted the rows. */
  order?: Order;
}

export interface Order {
  key: string;
  direction: "ascending" | "descending";
}

export type Result<R = Row> = Layout & Answer<R>;

export interface Column {
  key: string;
  title: string;
  /** Only figures have one. */
  format?: Format;
}

/** What the server calls the values that `stations` leaves out of paths. */
export const OTHER_STATION = "(other)";

const ANALYSIS_FORMATS: Record<string, Format> = { rate: "percent", step_rate: "percent", share: "percent" };

export function columnsOf({ cube, analysis, by, data }: Result): Column[] {
  const builtIn = new Map(Object.entries(words().columns));
  const attributes = cube.dimensions.flatMap((dimension) => dimension.attributes);
  const keys = Object.keys(data[0] ?? {}).filter((key) => key !== "time");
  return keys.map((key) => {
    const measure = analysis ? undefined : cube.measures.find(({ name }) => name === key);
    if (measure) return { key, title: titleOf(measure), format: measure.format };
    if (by.includes(key) || (!analysis && attributes.includes(key))) return { key, title: dimensionTitle([cube], key) };
    const isText = data.some((row) => typeof row[key] === "string") || key === "target";
    return { key, title: builtIn.get(key) ?? key, format: isText ? undefined : (ANALYSIS_FORMATS[key] ?? "number") };
  });
}

export function figuresOf(result: Result): Required<Column>[] {
  return columnsOf(result).filter((column): column is Required<Column> => column.format !== undefined);
}

/** Only the server has all the rows, so a column sorts where the server can sort by it. */
export function canSort({ analysis, by, measures }: Layout, key: string): boolean {
  return !analysis && ["period", ...by, ...measures].includes(key);
}

/** Says that there are more rows than the `shown`. */
export function cutNote({ meta, order }: Result, shown: number): string {
  return (order ? words().sortedOf : words().firstOf)(figure(shown), figure(meta.total_rows));
}

/** A step's title, else its filters in words: their values alone would read as "is". */
export function stepLabel({ cube, funnel }: Layout, step: number): string {
  const { title, filters = [] } = funnel?.steps[step - 1] ?? {};
  if (title) return titleOf({ title });
  return filters.map((filter) => filterLabel(cube, filter)).join(" · ") || words().anyRow;
}

export function stationLabel(value: Cell | undefined): string {
  if (value === null) return words().exit;
  return value === OTHER_STATION ? words().other : valueLabel(undefined, "", value);
}

export function cellLabel(result: Result, { key, format }: Column, row: Row): string {
  if (format) return figure(row[key], format);
  if (result.analysis === "paths") return stationLabel(row[key]);
  if (result.analysis === "funnel") return stepLabel(result, Number(row.step));
  return key === "period" ? periodLabel(row[key]) : valueLabel(result.cube, key, row[key]);
}

export function groupLabel({ cube, by }: Result, row: Row): string {
  return by.map((dimension) => valueLabel(cube, dimension, row[dimension])).join(" · ");
}

export function numberIn(cell: Cell | undefined): number | null {
  return typeof cell === "number" ? cell : null;
}

/** Narrows the page to the row's values, or widens it again where it already shows just those. */
export function filterBy(dimensions: string[], row: Row): void {
  const subjects = meta.value?.subjects ?? [];
  const cubes = (subjects.find(({ name }) => name === view.value.subject) ?? subjects[0])?.cubes ?? [];
  if (!dimensions.every((name) => cubes.some((cube) => canFilter(cube, name)))) return;
  const isChosen = dimensions.every(
    (name) => JSON.stringify(chosenValues(name)) === JSON.stringify([String(row[name])]),
  );
  setFilters(
    ...dimensions.map((dimension) => ({
      dimension,
      op: "in" as const,
      values: isChosen ? [] : [String(row[dimension])],
    })),
  );
}

export function describeRow(result: Result, row: Row): Tooltip {
  return [
    groupLabel(result, row),
    figuresOf(result).map(({ key, title, format }) => ({ name: title, value: figure(row[key], format) })),
  ];
}
