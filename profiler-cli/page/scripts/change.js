// The differential flame graph of two sets of runs.

import { part, section } from "./dom.js";
import { drawFlame } from "./flame.js";
import { amount, counted, signed } from "./format.js";
import { offer, watch } from "./state.js";

/** @import { DiffFrame, DiffPage } from "./data.js" */

/** @param {DiffFrame} frame */
function ownChange(frame) {
  return frame.is_notable ? frame.new[1] - frame.base[1] : 0;
}

/** @param {number} change From -1 to 1. */
function changeColour(change) {
  return change ? `hsl(${change > 0 ? 4 : 212} 85% ${88 - 24 * Math.sqrt(Math.abs(change))}%)` : "#d8dbe0";
}

/** @param {DiffPage} page */
export function showChange({ trees, unit }) {
  section("flame", "Flame graph");
  /** @type {[string, DiffPage["trees"][number]][]} */
  const threads = [
    ["Main threads", trees[0]],
    ["Workers", trees[1]],
  ];
  /** @type {[string, "new" | "base"][]} */
  const sides = [
    ["Widths of the new", "new"],
    ["Widths of the base", "base"],
  ];
  watch(["tree", "width", "zoom", "from", "search"], () => {
    const known = threads.slice(0, trees[1].frames.length ? 2 : 1);
    const { frames, left_out: leftOut } = offer("#flame-threads", "tree", known, { zoom: null, from: null });
    const side = offer("#flame-choice", "width", sides.slice(0, frames.length ? 2 : 1));
    const largest = Math.max(...frames.map((frame) => Math.abs(ownChange(frame))));
    const drawn = frames.map((frame, place) => {
      /** @type {() => [string, string][]} */
      const lines = () => [
        ["Inclusive", `${amount(unit, frame.base[0])} → ${amount(unit, frame.new[0])}`],
        ["Change", signed(unit, frame.new[0] - frame.base[0])],
        ["Change without callees", signed(unit, frame.new[1] - frame.base[1])],
      ];
      const looks = { order: frame.base[0] + frame.new[0], colour: changeColour(ownChange(frame) / largest) };
      return { ...frame, key: `${place}`, size: frame[side], lines, changes: {}, ...looks };
    });
    part("#flame-caption").textContent = frames.length
      ? "Means over ranks. A frame is red if it takes more without its callees than before, blue if less, and grey " +
        "if the change is small or may be noise. What is gone shows in the widths of the base." +
        (leftOut ? ` Not drawn: ${counted(leftOut, "narrow or unrooted path")}.` : "")
      : "Not every run has call paths. Run the program with TAU_CALLPATH=1.";
    drawFlame(drawn, (value) => amount(unit, value));
  });
}
