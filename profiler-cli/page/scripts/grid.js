// Tables whose first column is a name. In a narrow window each figure stands below that, with its own label.

import { element } from "./dom.js";

/** @typedef {Node | string} Content */

/**
 * @param {string[]} labels The columns' headings.
 * @param {Content[]} cells
 */
export function gridRow(labels, cells) {
  return element("tr", {}, ...cells.map((cell, column) => element("td", { "data-label": labels[column] }, cell)));
}

/**
 * @param {string[]} headings
 * @param {Content[][]} rows
 */
export function grid(headings, rows) {
  const head = element("thead", {}, element("tr", {}, ...headings.map((heading) => element("th", {}, heading))));
  const body = element("tbody", {}, ...rows.map((cells) => gridRow(headings, cells)));
  return element("table", { class: headings.length > 3 ? "grid wide" : "grid" }, head, body);
}

/**
 * Fills `holder` with a title and a table, or hides it if there are no rows.
 * @param {HTMLElement} holder
 * @param {[title: string, remark: string]} title
 * @param {string[]} headings
 * @param {Content[][]} rows
 */
export function panel(holder, [title, remark], headings, rows) {
  holder.hidden = !rows.length;
  const table = element("div", { class: "scroll" }, grid(headings, rows));
  holder.replaceChildren(element("h4", {}, title), element("p", { class: "quiet" }, remark), table);
}
