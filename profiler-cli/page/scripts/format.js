// Numbers and captions as people read them.

/** @import { Bin, Spread, Unit, View } from "./data.js" */

/** What the page calls ranks. In a `Kprofile` directory they are processes. */
export const member = { one: "rank", many: "ranks" };

const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const countUnits = ["", "k", "M", "G", "T", "P"];

/** @param {number} value */
export function count(value) {
  return value >= 1e6 ? scaled(value, countUnits) : (value < 100 && value % 1 ? threeDigits : whole).format(value);
}

/**
 * @param {number} value
 * @param {string[]} units Each is a thousand of the one before.
 */
function scaled(value, units) {
  let unit = 0;
  while (unit + 1 < units.length && Math.abs(value) / 1000 ** unit >= 999.5) unit += 1;
  const digits = value / 1000 ** unit;
  return value === 0 ? "0" : `${(Math.abs(digits) < 100 ? threeDigits : whole).format(digits)} ${units[unit]}`.trim();
}

/** @param {number} value */
export function bytes(value) {
  return value < 999.5 ? `${whole.format(value)} B` : scaled(value, ["B", "kB", "MB", "GB", "TB", "PB"]);
}

/** @param {number} microseconds */
export function duration(microseconds) {
  return scaled(microseconds * 1000, ["ns", "µs", "ms", "s"]);
}

/**
 * @param {Unit} unit
 * @param {number} value
 */
export function amount(unit, value) {
  if (unit.is_bytes) return bytes(value);
  return unit.is_time ? duration(value) : count(value);
}

/**
 * @param {Unit} unit
 * @param {number} value
 */
export function signed(unit, value) {
  return value === 0 ? "0" : `${value > 0 ? "+" : "−"}${amount(unit, Math.abs(value))}`;
}

/**
 * For a count of which only the first digits are known.
 * @param {number} value
 */
export function roughCount(value) {
  return value < 1e4 ? count(value) : scaled(value, countUnits);
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * @param {number} value
 * @param {number} total
 */
export function percent(value, total) {
  return total > 0 ? `${((100 * value) / total).toFixed(1)}%` : "–";
}

/**
 * @param {number} many
 * @param {string} noun
 */
export function counted(many, noun) {
  return `${count(many)} ${noun}${many === 1 ? "" : "s"}`;
}

/** @param {Pick<Bin, "first" | "last">} range */
export function rankRange({ first, last }) {
  return first === last ? `${member.one} ${first}` : `${member.many} ${first}–${last}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * What a view's numbers are. Every caption has it, so that a sum over threads never passes for wall time.
 * @param {View} view
 */
export function quantity(view) {
  if (view.all_threads) return `${view.is_wall_clock ? "Time" : view.metric} summed over each ${member.one}'s threads`;
  return `${view.is_wall_clock ? "Wall time" : view.metric} on each ${member.one}'s main thread`;
}

/**
 * @param {View} view
 * @param {Spread} spread
 * @returns {[string, string][]}
 */
export function spreadLines(view, [min, mean, max, maxRank, minRank]) {
  return [
    [`Max, on ${member.one} ${maxRank}`, amount(view, max)],
    ["Mean", amount(view, mean)],
    [minRank === undefined ? "Min" : `Min, on ${member.one} ${minRank}`, amount(view, min)],
  ];
}
