import type { Schemas } from "../api/types";
import { figure, lengthLabel } from "../text/format";
import { words } from "../text/words";
import { type Result, stepLabel } from "./result";

export function Funnel({ result }: { result: Result<Schemas["FunnelRow"]> }) {
  const [steps, seconds] = [result.data, result.funnel?.window_seconds];
  // Where each step counts on its own, a later one can be the largest.
  const largest = Math.max(1, ...steps.map(({ entities }) => entities));
  return (
    <>
      <ol class="funnel scroller">
        {steps.map(({ step, entities, rate, step_rate }) => (
          <li key={step}>
            <span class="step">{stepLabel(result, step)}</span>
            <div class="track">
              <div style={{ width: `${(100 * entities) / largest}%` }} />
            </div>
            <span class="figure">
              <b>{figure(entities)}</b> <span class="muted">{figure(rate, "percent")}</span>
            </span>
            {step > 1 && <small title={words().columns.step_rate}>{words().goOn(figure(step_rate, "percent"))}</small>}
          </li>
        ))}
      </ol>
      <p class="note">{seconds === undefined ? words().eachOnItsOwn : words().within(lengthLabel(seconds))}</p>
    </>
  );
}
