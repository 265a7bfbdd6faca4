// The sortable, searchable table of timers.

import { colouring } from "./colours.js";
import { button, element, gauge, part, section, swatch } from "./dom.js";
import { amount, count, counted, member, percent, quantity } from "./format.js";
import { gridRow } from "./grid.js";
import { go, isSearching, matchCounts, matcher, numberSetting, setting, watch } from "./state.js";
import { chosenTimer, currentView } from "./views.js";

/** @import { Page, Row, View } from "./data.js" */

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} meaning
 * @property {(row: Row) => number | string} key
 * @property {(row: Row) => Node | string} cell
 * @property {boolean} [ascending] The direction of the first click.
 */

const rowsAtOnce = 200;

/**
 * @param {Page} page
 * @param {View} view
 * @returns {Column[]}
 */
function tableColumns(page, view) {
  const colour = colouring(page, view);
  /** @type {(label: string, meaning: string, key: (row: Row) => number, format?: (value: number) => string) => Column} */
  const numeric = (label, meaning, key, format = (value) => amount(view, value)) => {
    return { label, meaning, key, cell: (row) => format(key(row)) };
  };
  /** @type {Column} */
  const name = {
    label: "Timer",
    meaning: `Choose one to see its spread over ${member.many}`,
    ascending: true,
    key: (row) => page.timers[row.timer].short.toLowerCase(),
    cell: (row) => {
      const { name: title, short, kind } = page.timers[row.timer];
      const marks = [kind === "routine" && "library", row.counted < 1 && `counted ${percent(row.counted, 1)}`];
      const notes = marks.flatMap((mark) => (mark ? [element("span", { class: "quiet" }, ` [${mark}]`)] : []));
      const attributes = { class: "name", title, "data-key": `row ${row.timer}` };
      return element("button", attributes, swatch(colour(row.timer)), short, ...notes);
    },
  };
  /** @type {Column} */
  const share = {
    label: "Share",
    meaning: "Of all timers' exclusive values, without MPI_Init, MPI_Finalize and pauses",
    key: (row) => row.exclusive[1],
    cell: (row) => {
      if (["startup", "paused"].includes(page.timers[row.timer].kind)) return "–";
      const bar = gauge([[row.exclusive[1] / view.total, colour(row.timer)]]);
      return element("span", { class: "share" }, percent(row.exclusive[1], view.total), bar);
    },
  };
  /** @type {Column} */
  const maxRank = {
    label: "Max on",
    meaning: `The ${member.one} with the most`,
    ascending: true,
    key: (row) => (row.excess > 0 ? row.exclusive[3] : Infinity),
    cell: (row) => (row.excess > 0 ? `${member.one} ${row.exclusive[3]}` : "all"),
  };
  const spreads = [
    numeric("Min", `Exclusive, on the ${member.one} with the least`, (row) => row.exclusive[0]),
    numeric("Max", `Exclusive, on the ${member.one} with the most`, (row) => row.exclusive[2]),
    maxRank,
    numeric("Max − mean", `How much more than the mean that ${member.one} has`, (row) => row.excess),
  ];
  return [
    name,
    share,
    numeric("Exclusive", `Without the timers that it calls; mean over ${member.many}`, (row) => row.exclusive[1]),
    ...(view.bins.length > 1 ? spreads : []),
    numeric("Inclusive", `With the timers that it calls; mean over ${member.many}`, (row) => row.inclusive[1]),
    numeric(
      "Calls",
      `Mean over ${member.many}`,
      (row) => row.calls ?? -1,
      (n) => (n < 0 ? "–" : count(n)),
    ),
  ];
}

/**
 * A routine's time is in its callers' rows too, so it is listed only for a search.
 * @param {Page} page
 * @param {View} view
 */
function matchingRows(page, view) {
  const matches = matcher();
  const isListed = (/** @type {Row} */ { timer }) => isSearching() || page.timers[timer].kind !== "routine";
  return view.rows.filter((row) => isListed(row) && matches(page.timers[row.timer].name));
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {Row[]} rows
 */
function tableCaption(page, view, rows) {
  const sentences = [
    `${quantity(view)}.`,
    view.bins.length > 1 && `Exclusive, inclusive and calls are means over ${member.many}; min and max are exclusive.`,
    rows.some(({ calls }) => calls === null) &&
      "A function without calls is known from samples, so its times are estimates.",
    rows.some(({ timer }) => page.timers[timer].kind === "routine") &&
      "A library's time is also in the rows of its callers.",
    view.rows_left_out && `Left out to keep the page small: ${counted(view.rows_left_out, "smaller timer")}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/**
 * Offers the matches that only worker threads have.
 * @param {Page} page
 * @param {View} view
 */
function offerWorkers(page, view) {
  const summed = page.views.findIndex((other) => other.all_threads && other.metric_index === view.metric_index);
  const own = new Set(view.rows.map(({ timer }) => timer));
  const more = summed < 0 ? 0 : matchingRows(page, page.views[summed]).filter(({ timer }) => !own.has(timer)).length;
  const link = part("#worker-timers");
  link.hidden = !more;
  link.textContent = `Show ${count(more)} more that only worker threads have`;
  link.onclick = () => go({ view: summed });
  return more;
}

/** @param {Page} page */
export function showTable(page) {
  section("timers", "Timers");
  const body = part("#timer-table tbody");
  const mark = () => {
    const chosen = `${chosenTimer(page)}`;
    for (const line of body.children) line.ariaCurrent = String(line.getAttribute("data-timer") === chosen);
  };
  watch(["view", "search", "sort", "reversed", "rows"], () => {
    const view = currentView(page);
    const columns = tableColumns(page, view);
    const sortedBy = columns.find(({ label }) => label === setting("sort")) ?? columns[2];
    const ascending = Boolean(sortedBy.ascending) !== Boolean(setting("reversed"));
    const headings = columns.map((column) => {
      const reversed = column === sortedBy && !setting("reversed") ? 1 : null;
      const sorter = button(column.label, () => go({ sort: column.label, reversed }), { "data-key": column.label });
      const heading = element("th", { title: column.meaning }, sorter);
      if (column === sortedBy) heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      return heading;
    });
    part("#timer-table thead").replaceChildren(element("tr", {}, ...headings));

    const [rows, limit, { key }] = [matchingRows(page, view), numberSetting("rows") ?? rowsAtOnce, sortedBy];
    rows.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (ascending ? 1 : -1));
    const labels = columns.map(({ label }) => label);
    const lines = rows.slice(0, limit).map((row) => {
      const line = gridRow(
        labels,
        columns.map((column) => column.cell(row)),
      );
      line.dataset.timer = `${row.timer}`;
      line.onclick = () => go({ timer: row.timer });
      return line;
    });
    body.replaceChildren(...lines);
    mark();

    const all = isSearching() ? view.rows.length : rows.length;
    const some = lines.length < all ? `${count(lines.length)} of ` : "";
    part("#timers-caption").textContent = tableCaption(page, view, rows);
    part("#timer-count").textContent = `${some}${counted(all, "timer")}.`;
    part("#more-timers").hidden = rows.length <= limit;
    part("#more-timers").onclick = () => go({ rows: limit + rowsAtOnce });
    matchCounts.set("timers", rows.length + offerWorkers(page, view));
  });
  watch(["timer"], mark);
}
