// The sortable, searchable table of timers.

import { colouring } from "./colours.js";
import { element, field, matcher, part, swatch } from "./dom.js";
import { amount, count, counted, member, percent, quantity } from "./format.js";

/** @import { Page, Row, View } from "./data.js" */

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {string} meaning
 * @property {(row: Row) => number | string} key
 * @property {(row: Row) => (Node | string)[]} cell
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
    return { label, meaning, key, cell: (row) => [format(key(row))] };
  };
  /** @type {Column} */
  const name = {
    label: "Timer",
    meaning: `Choose one to see its spread over ${member.many}`,
    ascending: true,
    key: (row) => page.timers[row.timer].short.toLowerCase(),
    cell: ({ timer }) => {
      const { name: title, short } = page.timers[timer];
      return [element("button", { class: "clip", title }, swatch(colour(timer)), short)];
    },
  };
  /** @type {Column} */
  const share = {
    label: "Share",
    meaning: "Of all timers' exclusive values, without MPI_Init, MPI_Finalize and pauses",
    key: (row) => row.exclusive[1],
    cell: (row) => {
      if (["startup", "paused"].includes(page.timers[row.timer].kind)) {
        return ["–"];
      }
      const width = percent(row.exclusive[1], view.total);
      const bar = element("span", { style: `width:${view.total > 0 ? width : 0};background:${colour(row.timer)}` });
      return [width, element("span", { class: "share" }, bar)];
    },
  };
  /** @type {Column} */
  const maxRank = {
    label: "Max on",
    meaning: `The ${member.one} with the most`,
    ascending: true,
    key: (row) => (row.excess > 0 ? row.exclusive[3] : Infinity),
    cell: (row) => [row.excess > 0 ? `${member.one} ${row.exclusive[3]}` : "all"],
  };
  const overRanks = [
    numeric("Min", `Exclusive, on the ${member.one} with the least`, (row) => row.exclusive[0]),
    numeric("Max", `Exclusive, on the ${member.one} with the most`, (row) => row.exclusive[2]),
    maxRank,
    numeric("Max − mean", `How much more than the mean that ${member.one} has`, (row) => row.excess),
  ];
  return [
    name,
    share,
    numeric("Exclusive", `Without the timers that it calls; mean over ${member.many}`, (row) => row.exclusive[1]),
    ...(view.bins.length > 1 ? overRanks : []),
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
 * @param {Page} page
 * @param {View} view
 * @param {(timer: number) => void} choose
 * @returns {(timer: number) => void} Marks the chosen timer's row.
 */
export function showTable(page, view, choose) {
  const columns = tableColumns(page, view);
  const search = field("#timer-search");
  const body = part("#timer-table tbody");
  let [sortedBy, ascending, limit, chosen] = [columns[2], false, rowsAtOnce, -1];

  const headings = columns.map((column) => {
    const heading = element("th", { title: column.meaning }, element("button", {}, column.label));
    heading.onclick = () => {
      ascending = column === sortedBy ? !ascending : Boolean(column.ascending);
      sortedBy = column;
      fill();
    };
    return heading;
  });

  function fill() {
    const matches = matcher(search);
    const rows = view.rows.filter((row) => matches(page.timers[row.timer].name));
    const { key } = sortedBy;
    rows.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (ascending ? 1 : -1));
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[columns.indexOf(sortedBy)].setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const lines = rows.slice(0, limit).map((row) => {
      const cells = columns.map((column) => element("td", {}, ...column.cell(row)));
      const line = element("tr", { "data-timer": row.timer }, ...cells);
      line.onclick = () => choose(row.timer);
      return line;
    });
    body.replaceChildren(...lines);
    mark(chosen);
    const some = lines.length < view.rows.length ? `${count(lines.length)} of ` : "";
    part("#timer-count").textContent = `${some}${counted(view.rows.length, "timer")}.`;
    part("#more-timers").hidden = rows.length <= limit;
  }

  /** @param {number} timer */
  function mark(timer) {
    chosen = timer;
    for (const line of body.children) line.ariaCurrent = String(line.getAttribute("data-timer") === `${timer}`);
  }

  const leftOut = ` Left out to keep the page small: ${counted(view.rows_left_out, "smaller timer")}.`;
  const means =
    view.bins.length > 1
      ? ` Exclusive, inclusive and calls are means over ${member.many}; min and max are exclusive.`
      : "";
  part("#timers-caption").textContent = `${quantity(view)}.${means}${view.rows_left_out ? leftOut : ""}`;
  part("#timer-table thead").replaceChildren(element("tr", {}, ...headings));
  search.oninput = fill;
  part("#more-timers").onclick = () => {
    limit += rowsAtOnce;
    fill();
  };
  fill();
  return mark;
}
