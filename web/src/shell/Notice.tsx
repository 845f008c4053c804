import { NoHours, Refusal } from "../api/client";
import { words } from "../text/words";

/** Refusals that are no fault, and that trying again would not change. */
const UNAVAILABLE = ["no_data", "not_precomputed"];

export function Loading() {
  return (
    <div class="skeleton" role="status">
      {words().loading}
    </div>
  );
}

export function Notice({ title, detail }: { title: string; detail?: string }) {
  return (
    <div class="notice" role="status">
      <strong>{title}</strong>
      {detail && <p>{detail}</p>}
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry: () => void }) {
  if (error instanceof NoHours) return <Notice title={words().unavailable} detail={words().noHours} />;
  const isRefusal = error instanceof Refusal;
  if (isRefusal && UNAVAILABLE.includes(error.code))
    return <Notice title={words().unavailable} detail={error.message} />;
  return (
    <div class="notice failure" role="alert">
      <strong>{words().failed}</strong>
      <p>{isRefusal ? error.message : words().unreachable}</p>
      <button onClick={retry}>{words().retry}</button>
    </div>
  );
}
