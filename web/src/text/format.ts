import { DateTime, Duration } from "luxon";
import { dimensionTitle } from "../api/cubes";
import type { Cell, Cube, Format, Schemas } from "../api/types";
import { now } from "../state/clock";
import { language } from "../state/preferences";
import { words } from "./words";

const NOT_SET = "(not set)";
/** The most characters that fit on a tile of the map. */
const TILE_ROOM = 6;
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

const formatters = new Map<string, Intl.NumberFormat>();

function digits(value: number, options: Intl.NumberFormatOptions): string {
  const key = JSON.stringify([language.value, options]);
  const formatter = formatters.get(key) ?? new Intl.NumberFormat(language.value, options);
  formatters.set(key, formatter);
  return formatter.format(value);
}

function duration(seconds: number): string {
  const unit = (value: number, unit: string, maximumFractionDigits = 0) =>
    digits(value, { style: "unit", unit, unitDisplay: "narrow", maximumFractionDigits });
  const whole = Math.round(seconds);
  if (whole < 60) return unit(seconds, "second", 1);
  const [count, large, small] = whole < 3600 ? [whole, "minute", "second"] : [Math.round(whole / 60), "hour", "minute"];
  return unit(Math.floor(count / 60), large) + (count % 60 > 0 ? ` ${unit(count % 60, small)}` : "");
}

/** Rounding never makes none or all of what is neither. */
function percent(value: number): string {
  const shown = (share: number) =>
    digits(share, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
  if (value > 0 && value < 0.0005) return `<${shown(0.001)}`;
  if (value >= 0.9995 && value < 1) return `>${shown(0.999)}`;
  return shown(value);
}

/** To two places, or to two digits where that would leave only zeros. */
function decimal(value: number, minimumFractionDigits: number): string {
  const isTiny = value !== 0 && Math.abs(value) < 0.005;
  return digits(value, isTiny ? { maximumSignificantDigits: 2 } : { minimumFractionDigits, maximumFractionDigits: 2 });
}

export function figure(value: Cell | undefined, format: Format = "number"): string {
  if (typeof value !== "number") return "–";
  switch (format) {
    case "number":
      return decimal(value, 0);
    case "percent":
      return percent(value);
    case "money":
      return decimal(value, 2);
    case "seconds":
      return duration(value);
    case "bytes": {
      const power = Math.min(Math.floor(Math.log10(Math.max(Math.abs(value), 1)) / 3), BYTE_UNITS.length - 1);
      return `${digits(value / 1000 ** power, { maximumFractionDigits: 1 })} ${BYTE_UNITS[power] ?? ""}`;
    }
  }
}

/** A tick is a round number, which can be short and still exact. */
export function tickFigure(value: number, format: Format): string {
  if (format === "percent") return digits(value, { style: "percent", maximumSignificantDigits: 6 });
  if (format === "seconds" || format === "bytes") return figure(value, format);
  return digits(value, { notation: "compact", maximumSignificantDigits: 6 });
}

/** The figure itself where it fits on a tile. Otherwise it is rounded, and says so. */
export function tileFigure(value: number, format: Format): string {
  const full = figure(value, format);
  if (full.length <= TILE_ROOM || (format !== "number" && format !== "money")) return full;
  return `≈${digits(value, { notation: "compact", maximumSignificantDigits: 3 })}`;
}

export function valueLabel(cube: Cube | undefined, dimension: string, value: Cell | undefined): string {
  const text = String(value ?? "–");
  switch (cube?.dimensions.find(({ name }) => name === dimension)?.type) {
    case "hour_of_day":
      return `${text.padStart(2, "0")}:00`;
    case "is_new":
      return text === "true" ? words().isNew : words().isReturning;
    default:
      return text === NOT_SET ? words().notSet : text;
  }
}

export function periodLabel(period: Cell | undefined): string {
  return String(period).replace(/T(\d\d)$/, " $1:00");
}

export function datesLabel({ from, to }: Schemas["Dates"]): string {
  return from === to ? periodLabel(from) : `${periodLabel(from)} – ${periodLabel(to)}`;
}

/** An instant's time of day, on the subject's wall clock. */
export function timeLabel(instant: string): string {
  return instant.slice("2019-07-01T".length, "2019-07-01T09:30".length);
}

/** The last second of some data, on the subject's wall clock: just its day where that is complete. */
export function untilLabel(until: string): string {
  const day = until.slice(0, "2019-07-01".length);
  return until.includes("T23:59:59") ? day : `${day} ${timeLabel(until)}`;
}

/** A length of time in words, such as "1 day" or "2 hours, 30 minutes". */
export function lengthLabel(seconds: number): string {
  const length = Duration.fromObject({ seconds }, { locale: language.value });
  return length.shiftTo("days", "hours", "minutes", "seconds").toHuman({ showZeros: seconds === 0 });
}

export function filterLabel(cube: Cube, { dimension, op = "in", values }: Schemas["Filter"]): string {
  const labels = values.map((value) => valueLabel(cube, dimension, value));
  return `${dimensionTitle([cube], dimension)} ${words().ops[op]} ${labels.join(", ")}`;
}

export function ago(time: string): string {
  const base = DateTime.fromMillis(now.value);
  // The server's clock may be ahead of the reader's.
  const past = DateTime.min(DateTime.fromISO(time), base.minus({ second: 1 }));
  return past.toRelative({ base, locale: language.value }) ?? time;
}
