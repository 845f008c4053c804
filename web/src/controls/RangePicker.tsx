import { useState } from "preact/hooks";
import type { Range, Schemas, Subject } from "../api/types";
import { Dialog } from "../shell/Dialog";
import { Icon, IconButton } from "../shell/Icon";
import { datesOf, periodsIn, spanBetween } from "../state/calendar";
import { chosenRange, loadedDates, NAMED_DAYS, spanOf, stepped, trail } from "../state/range";
import { go, linkTo } from "../state/view";
import { datesLabel, periodLabel } from "../text/format";
import { words } from "../text/words";
import { Select } from "./Select";

const RECENT_DAYS = [1, 7, 30, 90, 365];

function nameOf({ period, from, to, last }: Range, loaded?: Schemas["Dates"]): string | undefined {
  const day = NAMED_DAYS.find((name) => name === period);
  if (day) return words()[day];
  if (period) return periodLabel(period);
  if (last?.endsWith("d")) return (to ? words().daysUpTo : words().lastDays)(parseInt(last));
  return !to && from === loaded?.from ? words().allData : last;
}

export function RangePicker({ subject }: { subject: Subject }) {
  const [isOpen, setOpen] = useState(false);
  const [span, loaded] = [spanOf(subject), loadedDates(subject.cubes)];
  const loadedSpan = spanBetween(loaded?.from, loaded?.to);
  const dates = span && datesOf(span);
  const [name, detail] = [nameOf(chosenRange(), loaded), dates && datesLabel(dates)];
  const step = (direction: 1 | -1) => span && go({ range: stepped(subject, span, direction) });
  const holders = trail(subject).slice(0, -1);
  return (
    <>
      <div class="range">
        <IconButton
          icon="left"
          label={words().earlier}
          onClick={() => step(-1)}
          disabled={!span || !loadedSpan || span.first <= loadedSpan.first}
        />
        <button class="quiet" aria-haspopup="dialog" title={words().range} onClick={() => setOpen(true)}>
          <Icon name="calendar" />
          {name ?? detail ?? words().range}
          {name && detail !== name && <span class="muted">{detail}</span>}
        </button>
        <IconButton
          icon="right"
          label={words().later}
          onClick={() => step(1)}
          disabled={!span || !loadedSpan || span.last >= loadedSpan.last}
        />
      </div>
      {holders.length > 0 && (
        <nav class="trail" aria-label={words().range}>
          {holders.map((period) => (
            <a key={period} href={linkTo({ range: { period }, grain: undefined })}>
              {period}
            </a>
          ))}
        </nav>
      )}
      {isOpen && <RangeDialog loaded={loaded} shown={dates} onClose={() => setOpen(false)} />}
    </>
  );
}

interface Props {
  loaded?: Schemas["Dates"];
  shown?: Schemas["Dates"];
  onClose: () => void;
}

function RangeDialog({ loaded, shown, onClose }: Props) {
  const [days, setDays] = useState("14");
  const [from, setFrom] = useState(shown?.from.slice(0, 10));
  const [to, setTo] = useState(shown?.to.slice(0, 10));
  const [chosen, loadedSpan] = [chosenRange(), spanBetween(loaded?.from, loaded?.to)];
  const choose = (range: Range, event?: Event) => {
    event?.preventDefault();
    go({ range, grain: undefined });
    onClose();
  };
  return (
    <Dialog title={words().range} onClose={onClose}>
      <div class="presets">
        {NAMED_DAYS.map((period) => (
          <button key={period} aria-pressed={chosen.period === period} onClick={() => choose({ period })}>
            {words()[period]}
          </button>
        ))}
        {RECENT_DAYS.map((count) => (
          <button
            key={count}
            aria-pressed={chosen.last === `${count}d` && !chosen.to}
            onClick={() => choose({ last: `${count}d` })}
          >
            {words().lastDays(count)}
          </button>
        ))}
        <button onClick={() => choose({ from: loaded?.from })}>{words().allData}</button>
      </div>
      <div class="fields">
        {(["year", "quarter", "month"] as const).map((unit) => {
          const periods = loadedSpan ? periodsIn(loadedSpan, unit) : [];
          return (
            <label key={unit} class="field">
              {words().units[unit]}
              <Select
                label={words().units[unit]}
                value={periods.find((period) => period === chosen.period) ?? ""}
                options={[["", "–"], ...periods.map((period) => [period, period] as const)]}
                onChange={(period) => choose({ period })}
              />
            </label>
          );
        })}
      </div>
      <form class="fields" onSubmit={(event) => choose({ last: `${Number(days)}d` }, event)}>
        <label class="field">
          {words().days}
          <input
            type="number"
            min={1}
            max={36500}
            required
            value={days}
            onInput={(event) => setDays(event.currentTarget.value)}
          />
        </label>
        <button>{words().lastDays(Number(days))}</button>
      </form>
      <form class="fields" onSubmit={(event) => choose({ from, to }, event)}>
        <label class="field">
          {words().from}
          <input type="date" required max={to} value={from} onInput={(event) => setFrom(event.currentTarget.value)} />
        </label>
        <label class="field">
          {words().to}
          <input type="date" required min={from} value={to} onInput={(event) => setTo(event.currentTarget.value)} />
        </label>
        <button class="primary">{words().apply}</button>
      </form>
    </Dialog>
  );
}
