import { useState } from "preact/hooks";
import { askForCsv } from "../api/client";
import type { Question, Subject } from "../api/types";
import { Dialog } from "../shell/Dialog";
import { IconButton } from "../shell/Icon";
import { Failure } from "../shell/Notice";
import { datesOf } from "../state/calendar";
import { spanOf } from "../state/range";
import { words } from "../text/words";

interface Props {
  subject: Subject;
  name: string;
  question: Question;
  disabled: boolean;
}

/** The file's rows and its name both come from the range that the page names at the click. */
export function Download({ subject, name, question, disabled }: Props) {
  const [pending, setPending] = useState(0);
  const [error, setError] = useState<unknown>();
  const download = () => {
    const span = spanOf(subject);
    const dates = span && datesOf(span);
    const fileName = dates ? `${name}_${dates.from}_${dates.to}.csv` : `${name}.csv`;
    setError(undefined);
    setPending((count) => count + 1);
    void askForCsv(question)
      .then((csv) => save(csv, fileName), setError)
      .finally(() => setPending((count) => count - 1));
  };
  return (
    <span class="download" aria-busy={pending > 0}>
      <IconButton icon="download" label={words().csv} disabled={disabled} onClick={download} />
      {error !== undefined && (
        <Dialog title={words().csv} onClose={() => setError(undefined)}>
          <Failure error={error} retry={download} />
        </Dialog>
      )}
    </span>
  );
}

/** A plain link could not carry the API key. */
function save(file: Blob, download: string) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
