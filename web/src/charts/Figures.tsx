import type { Format } from "../api/types";
import { figure } from "../text/format";
import { words } from "../text/words";
import { figuresOf, numberIn, type Result } from "./result";

const PREVIOUS = "_previous";

/** Whether the server could compare any figure of a single row. */
export function isCompared({ data: [row], measures }: Result): boolean {
  return measures.some((name) => numberIn(row?.[name + PREVIOUS]) !== null);
}

/** The measures of a single row, each with its change where that is known. */
export function Figures({ result }: { result: Result }) {
  const row = result.data[0] ?? {};
  return (
    <dl class="figures">
      {figuresOf(result)
        .filter(({ key }) => !key.endsWith(PREVIOUS))
        .map(({ key, title, format }) => (
          <div key={key} data-measure={key}>
            <dt>{title}</dt>
            <dd class="value">{figure(row[key], format)}</dd>
            <Change now={numberIn(row[key])} before={numberIn(row[key + PREVIOUS])} format={format} />
          </div>
        ))}
    </dl>
  );
}

/** Neither direction is green or red, since only the reader knows whether more is better. */
function Change({ now, before, format }: { now: number | null; before: number | null; format: Format }) {
  if (now === null || before === null) return null;
  const difference = Math.abs(now - before);
  const size =
    format === "percent"
      ? figure(difference, "percent").replace("%", ` ${words().points}`)
      : figure(difference / Math.abs(before) || 0, "percent");
  const [direction, arrow] = now > before ? ["up", "↑"] : now < before ? ["down", "↓"] : ["", "="];
  const hasSize = format === "percent" || before !== 0;
  return (
    <dd class="change">
      <span class={direction}>
        {arrow} {hasSize && size}
      </span>{" "}
      <span>{words().was(figure(before, format))}</span>
    </dd>
  );
}
