import type { Subject } from "../api/types";
import { datesOf } from "../state/calendar";
import { loadedDates, spanOf } from "../state/range";
import { ago, datesLabel, untilLabel } from "../text/format";
import { words } from "../text/words";

const MOST_GAPS = 4;

export function Freshness({ subject }: { subject: Subject }) {
  const loaded = loadedDates(subject.cubes);
  return (
    <p class="muted">
      {loaded && `${words().dataUpTo(untilLabel(loaded.until))} · `}
      <time dateTime={subject.ingested_at} title={new Date(subject.ingested_at).toLocaleString()}>
        {words().updated(ago(subject.ingested_at))}
      </time>
      {` · ${subject.timezone}`}
    </p>
  );
}

/** What makes the figures on the page less than complete. */
export function Warnings({ subject }: { subject: Subject }) {
  const [span, run] = [spanOf(subject), subject.last_run];
  const shown = span && datesOf(span);
  const gaps = subject.cubes
    .flatMap((cube) => cube.coverage?.gaps ?? [])
    .filter((gap) => shown && gap.from <= shown.to && gap.to >= shown.from.slice(0, gap.to.length));
  const labels = [...new Set(gaps.map(datesLabel))].sort();
  const listed = labels.slice(0, MOST_GAPS).join(", ") + (labels.length > MOST_GAPS ? ", …" : "");
  return (
    <>
      {run?.outcome === "failed" && <p class="warning">{words().runFailed(ago(run.started_at))}</p>}
      {listed && <p class="warning">{words().gaps(listed)}</p>}
    </>
  );
}
