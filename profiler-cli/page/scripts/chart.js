// The axes, the cursor and the labels of a chart with columns: ranks, stretches of time, or sizes of a job.

import { element, paint, shape, swatch } from "./dom.js";
import { capitalised, member, sum } from "./format.js";
import { explainCells } from "./tooltip.js";

/** @import { Bin } from "./data.js" */
/** @import { Tip } from "./tooltip.js" */

/**
 * @typedef {object} Plot
 * @property {(column: number, value: number) => [x: number, y: number]} point
 * @property {(column: number, from: number, to: number) => string} box The path of a piece of a column.
 * @property {(columns: number[][], colours: string[]) => SVGElement[]} stack
 * @property {(ranges: [from: number, to: number][]) => SVGElement} band Shades a range in each column.
 * @property {(value: number) => SVGElement} guide A line across the chart.
 * @property {(column: number, value: number, text: string) => SVGElement} callout
 *
 * @typedef {object} Chart
 * @property {string[]} columns Their labels.
 * @property {string} axis
 * @property {boolean} [isContinuous] Columns touch, and each label stands where its column starts.
 * @property {number} height
 * @property {number} max
 * @property {number} [logFrom] The least value, on a logarithmic scale.
 * @property {string} label
 * @property {(value: number) => string} format
 * @property {(plot: Plot) => SVGElement[]} draw
 * @property {(column: number) => Tip} describe
 * @property {(column: number) => void} [choose]
 */

const margin = { left: 62, right: 8, top: 22, bottom: 38 };
const widestBar = 96;

/**
 * @param {HTMLElement} holder
 * @param {Chart} chart
 */
export function drawChart(holder, chart) {
  paint(holder, (width) => {
    const { columns, height, describe, choose } = chart;
    const [right, floor] = [width - margin.right, height - margin.bottom];
    const slot = Math.max(right - margin.left, 1) / columns.length;
    const bar = slot < 6 || chart.isContinuous ? slot : Math.min(slot * 0.82, widestBar);
    const middle = (/** @type {number} */ column) => margin.left + slot * (column + 0.5);
    const { share, ticks } = scaleOf(chart);
    const y = (/** @type {number} */ value) => floor - share(value) * (floor - margin.top);

    const svg = shape("svg", {
      width,
      height,
      role: "img",
      "aria-label": `${chart.label} Arrow keys read the values.`,
    });
    for (const tick of ticks) {
      svg.append(
        shape("path", { class: "grid", d: `M${margin.left} ${y(tick)}H${right}` }),
        shape("text", { x: margin.left - 6, y: y(tick) + 4, "text-anchor": "end" }, roundLabel(chart.format(tick))),
      );
    }
    const stride = labelStride(slot, Math.max(...columns.map((label) => label.length)));
    for (let column = 0; column < columns.length; column += stride) {
      const x = middle(column) - (chart.isContinuous ? slot / 2 : 0);
      svg.append(shape("text", { x, y: floor + 16, "text-anchor": "middle" }, columns[column]));
    }
    svg.append(shape("text", { x: (margin.left + right) / 2, y: height - 4, "text-anchor": "middle" }, chart.axis));

    /** @type {Plot["box"]} */
    const box = (column, from, to) => `M${middle(column) - bar / 2} ${y(from)}h${bar}V${y(to)}h${-bar}z`;
    const drawn = chart.draw({
      box,
      point: (column, value) => [middle(column), y(value)],
      stack: (stacks, colours) =>
        colours.map((fill, layer) => {
          const pieces = stacks.map((all, column) =>
            box(column, sum(all.slice(0, layer)), sum(all.slice(0, layer + 1))),
          );
          return shape("path", { fill, d: pieces.join("") });
        }),
      band: (ranges) =>
        shape("path", { class: "band", d: ranges.map((range, column) => box(column, ...range)).join("") }),
      guide: (value) => shape("path", { class: "guide", d: `M${margin.left} ${y(value)}H${right}` }),
      callout: (column, value, text) => {
        const leftwards = middle(column) > right - 110;
        const place = {
          x: middle(column) + (leftwards ? 6 : -6),
          y: y(value) - 4,
          "text-anchor": leftwards ? "end" : "start",
        };
        return shape("text", { class: "callout", ...place }, leftwards ? `${text} ▼` : `▼ ${text}`);
      },
    });
    const cursor = shape("rect", { class: "cursor" });
    svg.append(...drawn, cursor);
    explainCells(svg, cursor, {
      counts: [columns.length, 1],
      corner: [margin.left, margin.top],
      size: [slot, floor - margin.top],
      describe,
      choose,
    });
    return svg;
  });
}

/**
 * Where a value lies between the bottom and the top, and the values that get a line.
 * @param {Chart} chart
 * @returns {{share: (value: number) => number, ticks: number[]}}
 */
function scaleOf({ max, logFrom, height }) {
  const top = max || 1;
  if (!logFrom) {
    const step = roundStep(top / (height / 45));
    const ticks = Array.from({ length: Math.floor(top / step + 1e-9) + 1 }, (_, line) => line * step);
    return { share: (value) => value / top, ticks };
  }
  const [low, high] = [Math.log10(logFrom) - 0.03, Math.log10(top) + 0.03];
  const factors = high - low > 3 ? [1] : high - low > 0.7 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const powers = Array.from({ length: Math.ceil(high - low) + 1 }, (_, step) => 10 ** (Math.floor(low) + step));
  const share = (/** @type {number} */ value) => (Math.log10(value) - low) / (high - low);
  const ticks = powers.flatMap((power) => factors.map((factor) => factor * power));
  return { share, ticks: ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1) };
}

/** @param {string} figure */
function roundLabel(figure) {
  return figure.replace(/(\.\d*?)0+\b/, "$1").replace(/\.(?!\d)/, "");
}

/**
 * Every how many columns a label fits. Powers of two, as rank counts usually are.
 * @param {number} slot
 * @param {number} letters
 */
export function labelStride(slot, letters) {
  return 2 ** Math.max(0, Math.ceil(Math.log2((8 * letters + 16) / slot)));
}

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * The columns of a chart with one for each bin of ranks.
 * @param {Bin[]} bins
 */
export function overRanks(bins) {
  return { columns: bins.map((bin) => `${bin.first}`), axis: capitalised(member.one) };
}

/**
 * The most ranks in one column.
 * @param {Bin[]} bins
 */
export function ranksPerBin(bins) {
  return Math.max(...bins.map((bin) => bin.ranks));
}

/**
 * Adds a chart to `holder`, with its legend beside it.
 * @param {HTMLElement} holder
 * @param {Chart} chart
 * @param {[label: string, colour: string][]} legend
 */
export function addChart(holder, chart, legend) {
  const area = element("div", { class: "chart" });
  const entries = legend.map(([label, colour]) => element("li", {}, swatch(colour), element("span", {}, label)));
  holder.append(element("div", { class: "with-side" }, area, element("ul", { class: "legend" }, ...entries)));
  drawChart(area, chart);
}
