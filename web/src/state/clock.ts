import { computed, signal } from "@preact/signals";
import { DateTime } from "luxon";

const TICK_MILLISECONDS = 10_000;
const QUARTER_HOUR_MILLISECONDS = 15 * 60_000;

/** The reader's clock, in milliseconds. Whatever reads it is drawn again as time passes. */
export const now = signal(Date.now());

const tick = () => (now.value = Date.now());
setInterval(tick, TICK_MILLISECONDS);
// Timers sleep in a hidden tab.
document.addEventListener("visibilitychange", tick);

// Every zone's day begins on a quarter hour, so what depends on the date need not be drawn again at each tick.
const quarterHour = computed(() => now.value - (now.value % QUARTER_HOUR_MILLISECONDS));

export function todayIn(zone: string): DateTime {
  return DateTime.fromMillis(quarterHour.value, { zone }).startOf("day");
}
