import type { ComponentChildren } from "preact";
import type { Load } from "../api/useLoad";
import { isUnloaded, unloadedNote } from "../charts/loaded";
import type { Result } from "../charts/result";
import { Failure, Loading, Notice } from "../shell/Notice";
import { words } from "../text/words";

interface Props {
  load: Load<Result>;
  /** Draws an answer that has rows. */
  children: (result: Result) => ComponentChildren;
}

/** An answer, or why there is none. That of an earlier question only holds its place, under a sign of waiting. */
export function Outcome({ load: { value: result, error, retry, isStale }, children }: Props) {
  if (error !== undefined) return <Failure {...{ error, retry }} />;
  if (!result) return <Loading />;
  return (
    <div class={isStale ? "outcome stale" : "outcome"}>
      {isUnloaded(result.meta) ? (
        <Notice title={words().unloaded} detail={unloadedNote(result.meta)} />
      ) : result.data.length === 0 ? (
        <Notice title={words().empty} />
      ) : (
        children(result)
      )}
      {isStale && <Loading />}
    </div>
  );
}
