// The sections that come in finished words and figures, as the terminal has them.

import { partColours } from "./colours.js";
import { element, gauge, section, sentence } from "./dom.js";
import { capitalised, sum } from "./format.js";
import { grid } from "./grid.js";
import { isSearching, matchCounts, matcher, watch } from "./state.js";

/** @import { Sheet, SheetTable } from "./data.js" */
/** @typedef {(timer: number, text: string) => Node | string} Linker */

/**
 * @param {SheetTable} table
 * @param {SheetTable["rows"]} rows Those to show.
 * @param {Linker} link
 */
function sheetTable({ headings, first_part: first, rows: all }, rows, link) {
  const labels = [headings[headings.length - 1], ...headings.slice(0, -1)].map(capitalised);
  const colours = (all.find((row) => row[4].length)?.[4] ?? []).map((_, place) => partColours[headings[first + place]]);
  const longest = Math.max(...all.map((row) => sum(row[4])));
  const lines = rows.map(([name, figures, depth, timer, parts]) => {
    const style = `padding-left:${isSearching() ? 0 : 16 * depth}px`;
    const cells = [element("div", { class: "name", style }, timer === null ? name : link(timer, name)), ...figures];
    const bar = parts.length ? gauge(parts.map((value, place) => [value / longest, colours[place]])) : "";
    return colours.length ? [...cells, bar] : cells;
  });
  const table = grid(colours.length ? [...labels, ""] : labels, lines);
  // Short names stay near their figures.
  table.style.maxWidth = `${8 * Math.max(20, ...all.map(([name]) => name.length)) + 100 * labels.length + 140}px`;
  colours.forEach((colour, place) => {
    table.querySelectorAll("th")[1 + first + place].style.borderBottom = `3px solid ${colour}`;
  });
  return element("div", { class: "scroll" }, table);
}

/**
 * @param {Sheet} sheet
 * @param {Linker} link
 */
export function showSheet({ id, label, blocks }, link) {
  const holder = section(id, label);
  watch(["search"], () => {
    const matches = id === "answer" ? () => true : matcher();
    let found = 0;
    const nodes = blocks.flatMap((block, place) => {
      if ("title" in block) {
        const title = element(place ? "h3" : "h2", {}, ...sentence(block.title));
        return block.remark ? [title, element("p", { class: "quiet" }, `${capitalised(block.remark)}.`)] : [title];
      }
      if ("text" in block) return [element("p", block.is_remark ? { class: "quiet" } : {}, ...sentence(block.text))];
      const rows = block.rows.filter(([name]) => matches(name));
      found += rows.length;
      return [rows.length ? sheetTable(block, rows, link) : element("p", { class: "quiet" }, "No row to show.")];
    });
    holder.replaceChildren(...nodes);
    if (id !== "answer") matchCounts.set(id, found);
  });
}
