// All that a reader has chosen stands in the address, so it can be copied, reloaded and undone.

import { button, field, part } from "./dom.js";

/** @typedef {Record<string, string | number | null>} Changes `null` goes back to the default. */

let settings = new URLSearchParams(location.hash.slice(1));
/** @type {{keys: string[], draw: () => void, seen?: string}[]} */
const watchers = [];
/** @type {Map<string, number>} How many rows of each section match the search. */
export const matchCounts = new Map();
/** The key that the last change typed into, if any. */
let typing = "";
/** The section in which the reader last did something. */
let lastSection = "";

/** @param {string} key */
export function setting(key) {
  return settings.get(key);
}

/** @param {string} key */
export function numberSetting(key) {
  const text = settings.get(key)?.trim() ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/**
 * Draws a part now, and again whenever one of its settings changes.
 * @param {string[]} keys
 * @param {() => void} draw
 */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
  redraw();
}

function redraw() {
  const focused = document.activeElement?.getAttribute("data-key");
  for (const watcher of watchers) {
    const now = JSON.stringify(watcher.keys.map(setting));
    if (now === watcher.seen) continue;
    watcher.seen = now;
    watcher.draw();
  }
  if (focused && document.activeElement === document.body) {
    const again = document.querySelector(`[data-key="${CSS.escape(focused)}"]`);
    if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({ preventScroll: true });
  }
}

/**
 * @param {Changes} changes
 * @param {string} typed The letters of one word are one step in the history.
 */
export function go(changes, typed = "") {
  const before = `${settings}`;
  for (const [key, value] of Object.entries({ at: lastSection || setting("at"), ...changes })) {
    if (value === null || value === "") settings.delete(key);
    else settings.set(key, `${value}`);
  }
  if (`${settings}` === before) return;
  history[typed && typed === typing ? "replaceState" : "pushState"](null, "", `#${settings}`);
  typing = typed;
  redraw();
}

/**
 * Changes settings, and scrolls to where that shows.
 * @param {string} at
 * @param {Changes} changes
 */
export function reveal(at, changes = {}) {
  go({ ...changes, at });
  part(`#${at}`).scrollIntoView();
}

/** Call this once the page is drawn. */
export function followAddress() {
  addEventListener("popstate", () => {
    [settings, typing] = [new URLSearchParams(location.hash.slice(1)), ""];
    redraw();
  });
  /** @param {Event} event */
  const note = ({ target }) => {
    lastSection = (target instanceof Element && target.closest("#spread, section")?.id) || "";
  };
  for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, note, true);
  document.getElementById(setting("at") ?? "")?.scrollIntoView();
}

/**
 * Ties a text field to the setting that its id names.
 * @param {string} key
 */
export function bindField(key) {
  const box = field(`#${key}`);
  box.oninput = () => go({ [key]: box.value }, key);
  watch([key], () => {
    if (box.value !== (setting(key) ?? "")) box.value = setting(key) ?? "";
  });
}

export function isSearching() {
  return Boolean(setting("search")?.trim());
}

/**
 * Whether a text holds every word of the search, in any letter case.
 * @returns {(text: string) => boolean}
 */
export function matcher() {
  const words = (setting("search") ?? "").toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

/**
 * Fills `holder` with buttons of which one is pressed, and gives that one's value. The first is the default.
 * @template T
 * @param {string} holder
 * @param {string} key
 * @param {[label: string, value: T][]} options
 * @param {Changes} also What a choice changes besides.
 */
export function offer(holder, key, options, also = {}) {
  const chosen = options[numberSetting(key) ?? 0] ?? options[0];
  const buttons = options.map((option, place) => {
    const attributes = { "aria-pressed": `${option === chosen}`, "data-key": `${key} ${place}` };
    return button(option[0], () => go({ ...also, [key]: place || null }), attributes);
  });
  part(holder).replaceChildren(...(buttons.length > 1 ? buttons : []));
  return chosen[1];
}
