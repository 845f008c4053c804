import { useEffect, useState } from "preact/hooks";
import { meta } from "./meta";

export interface Load<T> {
  /** While loading, the value from before, so that the page does not jump. */
  value?: T;
  error?: unknown;
  isLoading: boolean;
  /** Whether `value` answers another question than the one now asked, and so must not be read. */
  isStale: boolean;
  retry: () => void;
}

/** Runs `load` whenever `subject` or the server's data changes, and drops the answers that come too late. */
export function useLoad<T>(subject: unknown, load: (signal: AbortSignal) => Promise<T>): Load<T> {
  const [attempt, setAttempt] = useState(0);
  const [done, setDone] = useState<{ key?: string; asked?: string; value?: T; error?: unknown }>({});
  const asked = JSON.stringify(subject);
  const key = JSON.stringify([asked, attempt, meta.value?.data_version]);
  useEffect(() => {
    const controller = new AbortController();
    const finish = (outcome: typeof done) => {
      if (!controller.signal.aborted) setDone({ key, asked, ...outcome });
    };
    load(controller.signal).then(
      (value) => finish({ value }),
      (error: unknown) => finish({ error }),
    );
    return () => controller.abort();
  }, [key]);
  const isLoading = done.key !== key;
  return {
    value: done.value,
    error: isLoading ? undefined : done.error,
    isLoading,
    isStale: done.asked !== asked,
    retry: () => setAttempt(attempt + 1),
  };
}
