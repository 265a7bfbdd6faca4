// The run over time, for the job or for one rank.

import { addChart } from "./chart.js";
import { partColours } from "./colours.js";
import { part, section } from "./dom.js";
import { bytes, capitalised, duration, percent, sum } from "./format.js";
import { unpacked } from "./roster.js";

/** @import { Page } from "./data.js" */
/** @typedef {[label: string, places: number[]]} Part Which of a bin's values it adds up. */

const valuesOfABin = 5;

/**
 * The bins do not tell work from waiting for other threads.
 * @param {Page["views"]} views
 */
export function workLabel(views) {
  return views.some((view) => view.all_threads) ? "outside MPI" : "work";
}

/**
 * @param {HTMLElement} holder
 * @param {number} width Of a bin, in microseconds.
 * @param {string} packed
 * @param {Part[]} allParts
 * @param {string} memory What to call it.
 */
export function addCourse(holder, width, packed, allParts, memory) {
  const bins = Array.from({ length: packed.length / 3 / valuesOfABin }, (_, bin) => bin * valuesOfABin);
  /** @type {(start: number, part: Part) => number} */
  const share = (start, [, places]) => sum(places.map((place) => unpacked(packed, start + place)));
  const parts = allParts.filter((one) => bins.some((start) => share(start, one) >= 0.0005));
  const stacks = bins.map((start) => parts.map((one) => share(start, one)));
  const resident = bins.map((start) => unpacked(packed, start + 4));
  /** @type {(bin: number) => import("./tooltip.js").Tip} */
  const describe = (bin) => ({
    title: `From ${duration(bin * width)} to ${duration((bin + 1) * width)}`,
    lines: [
      ...parts.map(([label], place) => shareLine(label, stacks[bin][place])).reverse(),
      [memory, bytes(resident[bin])],
    ],
  });
  const axes = { columns: bins.map((_, bin) => duration(bin * width)), axis: "", isContinuous: true, describe };
  const colours = parts.map(([label]) => partColours[label]);
  // A lone part is a flat line.
  if (parts.length > 1)
    addChart(
      holder,
      {
        ...axes,
        height: 210,
        max: Math.max(1, ...stacks.map(sum)),
        label: "Shares of the time.",
        format: (value) => percent(value, 1),
        draw: (plot) => plot.stack(stacks, colours),
      },
      parts.map(([label]) => /** @type {[string, string]} */ ([capitalised(label), partColours[label]])).reverse(),
    );
  addChart(
    holder,
    {
      ...axes,
      height: 125,
      max: Math.max(...resident),
      label: `${memory}.`,
      format: bytes,
      draw: (plot) =>
        plot.stack(
          resident.map((value) => [value]),
          [partColours.idle],
        ),
    },
    [[memory, partColours.idle]],
  );
}

/** @type {(label: string, share: number) => [string, string, string]} */
const shareLine = (label, share) => [capitalised(label), percent(share, 1), partColours[label]];

/** @param {Page} page */
export function showCourse({ course, views }) {
  if (!course) return;
  section("course", "Over time");
  const several = views[0].bins.length > 1;
  const holder = part("#course-charts");
  const shares =
    `Shares of the ${several ? "mean rank's " : ""}main thread, from the start of the job. ` +
    "Start-up, shutdown and pauses are left blank.";
  /** @type {Part[]} */
  const parts = [workLabel(views), "waiting", "transfer", "files"].map((label, place) => [label, [place]]);
  addCourse(holder, course.bin_us, course.job, parts, several ? "Most memory of any rank" : "Memory");
  part("#course-caption").textContent =
    holder.children.length > 1 ? shares : "Resident memory. The main thread spends no time in MPI or in files.";
}
