// All that is known of one timer: its value on each rank and thread, its hot lines, its callers and its callees.

import { drawChart, overRanks, ranksPerBin } from "./chart.js";
import { colouring } from "./colours.js";
import { button, element, gauge, paint, part } from "./dom.js";
import { amount, capitalised, count, member, percent, quantity, rankRange, spreadLines } from "./format.js";
import { panel } from "./grid.js";
import { rosterOf } from "./roster.js";
import { offer, reveal, watch } from "./state.js";
import { chosenTimer, currentView, timerLink } from "./views.js";

/** @import { HotLine, Page, Row, View } from "./data.js" */
/** @typedef {"exclusive" | "inclusive"} Measure */

const threadsListed = 32;

/** @param {Page} page */
export function showTimer(page) {
  /** @type {[string, Measure][]} */
  const measures = [
    ["Exclusive", "exclusive"],
    ["Inclusive", "inclusive"],
  ];
  watch(["view", "timer", "measure"], () => {
    const [view, timer] = [currentView(page), chosenTimer(page)];
    const measure = offer("#spread-choice", "measure", measures);
    const row = view.rows.find((one) => one.timer === timer);
    part("#spread-name").textContent = page.timers[timer]?.name ?? "";
    part("#spread-caption").textContent = view.rows_left_out
      ? "It has nothing in this view, or is left out to keep the page small."
      : "It has nothing in this view.";
    paint(part("#spread-chart"), () => new Text());
    if (row) drawSpread(page, view, row, measure);
    showHotLines(page, view, timer);
    showByThread(page, view, timer, measure);
    showNeighbours(page, view, timer);
  });
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {Row} row
 * @param {Measure} measure
 */
function drawSpread(page, view, row, measure) {
  const { bins } = view;
  const [min, mean, max, maxRank] = row[measure];
  const columns = row.binned?.[measure];
  const binned = ranksPerBin(bins) > 1;
  const format = (/** @type {number} */ value) => amount(view, value);

  const minRank = columns?.find((spread) => spread[0] === min)?.[4];
  const least = minRank === undefined ? format(min) : `${format(min)} on ${member.one} ${minRank}`;
  const range =
    max > min ? `min ${least}, mean ${format(mean)}, max ${format(max)} on ${member.one} ${maxRank}` : format(mean);
  let caption = `${quantity(view)}, ${measure}: ${range}.`;
  if (!columns) caption += " Its chart is left out to keep the page small.";
  else if (binned)
    caption += ` Each bar is the mean of up to ${count(ranksPerBin(bins))} ${member.many}; the shaded band spans their min and max.`;
  part("#spread-caption").textContent = caption;
  if (!columns || bins.length < 2) return;

  const fill = colouring(page, view)(row.timer);
  drawChart(part("#spread-chart"), {
    ...overRanks(bins),
    height: 180,
    max,
    label: caption,
    format,
    draw: (plot) => {
      const drawn = plot.stack(
        columns.map((spread) => [spread[1]]),
        [fill],
      );
      if (binned) drawn.push(plot.band(columns.map((spread) => [spread[0], spread[2]])));
      const peak = bins.findIndex((bin) => maxRank <= bin.last);
      if (max > min && !binned) drawn.push(plot.guide(mean));
      return max > min ? [...drawn, plot.callout(peak, max, `max: ${member.one} ${maxRank}`)] : drawn;
    },
    describe: (column) => ({
      title: capitalised(rankRange(bins[column])),
      lines: binned ? spreadLines(view, columns[column]) : [[capitalised(measure), format(columns[column][1])]],
    }),
  });
}

/** @param {HotLine} hot */
function linePlace({ file, line, within, source }) {
  const inner = within ? element("span", { class: "quiet" }, ` in ${within}`) : "";
  const place = element("div", {}, element("div", { class: "name" }, `${file}:${line}`, inner));
  const lines = source?.[1].map((text, offset) => {
    const number = source[0] + offset;
    return element(number === line ? "mark" : "span", {}, `${`${number}`.padStart(5)}  ${text}\n`);
  });
  if (lines) place.append(element("pre", {}, ...lines));
  return place;
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {number} timer
 */
function showHotLines(page, view, timer) {
  const lines = page.lines[Number(view.all_threads)].filter((line) => line.timer === timer);
  const rows = lines.map((line) => [linePlace(line), percent(line.share, 1), count(line.samples)]);
  const remark = "Shares of its own samples, with those in the libraries that a line calls.";
  panel(part("#hot-lines"), ["Hot lines", remark], ["Line", "Share", "Samples"], rows);
  part("#hot-lines").classList.toggle(
    "whole",
    lines.some(({ source }) => source),
  );
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {number} timer
 * @param {Measure} measure
 */
function showByThread(page, view, timer, measure) {
  const place = Number(measure === "inclusive");
  const summed = page.views.find((other) => other.all_threads && other.metric_index === view.metric_index);
  const most = summed?.rows.find((row) => row.timer === timer)?.threads?.[place];
  const roster = rosterOf(page, view.metric_index);
  const column = roster?.packed.timers.indexOf(timer) ?? -1;
  let threads = most ? [most] : [];
  if (roster && most && column >= 0 && place < roster.packed.measures && !roster.packed.sums_workers) {
    threads = roster.members.map((who) => [who.rank, who.thread, roster.measures(who, column)[place]]);
  }
  threads = threads.filter(([, , value]) => value > 0).sort((a, b) => b[2] - a[2]);
  const rows = threads.slice(0, threadsListed).map(([rank, thread, value]) => {
    const name = `${capitalised(member.one)} ${rank}, thread ${thread}`;
    const lookUp = () => reveal("lookup", { rank, thread, other: null, "other-thread": null });
    const link = part("#lookup").hidden ? name : button(name, lookUp);
    return [link, amount(view, value), gauge([[value / threads[0][2], "#5b9be0"]])];
  });
  const remark = `Those with the most, ${measure}.`;
  const hasWorkers = threads.some(([, thread]) => thread > 0);
  panel(part("#by-thread"), ["Threads", remark], ["Thread", capitalised(measure), ""], hasWorkers ? rows : []);
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {number} timer
 */
function showNeighbours(page, view, timer) {
  const mean = view.bins.length > 1 ? `, as means over ${member.many}.` : ".";
  /** @type {[holder: string, title: string, remark: string][]} */
  const sides = view.by_phase
    ? [
        ["#callers", "Phases", "This timer within each"],
        ["#callees", "Timers", "Each within this phase"],
      ]
    : [
        ["#callers", "Callers", "This timer when called by each"],
        ["#callees", "Callees", "Each when called by this timer"],
      ];
  sides.forEach(([holder, title, remark], side) => {
    const rows = view.edges
      .filter((edge) => edge[1 - side] === timer)
      .map(([caller, callee, inclusive, calls]) => [
        timerLink(page, side ? callee : caller, page.timers[caller].is_root && !side ? "(top level)" : undefined),
        amount(view, inclusive),
        calls === null ? "–" : count(calls),
      ]);
    panel(part(holder), [title, remark + mean], [title.slice(0, -1), "Inclusive", "Calls"], rows);
  });
}
