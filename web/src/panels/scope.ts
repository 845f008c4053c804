// How the page's range and filters become a part of each question.
import { filterName } from "../api/client";
import { canAnswer, dimensionTitle, hasDimension, type Wanted } from "../api/cubes";
import type { Cube, Filter, Question, Report, Subject } from "../api/types";
import { rangeOf } from "../state/range";
import { view } from "../state/view";
import { words } from "../text/words";

export interface Scope {
  asked: Pick<Question, "range" | "filters" | "start">;
  /** What the reader must know of how the filters apply. */
  notes: string[];
}

/** The page's range, and those of its filters that the cube can take. */
export function scopeOf(subject: Subject, cube: Cube, wanted: Wanted): Scope {
  const filters: Filter[] = [];
  for (const filter of view.value.filters) {
    if (canAnswer(cube, wanted, [...filters, filter])) filters.push(filter);
  }
  return { asked: { range: rangeOf(subject), filters }, notes: unfilteredNotes(subject, filters) };
}

/**
 * For retention, funnels and paths, where a filter picks who enters. Only a visit's first page has its referrer,
 * so a filter on every row would lose the pages after it.
 */
export function entryScopeOf(subject: Subject, cube: Cube, report: Report): Scope {
  // A request's `start` replaces the report's, so that is sent along. Values under one name would widen it.
  const own = (report.start ?? []).map((filter): Filter => ({ op: "in", ...filter }));
  const widens = (filter: Filter) => filter.op !== "not_in" && own.map(filterName).includes(filterName(filter));
  // In a URL, a dimension named `start` hides the parameter.
  const filters = hasDimension(cube, "start")
    ? []
    : view.value.filters.filter((filter) => hasDimension(cube, filter.dimension) && !widens(filter));
  const isFiltered = filters.length > 0;
  return {
    asked: { range: rangeOf(subject), filters: [], start: isFiltered ? [...own, ...filters] : undefined },
    notes: [...(isFiltered ? [words().picksWhoEnters] : []), ...unfilteredNotes(subject, filters)],
  };
}

function unfilteredNotes(subject: Subject, used: Filter[]): string[] {
  const missing = view.value.filters.filter((filter) => !used.includes(filter)).map(({ dimension }) => dimension);
  const titles = [...new Set(missing)].map((name) => dimensionTitle(subject.cubes, name));
  return titles.length > 0 ? [words().notFiltered(titles.join(", "))] : [];
}
