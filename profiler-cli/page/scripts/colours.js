// A timer has one colour in all charts: cool outside MPI, warm inside, grey for pauses, start-up and shutdown.

/** @import { Kind, Page, View } from "./data.js" */

/** @type {Record<Kind, {own: string[], others: string}>} */
const palette = {
  compute: {
    own: ["#5b9be0", "#5fc0a4", "#a593e0", "#74c9e8", "#9ccb6b", "#7f8fd6", "#49a9b3", "#c9a6e4"],
    others: "#c3d6ea",
  },
  mpi: { own: ["#f2994a", "#e8746a", "#f3c557", "#e592b4", "#c98f5e"], others: "#f5d7b8" },
  paused: { own: [], others: "#e2e0d8" },
  startup: { own: ["#a9b0ba", "#8c949f"], others: "#cdd1d7" },
  routine: { own: [], others: "#d9dfd0" },
};

/** @type {Record<string, string>} The parts of a whole, by the headings of their columns. */
export const partColours = {
  work: "#5b9be0",
  "outside MPI": "#5b9be0",
  "own work": "#5b9be0",
  MPI: "#f2994a",
  waiting: "#e8746a",
  transfer: "#f3c557",
  files: "#a593e0",
  faults: "#a593e0",
  locks: "#a593e0",
  runtime: "#5fc0a4",
  syscalls: "#5fc0a4",
  interrupts: "#f3c557",
  preempted: "#c98f5e",
  idle: "#a9b0ba",
  unsplit: "#a9b0ba",
};

/**
 * @param {Page} page
 * @param {View} view
 * @returns {(timer: number | null, kind?: Kind) => string}
 */
export function colouring(page, view) {
  const colours = new Map();
  for (const [kind, { own }] of Object.entries(palette)) {
    const layers = view.layers.filter((layer) => layer.kind === kind && layer.timer !== null);
    layers.forEach((layer, place) => colours.set(layer.timer, own[place % own.length]));
  }
  return (timer, kind = page.timers[timer ?? 0].kind) => colours.get(timer) ?? palette[kind].others;
}
