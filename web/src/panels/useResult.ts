import { ask, NoHours } from "../api/client";
import type { Question, Subject } from "../api/types";
import { type Load, useLoad } from "../api/useLoad";
import type { Layout, Result } from "../charts/result";
import { isWholeDays } from "../state/calendar";
import { spanOf } from "../state/range";

/** The layout travels with its answer, so that old rows are never drawn in a new shape. */
export function useResult(subject: Subject, question: Question, layout: Layout): Load<Result> {
  const span = spanOf(subject);
  return useLoad([question, layout.chart], async (signal) => {
    if (span && !isWholeDays(span) && !layout.cube.has_hours) throw new NoHours();
    return { ...layout, ...(await ask(question, signal)) };
  });
}
