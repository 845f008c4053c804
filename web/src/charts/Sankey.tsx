import type { EChartsOption, SankeySeriesOption } from "echarts";
import type { Schemas } from "../api/types";
import { figure } from "../text/format";
import { words } from "../text/words";
import { Canvas } from "./Canvas";
import { colours, MOST_SERIES, seriesColour, tooltip } from "./look";
import { OTHER_STATION, type Result, stationLabel } from "./result";

type Edge = Schemas["PathsRow"];

interface Station {
  /** Unique, which a label is not: a page comes up at several steps. */
  name: string;
  text: string;
  depth: number;
  isNamed: boolean;
  isExit: boolean;
  arriving: number;
  leaving: number;
}

function sessionsAt({ arriving, leaving }: Station): number {
  return Math.max(arriving, leaving);
}

/** The busiest first, then "Other", then the exit. */
function byPlace(a: Station, b: Station): number {
  const rank = ({ isNamed, isExit }: Station) => (isNamed ? 0 : isExit ? 2 : 1);
  return a.depth - b.depth || rank(a) - rank(b) || sessionsAt(b) - sessionsAt(a);
}

function network(edges: Edge[]) {
  const steps = edges.reduce((last, { step }) => Math.max(last, step), 0) + 1;
  const stations = new Map<string, Station>();
  const stationAt = (depth: number, value: string | null) => {
    const [name, text, isExit] = [JSON.stringify([depth, value]), stationLabel(value), value === null];
    const isNamed = !isExit && value !== OTHER_STATION;
    const station = stations.get(name) ?? { name, text, depth, isNamed, isExit, arriving: 0, leaving: 0 };
    stations.set(name, station);
    return station;
  };
  const links = [];
  for (const { step, source, target, sessions } of edges) {
    const [from, to] = [stationAt(step - 1, source), stationAt(step, target)];
    from.leaving += sessions;
    to.arriving += sessions;
    links.push({ from, to, value: sessions });
  }
  return { steps, stations: [...stations.values()].sort(byPlace), links };
}

export function Sankey({ result: { data: edges, meta } }: { result: Result<Edge> }) {
  const { steps, stations, links } = network(edges);
  const texts = [...new Set(stations.filter(({ isNamed }) => isNamed).map(({ text }) => text))];
  const colourOf = ({ isNamed, text }: Station) => seriesColour(isNamed ? texts.indexOf(text) % MOST_SERIES : -1);
  const sessions = (count = 0) => [{ name: words().columns.sessions, value: figure(count) }];
  const entered = edges.reduce((sum, edge) => sum + (edge.step === 1 ? edge.sessions : 0), 0);
  const { text, card } = colours();
  const option: EChartsOption = {
    tooltip: tooltip("item", ({ dataIndex, dataType }) => {
      const [link, station] = [links[dataIndex], stations[dataIndex]];
      if (dataType === "edge" && link) return [`${link.from.text} → ${link.to.text}`, sessions(link.value)];
      return [station?.text ?? "", sessions(station && sessionsAt(station))];
    }),
    series: {
      type: "sankey",
      left: 2,
      right: 120,
      top: 8,
      bottom: 12,
      nodeWidth: 12,
      nodeGap: 13,
      nodeAlign: "left",
      layoutIterations: 0,
      draggable: false,
      emphasis: { focus: "adjacency" },
      label: {
        color: text,
        fontSize: 11,
        textBorderColor: card,
        textBorderWidth: 2,
        width: 110,
        overflow: "truncate",
        formatter: ({ dataIndex }) => stations[dataIndex]?.text ?? "",
      },
      data: stations.map((station) => ({
        name: station.name,
        depth: station.depth,
        itemStyle: { color: colourOf(station) },
      })),
      links: links.map(({ from, to, value }) => ({
        source: from.name,
        target: to.name,
        value,
        lineStyle: { color: colourOf(to.isNamed ? from : to), opacity: to.isNamed ? 0.28 : 0.16 },
      })),
    } satisfies SankeySeriesOption,
  };
  return (
    <>
      <div class="sankey" style={{ "--steps": String(steps) }}>
        <Canvas label={words().columns.sessions} option={option} />
      </div>
      <p class="note">
        {meta.total_rows > edges.length
          ? words().somePaths(figure(edges.length), figure(meta.total_rows))
          : words().allSessions(figure(entered))}
      </p>
    </>
  );
}
