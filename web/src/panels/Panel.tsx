import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { urlOf } from "../api/client";
import { hasDimension } from "../api/cubes";
import type { Question, Shape, Subject } from "../api/types";
import { Chart } from "../charts/Chart";
import { rangeCaveat } from "../charts/loaded";
import { MOST_SERIES } from "../charts/look";
import { canSort, type Layout, type Order } from "../charts/result";
import { Table } from "../charts/Table";
import { Dialog } from "../shell/Dialog";
import { IconButton } from "../shell/Icon";
import { words } from "../text/words";
import { Download } from "./Download";
import { Outcome } from "./Outcome";
import { useResult } from "./useResult";

const MOST_GROUPS = 1000;

interface Props {
  subject: Subject;
  name: string;
  title: string;
  notes: string[];
  question: Question;
  layout: Layout;
  /** Whether the rows are groups, of which there may be any number. */
  isUnbounded: boolean;
  isWide?: boolean;
  hasTableBelow?: boolean;
  children?: ComponentChildren;
}

/** A long answer is cut for the page only. Its CSV and its URL have every row. */
function cutForPage({ layout: { chart, cube, analysis }, isUnbounded }: Props): Shape {
  // Rare stations are folded, and a report's own limit is lifted, so that no session is left out.
  // In a URL, a dimension named `stations` hides the parameter.
  const canFold = analysis === "paths" && chart === "sankey" && !hasDimension(cube, "stations");
  if (canFold) return { stations: MOST_SERIES, limit: MOST_GROUPS };
  return isUnbounded ? { limit: MOST_GROUPS } : {};
}

function reshaped(question: Question, change: Shape): Question {
  return { ...question, shape: { ...question.shape, ...change } };
}

function sorted(question: Question, order?: Order): Question {
  if (!order) return question;
  return reshaped(question, { order: [order.direction === "descending" ? `-${order.key}` : order.key] });
}

export function Panel(props: Props) {
  const { subject, name, title, notes, layout, isWide, hasTableBelow, children } = props;
  const [isTable, setTable] = useState(false);
  const [chosenOrder, setOrder] = useState<Order>();
  const [isUrlOpen, setUrlOpen] = useState(false);
  const order = chosenOrder && canSort(layout, chosenOrder.key) ? chosenOrder : undefined;
  const question = sorted(props.question, order);
  const load = useResult(subject, reshaped(question, cutForPage(props)), { ...layout, order });
  const onSort = (key: string) =>
    setOrder({ key, direction: order?.key === key && order.direction === "descending" ? "ascending" : "descending" });
  const toggleTable = () => {
    setTable(!isTable);
    // A chart needs its report's own order.
    setOrder(undefined);
  };
  const note = [load.value && !load.isStale && rangeCaveat(load.value.meta), ...notes].filter(Boolean).join(" · ");
  return (
    <section
      class={isWide ? "card panel wide" : "card panel"}
      aria-label={title}
      aria-busy={load.isLoading}
      data-report={name}
    >
      <header>
        <div>
          <h2>{title}</h2>
          {note && <p class="note">{note}</p>}
        </div>
        {children}
        <div class="row">
          {layout.chart !== "table" && !hasTableBelow && (
            <IconButton icon="table" label={words().table} pressed={isTable} onClick={toggleTable} />
          )}
          <Download {...{ subject, name, question }} disabled={load.error !== undefined} />
          <IconButton icon="link" label={words().apiUrl} onClick={() => setUrlOpen(true)} />
        </div>
      </header>
      <Outcome load={load}>
        {(result) => (
          <>
            <div class="body">{isTable ? <Table {...{ result, onSort }} /> : <Chart {...{ result, onSort }} />}</div>
            {hasTableBelow && result.chart !== "table" && (
              <div class="body">
                <Table {...{ result, onSort }} />
              </div>
            )}
          </>
        )}
      </Outcome>
      {isUrlOpen && <UrlDialog url={urlOf(question)} onClose={() => setUrlOpen(false)} />}
    </section>
  );
}

function UrlDialog({ url, onClose }: { url: string; onClose: () => void }) {
  const [isCopied, setCopied] = useState(false);
  return (
    <Dialog title={words().apiUrl} onClose={onClose}>
      <textarea
        readOnly
        rows={4}
        aria-label={words().apiUrl}
        value={url}
        onFocus={(event) => event.currentTarget.select()}
      />
      {/* Browsers offer the clipboard only over HTTPS and on localhost. */}
      {isSecureContext && (
        <button class="primary" onClick={() => void navigator.clipboard.writeText(url).then(() => setCopied(true))}>
          {isCopied ? words().copied : words().copy}
        </button>
      )}
    </Dialog>
  );
}
