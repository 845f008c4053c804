import type { BarSeriesOption, EChartsOption, LineSeriesOption } from "echarts";
import { figure, tickFigure } from "../text/format";
import { words } from "../text/words";
import { Canvas } from "./Canvas";
import { type Line, linesByGroup, linesByMeasure, type Point, pointsOf } from "./lines";
import { colours, mixedColour, seriesColour, type Tooltip, tooltip } from "./look";
import { figuresOf, type Result } from "./result";

const MOST_CAVEATS = 3;

/** Lines and columns, over time or over the values of a dimension. */
export function Series({ result }: { result: Result }) {
  const points = pointsOf(result);
  const isGrouped = result.meta.grain !== "all" && result.by.length > 0;
  const [lines, groups] = isGrouped ? linesByGroup(result, points) : [linesByMeasure(result, points), 0];
  const first = figuresOf(result)[0];
  // Groups are stacked only where their sum means something: nobody is both new and returning.
  const addsUp =
    result.cube.measures.some(({ name, additive }) => name === first?.key && additive) ||
    (first?.format === "number" && result.by.join() === "is_new");
  const drawn = lines.filter((line) => line.axis !== undefined);
  const isColumn = ({ axis }: Line) =>
    result.chart === "two_axes" && !isGrouped
      ? axis === 0
      : result.chart === "bars" && (!isGrouped || addsUp || drawn.length <= 3);
  // A line must stand out from the columns behind it.
  const isMixed = drawn.some(isColumn) && !drawn.every(isColumn);
  const colourOf = (line: Line) =>
    isMixed
      ? mixedColour(drawn.filter((other) => other.axis === line.axis).indexOf(line), isColumn(line))
      : seriesColour(drawn.indexOf(line));
  const series = drawn.flatMap((line, index): (BarSeriesOption | LineSeriesOption)[] =>
    isColumn(line)
      ? [columns(line, points, colourOf(line), isGrouped && addsUp)]
      : strokes(line, points, colourOf(line), index === 0 && !isGrouped),
  );
  const describe = ({ dataIndex }: { dataIndex: number }): Tooltip => [
    titleAt(points[dataIndex]),
    lines.map((line) => ({
      name: line.name,
      value: figure(line.values[dataIndex], line.format),
      colour: drawn.includes(line) ? colourOf(line) : undefined,
    })),
  ];
  const option = { ...frame(points, drawn, result.meta.grain !== "all"), series, tooltip: tooltip("axis", describe) };
  const notes = [
    isGrouped && first?.title,
    groups > lines.length && words().largestOf(lines.length, groups),
    caveatsNote(points),
  ].filter(Boolean);
  return (
    <>
      <Canvas
        label={drawn.map(({ name }) => name).join(", ")}
        option={option}
        points={points.length}
        onPick={(at) => points[at]?.open()}
      />
      {notes.length > 0 && <p class="note">{notes.join(" · ")}</p>}
    </>
  );
}

function titleAt(point?: Point): string {
  return point?.caveat ? words().withCaveat(point.label, point.caveat) : (point?.label ?? "");
}

/** Names the periods that are drawn dashed, the newest first. */
function caveatsNote(points: Point[]): string | undefined {
  const titles = points
    .filter(({ caveat }) => caveat)
    .map(titleAt)
    .reverse();
  if (titles.length === 0) return undefined;
  return words().notWhole(titles.slice(0, MOST_CAVEATS).join(", ") + (titles.length > MOST_CAVEATS ? ", …" : ""));
}

/** The column of a period that is not whole is an outline. */
function columns({ name, values, axis }: Line, points: Point[], color: string, isStacked: boolean): BarSeriesOption {
  const outline = { color: "transparent", borderColor: color, borderWidth: 1.5, borderType: "dashed" as const };
  return {
    type: "bar",
    name,
    color,
    yAxisIndex: axis,
    data: values.map((value, at) => (points[at]?.caveat ? { value, itemStyle: outline } : value)),
    stack: isStacked ? "groups" : undefined,
    barMaxWidth: 28,
    barGap: "10%",
    itemStyle: { borderRadius: isStacked ? 0 : [3, 3, 0, 0] },
  };
}

/** A solid line through the whole periods, and a dashed one to the others. ECharts gives a line one style only. */
function strokes({ name, values, axis }: Line, points: Point[], color: string, hasArea: boolean): LineSeriesOption[] {
  const shared = { type: "line" as const, name, color, yAxisIndex: axis };
  const isPartial = (at: number) => points[at]?.caveat !== undefined;
  const whole = values.map((value, at) => (isPartial(at) ? null : value));
  // A point without neighbours makes no line, and would not be seen.
  const isAlone = (at: number) => (whole[at - 1] ?? whole[at + 1] ?? null) === null;
  const solid = {
    ...shared,
    data: whole,
    symbol: "circle",
    symbolSize: 5,
    showSymbol: points.length <= 14 || whole.some((value, at) => value !== null && isAlone(at)),
    areaStyle: hasArea ? { opacity: 0.08 } : undefined,
    lineStyle: { width: 2 },
  };
  if (!points.some(({ caveat }) => caveat)) return [solid];
  const ring = { color: colours().card, borderColor: color, borderWidth: 1.5 };
  const data = values.map((value, at) => {
    if (isPartial(at)) return { value, symbol: "circle", itemStyle: ring };
    return isPartial(at - 1) || isPartial(at + 1) ? { value, symbol: "none" } : null;
  });
  return [solid, { ...shared, data, symbolSize: 6, showAllSymbol: true, lineStyle: { width: 2, type: [4, 4] } }];
}

/** Leaves out what the range above the charts already says. */
function shortPeriod(points: Point[]): (label: string) => string {
  const [first = "", last = ""] = [points[0]?.label, points.at(-1)?.label];
  const isWithin = (length: number) => first.length > length + 3 && first.slice(0, length) === last.slice(0, length);
  const skipped = isWithin("2019-07-01 ".length) ? 11 : isWithin("2019-".length) ? 5 : 0;
  return (label) => label.slice(skipped);
}

function frame(points: Point[], lines: Line[], isTime: boolean): EChartsOption {
  const { muted, line: rule } = colours();
  const axisLabel = { color: muted, fontSize: 11, hideOverlap: true };
  const axes = [0, 1].map((axis) => lines.filter((line) => line.axis === axis));
  return {
    grid: { left: 4, right: 14, top: 40, bottom: 4, outerBoundsMode: "same" },
    legend: {
      type: "scroll",
      top: 0,
      left: 0,
      icon: "circle",
      itemWidth: 8,
      itemHeight: 8,
      itemGap: 14,
      textStyle: { color: muted, width: 200, overflow: "truncate" },
      pageTextStyle: { color: muted },
      pageIconColor: muted,
      pageIconInactiveColor: rule,
      pageIconSize: 10,
    },
    xAxis: {
      type: "category",
      data: points.map(({ label }) => label),
      axisLine: { lineStyle: { color: rule } },
      axisTick: { show: false },
      axisLabel: {
        ...axisLabel,
        width: 110,
        overflow: "truncate",
        formatter: isTime ? shortPeriod(points) : (label: string) => label,
      },
    },
    yAxis: axes.flatMap(([first, ...others], axis) => {
      if (!first) return [];
      const isWhole = [first, ...others].every(({ values }) => values.every((value) => Number.isInteger(value ?? 0)));
      return {
        type: "value" as const,
        minInterval: isWhole && first.format !== "percent" ? 1 : undefined,
        // Aligned ticks could carry a high rate's axis past 100%.
        alignTicks: axis === 1 && (first.format !== "percent" || first.values.every((value) => (value ?? 0) < 0.5)),
        splitLine: { show: axis === 0, lineStyle: { color: rule } },
        axisLabel: { ...axisLabel, formatter: (value: number) => tickFigure(value, first.format) },
      };
    }),
  };
}
