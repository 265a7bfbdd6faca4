// The call tree of one run, as a flame graph.

import { colouring } from "./colours.js";
import { part, section } from "./dom.js";
import { drawFlame } from "./flame.js";
import { amount, counted, member, percent, quantity, spreadLines, sum } from "./format.js";
import { offer, watch } from "./state.js";
import { currentView } from "./views.js";

/** @import { Frame, Page, Size, View } from "./data.js" */

/**
 * @param {View} view
 * @param {Frame} frame
 * @returns {[string, string][]}
 */
function handoverLines(view, { handed_over: parts }) {
  if (!parts) return [];
  return [
    [view.is_wall_clock ? "Wall time on the main thread" : "On the main thread", amount(view, parts[0])],
    ["Handed to workers, summed", amount(view, parts[1])],
  ];
}

/** @param {View} view */
function flameCaption(view) {
  const { frames, frames_left_out: narrow, unrooted_paths: unrooted } = view;
  const sentences = [];
  if (frames.length) sentences.push(`${quantity(view)}, inclusive. Choose a frame to zoom.`);
  if (view.by_phase) sentences.push("Under each phase, its timers stand side by side with their exclusive values.");
  if (frames.some((frame) => frame.handed_over))
    sentences.push(
      view.all_threads
        ? "Workers stand under the function that launched them, whose frame includes their work."
        : "The view summed over threads shows workers under the function that launched them.",
    );
  if (narrow) sentences.push(`Left out to keep the page small: ${counted(narrow, "narrower call path")}.`);
  if (unrooted)
    sentences.push(`Not drawn: ${counted(unrooted, "path")} without the root (phases, or TAU_CALLPATH_DEPTH).`);
  return sentences.join(" ") || "This profile has no call paths. Run the program with TAU_CALLPATH=1.";
}

/** @param {Page} page */
export function showCalls(page) {
  section("flame", "Flame graph");
  watch(["view", "width", "zoom", "from", "search"], () => {
    const view = currentView(page);
    const [colour, severalRanks] = [colouring(page, view), view.bins.length > 1];
    /** @type {[string, (frame: Frame) => Size][]} */
    const sizes = [
      [`Mean over ${member.many}`, (frame) => [frame.inclusive[1], frame.exclusive]],
      [`Busiest ${member.one} (${view.busiest_rank})`, (frame) => frame.busiest],
    ];
    const size = offer("#flame-choice", "width", sizes.slice(0, severalRanks && view.frames.length ? 2 : 1));
    const total = sum(view.frames.map((frame) => (frame.parent === null ? size(frame)[0] : 0)));
    const frames = view.frames.map((frame) => {
      const timer = page.timers[frame.timer];
      // The root's frame is all that is below it too.
      const { name, short } = timer.is_root ? { name: "(whole thread)", short: "(whole thread)" } : timer;
      /** @type {() => [string, string][]} */
      const lines = () => [
        ["Share of the whole", percent(size(frame)[0], total)],
        [severalRanks ? `On ${member.one} ${view.busiest_rank}` : "Inclusive", amount(view, frame.busiest[0])],
        ...(severalRanks ? spreadLines(view, frame.inclusive) : []),
        ...handoverLines(view, frame),
      ];
      const [key, changes] = [`${frame.path ?? `t${frame.timer}`}`, { timer: frame.timer }];
      // Ordered by the mean, so that a frame keeps its neighbours when one rank is shown.
      const looks = { size: size(frame), order: frame.inclusive[1], colour: colour(frame.timer) };
      return { key, parent: frame.parent, name, short, lines, changes, ...looks };
    });
    part("#flame-caption").textContent = flameCaption(view);
    drawFlame(frames, (value) => amount(view, value));
  });
}
