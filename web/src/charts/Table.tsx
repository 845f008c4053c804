import { useEffect, useState } from "preact/hooks";
import type { Row } from "../api/types";
import { IconButton } from "../shell/Icon";
import { drillInto } from "../state/range";
import { figure } from "../text/format";
import { words } from "../text/words";
import { periodCaveats } from "./loaded";
import { canSort, cellLabel, type Column, columnsOf, cutNote, filterBy, type Result } from "./result";

const PAGE_ROWS = 50;

export interface TableProps {
  result: Result;
  onSort: (key: string) => void;
}

export function Table({ result, onSort }: TableProps) {
  const { data, totals, meta, by, order } = result;
  const [first, setFirst] = useState(0);
  useEffect(() => setFirst(0), [data]);
  const [columns, rows, caveats] = [columnsOf(result), data.slice(first, first + PAGE_ROWS), periodCaveats(meta)];
  const actionOf = ({ key }: Column, row: Row) => {
    if (key === "period") return () => drillInto(String(row.period), meta);
    if (by.includes(key)) return () => filterBy([key], row);
  };
  const classOf = ({ format }: Column) => (format ? "figure" : "text");
  return (
    <>
      <div class="scroller" tabIndex={0} key={first}>
        <table class="rows">
          <thead>
            <tr>
              {columns.map((column) => (
                <th
                  key={column.key}
                  class={classOf(column)}
                  aria-sort={order?.key === column.key ? order.direction : undefined}
                >
                  {canSort(result, column.key) ? (
                    <button onClick={() => onSort(column.key)}>{column.title}</button>
                  ) : (
                    column.title
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, index) => (
              <tr key={index}>
                {columns.map((column) => {
                  const [label, action] = [cellLabel(result, column, row), actionOf(column, row)];
                  const caveat = column.key === "period" && caveats.get(String(row.period));
                  return (
                    <td
                      key={column.key}
                      class={classOf(column)}
                      title={column.format ? String(row[column.key] ?? "") : label}
                    >
                      {action ? <button onClick={action}>{label}</button> : label}
                      {caveat && <small class="caveat">{caveat}</small>}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
          {totals && !columns[0]?.format && (
            <tfoot>
              <tr>
                {columns.map((column, index) => (
                  <td key={column.key} class={classOf(column)}>
                    {index === 0
                      ? words().total
                      : column.format && column.key in totals && cellLabel(result, column, totals)}
                  </td>
                ))}
              </tr>
            </tfoot>
          )}
        </table>
      </div>
      {meta.total_rows > rows.length && (
        <div class="pager">
          {meta.total_rows > data.length && <span>{cutNote(result, data.length)}</span>}
          {data.length > PAGE_ROWS && (
            <>
              <span>{words().rows(figure(first + 1), figure(first + rows.length), figure(data.length))}</span>
              <IconButton
                icon="left"
                label={words().previousPage}
                disabled={first === 0}
                onClick={() => setFirst(first - PAGE_ROWS)}
              />
              <IconButton
                icon="right"
                label={words().nextPage}
                disabled={first + PAGE_ROWS >= data.length}
                onClick={() => setFirst(first + PAGE_ROWS)}
              />
            </>
          )}
        </div>
      )}
    </>
  );
}
