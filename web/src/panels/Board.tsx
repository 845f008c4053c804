import { dimensionTitle } from "../api/cubes";
import type { Cube, Grain, Report, Schemas, Subject } from "../api/types";
import { Select } from "../controls/Select";
import { IconButton } from "../shell/Icon";
import { grainFor } from "../state/range";
import { chosenValues, go, setFilters, view } from "../state/view";
import { titleOf, words } from "../text/words";
import { Headline } from "./Headline";
import { Panel } from "./Panel";
import { entryScopeOf, scopeOf } from "./scope";

const MOST_COLUMNS_IN_HALF = 5;

export function Board({ subject }: { subject: Subject }) {
  const headed = subject.cubes.filter((cube) => cube.headline.length > 0 && cube.coverage);
  const wide = wideReports(subject);
  return (
    <div class="board">
      <div class="headlines wide">
        {headed.map((cube) => (
          <Headline key={cube.name} {...{ subject, cube }} isNamed={headed.length > 1} />
        ))}
      </div>
      {subject.reports.map((report) => {
        const cube = subject.cubes.find(({ name }) => name === report.cube);
        return cube && <ReportPanel key={report.name} {...{ subject, cube, report }} isWide={wide.has(report)} />;
      })}
    </div>
  );
}

/** Reports stand in pairs, in their declared order. One that needs the room, or has no partner, takes the row. */
function wideReports({ reports, cubes }: Subject): Set<Report> {
  const columns = ({ cube, by, measures }: Report) => {
    const dimensions =
      cubes.find(({ name }) => name === cube)?.dimensions.filter(({ name }) => by.includes(name)) ?? [];
    return dimensions.flatMap(({ name, attributes }) => [name, ...attributes]).length + measures.length;
  };
  const needsRoom = (report: Report) =>
    report.chart === "sankey" || (["table", "bars"].includes(report.chart) && columns(report) > MOST_COLUMNS_IN_HALF);
  const wide = new Set(reports);
  reports.forEach((report, index) => {
    const next = reports[index + 1];
    if (!next || !wide.has(report) || needsRoom(report) || needsRoom(next)) return;
    wide.delete(report);
    wide.delete(next);
  });
  return wide;
}

/** The level inside the first, once the page is filtered to a value of the first: a province's cities. */
function innerLevel([first, ...others]: Schemas["LevelMeta"][]): Schemas["LevelMeta"] | undefined {
  if (!first?.by.every((dimension) => chosenValues(dimension).length === 1)) return undefined;
  return others.find(({ by }) => by.length > first.by.length && first.by.every((dimension) => by.includes(dimension)));
}

/** Absent where the report's own grain is part of its meaning. */
function grainOf(subject: Subject, cube: Cube, { grain, analysis, chart, limit, by }: Report): Grain | undefined {
  if (grain === "all" || analysis === "lifecycle") return undefined;
  const isPerBucket = chart === "table" || (limit !== undefined && by.length > 0);
  if (isPerBucket && !view.value.grain) return undefined;
  const fitting = grainFor(subject, cube, grain);
  if (analysis !== "retention") return fitting;
  return fitting === "hour" ? "day" : fitting === "quarter" || fitting === "year" ? "month" : fitting;
}

interface Props {
  subject: Subject;
  cube: Cube;
  report: Report;
  isWide: boolean;
}

function ReportPanel({ subject, cube, report, isWide }: Props) {
  const { name, levels, chart, analysis, funnel } = report;
  const inner = innerLevel(levels);
  const level = levels.find((known) => known.name === view.value.levels[name]) ?? inner ?? levels[0];
  const levelTitle = ({ by }: Schemas["LevelMeta"]) => dimensionTitle([cube], by.at(-1) ?? "");
  const hasClearTitles = new Set(levels.map(levelTitle)).size === levels.length && levels.every(levelTitle);
  const chooseLevel = (chosen: string) => {
    const others = Object.entries(view.value.levels).filter(([other]) => other !== name);
    const isDefault = chosen === (inner ?? levels[0])?.name;
    go({ levels: Object.fromEntries(isDefault ? others : [...others, [name, chosen]]) });
  };
  const wanted = { by: level?.by ?? report.by, measures: report.measures };
  const hasEntry = analysis !== undefined && analysis !== "lifecycle";
  const { asked, notes } = hasEntry ? entryScopeOf(subject, cube, report) : scopeOf(subject, cube, wanted);
  const leaveInner = () =>
    setFilters(...(inner?.by ?? []).map((dimension) => ({ dimension, op: "in" as const, values: [] })));
  return (
    <Panel
      {...{ subject, name, notes, isWide }}
      title={titleOf(report)}
      question={{
        route: { subject: subject.name, report: name },
        ...asked,
        shape: { level: level?.name, grain: grainOf(subject, cube, report) },
      }}
      layout={{ chart, analysis, funnel, cube, ...wanted }}
      isUnbounded={!analysis && report.limit === undefined && report.grain === "all"}
    >
      {levels[0] && level === inner && (
        <IconButton icon="left" label={words().allOf(levelTitle(levels[0]))} onClick={leaveInner} />
      )}
      {level && levels.length > 1 && (
        <Select
          label={words().level}
          value={level.name}
          options={levels.map((known) => [known.name, hasClearTitles ? levelTitle(known) : known.name])}
          onChange={chooseLevel}
        />
      )}
    </Panel>
  );
}
