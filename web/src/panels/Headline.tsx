import type { Cube, Subject } from "../api/types";
import { Figures, isCompared } from "../charts/Figures";
import { rangeCaveat } from "../charts/loaded";
import type { Result } from "../charts/result";
import { datesLabel, timeLabel } from "../text/format";
import { titleOf, words } from "../text/words";
import { Outcome } from "./Outcome";
import { scopeOf } from "./scope";
import { useResult } from "./useResult";

function comparisonNote(result: Result): string {
  const { compare } = result.meta;
  if (!compare || !isCompared(result)) return words().noComparison;
  const dates = datesLabel(compare);
  return compare.until ? words().againstUntil(dates, timeLabel(compare.until)) : words().against(dates);
}

export function Headline({ subject, cube, isNamed }: { subject: Subject; cube: Cube; isNamed: boolean }) {
  const wanted = { by: [], measures: cube.headline };
  const { asked, notes } = scopeOf(subject, cube, wanted);
  const load = useResult(
    subject,
    { route: { cube: cube.name }, ...asked, shape: { measures: cube.headline, compare: "previous" } },
    { chart: "table", cube, ...wanted },
  );
  const noteOf = (result: Result) =>
    [isNamed && titleOf(cube), rangeCaveat(result.meta), comparisonNote(result), ...notes].filter(Boolean).join(" · ");
  return (
    <section class="card headline" aria-label={titleOf(cube)} aria-busy={load.isLoading}>
      <Outcome load={load}>
        {(result) => (
          <>
            <Figures result={result} />
            <p class="note">{noteOf(result)}</p>
          </>
        )}
      </Outcome>
    </section>
  );
}
