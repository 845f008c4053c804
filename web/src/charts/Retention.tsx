import type { Schemas } from "../api/types";
import { figure } from "../text/format";
import { words } from "../text/words";
import { periodCaveats } from "./loaded";
import { heat } from "./look";
import type { Result } from "./result";

export function Retention({ result: { data, meta } }: { result: Result<Schemas["RetentionRow"]> }) {
  const cohorts = [...Map.groupBy(data, (row) => row.period)];
  const largest = data.reduce((most, { rate }) => Math.max(most, rate ?? 0), 0);
  const unit = meta.grain === "all" ? "" : words().units[meta.grain];
  const caveats = periodCaveats(meta);
  return (
    <>
      <div class="scroller" tabIndex={0}>
        <table class="retention">
          <thead>
            <tr>
              <th>{words().cohort}</th>
              <th class="figure">{words().columns.entities}</th>
              {cohorts[0]?.[1].map(({ offset }) => (
                <th key={offset}>{words().offset(unit, offset)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {cohorts.map(([period, rows]) => (
              <tr key={period}>
                <th scope="row">
                  {period}
                  {caveats.has(period) && <small class="caveat">{caveats.get(period)}</small>}
                </th>
                <td class="figure">{figure(rows[0]?.entities)}</td>
                {rows.map((row) => (
                  <Share key={row.offset} {...{ row, largest }} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {data.some(isUnfinished) && <p class="note">{words().retainedSoFar}</p>}
    </>
  );
}

function isUnfinished({ entities, retained, retained_so_far }: Schemas["RetentionRow"]): boolean {
  return retained === null && retained_so_far !== null && entities > 0;
}

/** An unfinished share is not tinted, as it cannot be compared with the others yet. */
function Share({ row, largest }: { row: Schemas["RetentionRow"]; largest: number }) {
  const { entities, retained, retained_so_far, rate } = row;
  const counts = `${figure(retained ?? retained_so_far)} / ${figure(entities)}`;
  if (isUnfinished(row)) {
    return (
      <td class="unfinished" title={words().withCaveat(counts, words().soFar)}>
        {figure(Number(retained_so_far) / entities, "percent")}*
      </td>
    );
  }
  if (rate === null) return <td />;
  return (
    <td {...heat(rate, largest)} title={counts}>
      {figure(rate, "percent")}
    </td>
  );
}
