// One timer's value on each rank.

import { drawRankChart, ranksPerBin } from "./chart.js";
import { colouring } from "./colours.js";
import { offer, paint, part, shape } from "./dom.js";
import { amount, capitalised, count, member, quantity, rankRange, spreadLines } from "./format.js";

/** @import { Page, Row, View } from "./data.js" */
/** @typedef {"exclusive" | "inclusive"} Measure */

/**
 * @param {Page} page
 * @param {View} view
 * @returns {(timer: number) => void} Shows a timer.
 */
export function showSpread(page, view) {
  let chosen = -1;
  /** @type {Measure} */
  let measure;
  /** @type {[string, Measure][]} */
  const measures = [
    ["Exclusive", "exclusive"],
    ["Inclusive", "inclusive"],
  ];
  const redraw = () => {
    const row = view.rows.find(({ timer }) => timer === chosen);
    part("#spread-name").textContent = page.timers[chosen]?.name ?? "";
    part("#spread-caption").textContent = page.timers[chosen] ? "Left out to keep the page small." : "";
    paint(part("#spread-chart"), () => new Text());
    if (row) drawSpread(page, view, row, measure);
  };
  offer(part("#spread-choice"), measures, (picked) => {
    measure = picked;
    redraw();
  });
  return (timer) => {
    chosen = timer;
    redraw();
  };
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
  if (!columns) return;

  const fill = colouring(page, view)(row.timer);
  drawRankChart(part("#spread-chart"), {
    bins,
    height: 210,
    max,
    label: caption,
    format,
    draw: (plot) => {
      const drawn = [
        shape("path", { fill, d: columns.map((spread, column) => plot.box(column, 0, spread[1])).join("") }),
      ];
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
