import type { EChartsOption, MapSeriesOption } from "echarts";
import { useMemo } from "preact/hooks";
import { askForMap, type MapFile } from "../api/client";
import type { Row } from "../api/types";
import { useLoad } from "../api/useLoad";
import { Failure, Loading } from "../shell/Notice";
import { figure, tileFigure } from "../text/format";
import { titleOf } from "../text/words";
import { Canvas, OWN_MAP } from "./Canvas";
import { colours, heat, seriesColour, tooltip } from "./look";
import { Ranking } from "./Ranking";
import { placeKey, REGIONS } from "./regions";
import { type Column, describeRow, figuresOf, filterBy, numberIn, type Result } from "./result";

/** Two spellings of a place are not added up, as their entities may overlap. The first is drawn; the list has both. */
function rowsByPlace({ cube, by, data }: Result): Map<string, Row> {
  const keys = cube.dimensions
    .filter(({ name }) => by.includes(name))
    .flatMap(({ name, attributes }) => [name, ...attributes]);
  const places = (row: Row) =>
    keys.flatMap((key) => (typeof row[key] === "string" ? [[placeKey(row[key]), row] as const] : []));
  return new Map(data.toReversed().flatMap(places));
}

/** The user's own map where it has any of the rows' places, else the tiles where they do, else just the list. */
export function RegionMap({ result }: { result: Result }) {
  const { value: file, error, retry } = useLoad("map", askForMap);
  const rows = useMemo(() => rowsByPlace(result), [result]);
  const features = useMemo(() => (file?.features ?? []).map(({ properties }) => namesIn(properties)), [file]);
  const measure = figuresOf(result)[0];
  if (error) return <Failure {...{ error, retry }} />;
  if (file === undefined) return <Loading />;

  const onFeatures = features.map((names) => names.map((name) => rows.get(name)).find(Boolean));
  const onTiles = REGIONS.map(({ codes }) => rows.get(codes[0] ?? ""));
  if (!measure || ![...onFeatures, ...onTiles].some(Boolean)) return <Ranking result={result} />;
  return (
    <div class="beside map">
      {file && onFeatures.some(Boolean) ? (
        <OwnMap {...{ result, measure, file }} rows={onFeatures} />
      ) : (
        <Tiles {...{ result, measure }} rows={onTiles} />
      )}
      <Ranking result={result} mostFigures={1} />
    </div>
  );
}

function namesIn(properties: MapFile["features"][0]["properties"]): string[] {
  return Object.values(properties ?? {}).flatMap((value) => (typeof value === "string" ? [placeKey(value)] : []));
}

interface Props {
  result: Result;
  measure: Required<Column>;
  /** The row of each tile or feature. */
  rows: (Row | undefined)[];
}

function valuesOf({ rows, measure }: Props): [values: (number | null)[], largest: number] {
  const values = rows.map((row) => numberIn(row?.[measure.key]));
  return [values, values.reduce<number>((largest, value) => Math.max(largest, value ?? 0), 0)];
}

function Tiles(props: Props) {
  const { result, measure, rows } = props;
  const [values, largest] = valuesOf(props);
  return (
    <div class="tiles">
      {REGIONS.map((region, index) => {
        const [row, value = null] = [rows[index], values[index]];
        const look = value === null ? undefined : heat(value, largest);
        const lines = row ? describeRow(result, row)[1] : [];
        const label = `${titleOf(region)}: ${figure(value, measure.format)}`;
        return (
          <button
            key={index}
            class={look?.class}
            style={{ ...look?.style, gridArea: `${region.row} / ${region.column} / auto / span ${region.width ?? 1}` }}
            title={[titleOf(region), ...lines.map(({ name, value }) => `${name}: ${value}`)].join("\n")}
            aria-label={label}
            disabled={!row}
            onClick={() => row && filterBy(result.by, row)}
          >
            <span class="clipped">{titleOf(region)}</span>
            <b>{value === null ? "–" : tileFigure(value, measure.format)}</b>
          </button>
        );
      })}
    </div>
  );
}

function OwnMap(props: Props & { file: MapFile }) {
  const { result, measure, rows, file } = props;
  const [values, largest] = valuesOf(props);
  const { card, line, muted } = colours();
  // ECharts joins by name, and a file's own names may be missing or repeated.
  const map = {
    ...file,
    features: file.features.map((feature, index) => ({ ...feature, properties: { name: `#${index}` } })),
  };
  const option: EChartsOption = {
    tooltip: tooltip("item", ({ dataIndex }) => (rows[dataIndex] ? describeRow(result, rows[dataIndex]) : ["–", []])),
    visualMap: {
      type: "continuous",
      min: 0,
      max: largest || 1,
      text: [figure(largest, measure.format), "0"],
      textStyle: { color: muted },
      itemWidth: 10,
      itemHeight: 70,
      hoverLink: false,
      inRange: { color: [`${seriesColour(0)}33`, seriesColour(0)] },
    },
    series: {
      type: "map",
      map: OWN_MAP,
      selectedMode: false,
      itemStyle: { areaColor: line, borderColor: card },
      emphasis: { label: { show: false }, itemStyle: { areaColor: seriesColour(2) } },
      data: values.map((value, index) => ({ name: `#${index}`, value: value ?? NaN })),
    } satisfies MapSeriesOption,
  };
  return (
    <Canvas
      label={measure.title}
      {...{ option, map }}
      onPick={(index) => rows[index] && filterBy(result.by, rows[index])}
    />
  );
}
