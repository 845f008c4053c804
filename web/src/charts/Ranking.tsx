import { figure } from "../text/format";
import { columnsOf, cutNote, figuresOf, filterBy, groupLabel, numberIn, type Result } from "./result";

const MOST_ROWS = 100;

interface Props {
  result: Result;
  /** Makes it the legend of a chart, with a dot for each row in place of a bar. */
  colourOf?: (row: number) => string;
  /** How many measures there is room for. */
  mostFigures?: number;
}

/** Horizontal bars, in HTML so that long values stay readable and each row takes the focus. */
export function Ranking({ result, colourOf, mostFigures }: Props) {
  const [figures, rows] = [figuresOf(result).slice(0, mostFigures), result.data.slice(0, MOST_ROWS)];
  const sizes = rows.map((row) => Math.max(numberIn(row[figures[0]?.key ?? ""]) ?? 0, 0));
  const largest = Math.max(...sizes) || 1;
  const groups = columnsOf(result).filter(({ key }) => result.by.includes(key));
  return (
    <div class="scroller">
      <table class="ranking">
        <thead>
          <tr>
            <th>{groups.map(({ title }) => title).join(" · ")}</th>
            {figures.map(({ key, title }) => (
              <th key={key} class="figure">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              <td>
                <button
                  class={colourOf ? "dotted" : "barred"}
                  style={{ "--size": `${(100 * (sizes[index] ?? 0)) / largest}%`, "--colour": colourOf?.(index) }}
                  title={groupLabel(result, row)}
                  onClick={() => filterBy(result.by, row)}
                >
                  {groupLabel(result, row)}
                </button>
              </td>
              {figures.map(({ key, format }) => (
                <td key={key} class="figure">
                  {figure(row[key], format)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {result.meta.total_rows > rows.length && <p class="note">{cutNote(result, rows.length)}</p>}
    </div>
  );
}
