import type { Schemas } from "../api/types";
import { Figures } from "./Figures";
import { Funnel } from "./Funnel";
import { Pie } from "./Pie";
import { Ranking } from "./Ranking";
import { RegionMap } from "./RegionMap";
import type { Result } from "./result";
import { Retention } from "./Retention";
import { Sankey } from "./Sankey";
import { Series } from "./Series";
import { Table, type TableProps } from "./Table";

/** The report's own chart where its rows can make one, else the nearest that they can. */
export function Chart({ result, onSort }: TableProps) {
  const { chart, analysis, by, cube, meta } = result;
  const hasTime = meta.grain !== "all";
  if (!analysis && !hasTime && by.length === 0) return <Figures result={result} />;
  if (chart === "table") return <Table {...{ result, onSort }} />;

  const typed = result as Result<unknown>;
  if (analysis === "retention") return <Retention result={typed as Result<Schemas["RetentionRow"]>} />;
  if (analysis === "funnel") return <Funnel result={typed as Result<Schemas["FunnelRow"]>} />;
  if (analysis === "paths") return <Sankey result={typed as Result<Schemas["PathsRow"]>} />;

  const isByHour =
    by.length === 1 && cube.dimensions.some(({ name, type }) => name === by[0] && type === "hour_of_day");
  if (hasTime || (isByHour && chart !== "pie") || chart === "two_axes") return <Series result={result} />;
  if (chart === "pie") return <Pie result={result} />;
  return chart === "map" && by.length === 1 ? <RegionMap result={result} /> : <Ranking result={result} />;
}
