import { titleOf } from "../text/words";
import type { Cube, Filter, Subject } from "./types";

export function hasDimension(cube: Cube, dimension: string): boolean {
  return cube.dimensions.some(({ name }) => name === dimension);
}

/** The cube of that name, else the first that has rows. */
export function exploredCube({ cubes }: Subject, chosen?: string): Cube | undefined {
  return cubes.find(({ name }) => name === chosen) ?? cubes.find(({ coverage }) => coverage) ?? cubes[0];
}

export function dimensionTitle(cubes: Cube[], dimension: string): string {
  const found = cubes.flatMap((cube) => cube.dimensions).find(({ name }) => name === dimension);
  return found ? titleOf(found) : dimension;
}

/** What a chart asks of a cube, besides its filters. */
export interface Wanted {
  by: string[];
  measures: string[];
}

/** A cube that was built on Spark answers only for its dimension sets, with one value in each filter. */
export function canAnswer(cube: Cube, { by, measures }: Wanted, filters: Filter[] = []): boolean {
  const filtered = filters.map(({ dimension }) => dimension);
  const sets = cube.precomputed;
  if (!sets) return filtered.every((name) => hasDimension(cube, name));
  const isBuilt = (names: string[]) =>
    sets.some(
      (set) =>
        set.dimensions.length === new Set(names).size &&
        names.every((name) => set.dimensions.includes(name)) &&
        measures.every((name) => name === "share" || set.measures.includes(name)),
    );
  // An answer's totals are counted without its grouping.
  return (
    filters.every(({ op, values }) => op === "in" && values.length === 1) &&
    isBuilt([...by, ...filtered]) &&
    isBuilt(filtered)
  );
}

export function canFilter(cube: Cube, dimension: string): boolean {
  return canAnswer(cube, { by: [], measures: cube.headline }, [{ dimension, op: "in", values: [""] }]);
}
