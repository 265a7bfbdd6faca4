// The axes, the pointer and the labels of a chart with one column for each bin of ranks.

import { paint, shape } from "./dom.js";
import { capitalised, member } from "./format.js";
import { explain } from "./tooltip.js";

/** @import { Bin } from "./data.js" */
/** @import { Tip } from "./tooltip.js" */

/**
 * @typedef {object} Plot
 * @property {(column: number, from: number, to: number) => string} box The path of a piece of a column.
 * @property {(ranges: [from: number, to: number][]) => SVGElement} band Shades a range in each column.
 * @property {(value: number) => SVGElement} guide A line across the chart.
 * @property {(column: number, value: number, text: string) => SVGElement} callout
 *
 * @typedef {object} Chart
 * @property {Bin[]} bins
 * @property {number} height
 * @property {number} max
 * @property {string} label
 * @property {(value: number) => string} format
 * @property {(plot: Plot) => SVGElement[]} draw
 * @property {(column: number) => Tip} describe
 */

const margin = { left: 62, right: 8, top: 22, bottom: 38 };
const widestBar = 96;

/**
 * @param {HTMLElement} holder
 * @param {Chart} chart
 */
export function drawRankChart(holder, chart) {
  paint(holder, (width) => {
    const { bins, height } = chart;
    const [right, floor] = [width - margin.right, height - margin.bottom];
    const slot = Math.max(right - margin.left, 1) / bins.length;
    const bar = slot < 6 ? slot : Math.min(slot * 0.82, widestBar);
    const middle = (/** @type {number} */ column) => margin.left + slot * (column + 0.5);
    const top = chart.max || 1;
    const y = (/** @type {number} */ value) => floor - (value / top) * (floor - margin.top);

    const svg = shape("svg", { width, height, role: "img", "aria-label": chart.label });
    for (let line = 0, step = roundStep(top / (height / 45)); line * step <= top; line += 1) {
      const round = chart.format(line * step).replace(/\.0+\b/, "");
      svg.append(
        shape("path", { class: "grid", d: `M${margin.left} ${y(line * step)}H${right}` }),
        shape("text", { x: margin.left - 6, y: y(line * step) + 4, "text-anchor": "end" }, round),
      );
    }
    for (let column = 0; column < bins.length; column += labelStride(slot, bins[bins.length - 1].last)) {
      svg.append(shape("text", { x: middle(column), y: floor + 16, "text-anchor": "middle" }, `${bins[column].first}`));
    }
    svg.append(
      shape("text", { x: (margin.left + right) / 2, y: height - 4, "text-anchor": "middle" }, capitalised(member.one)),
    );

    /** @type {Plot["box"]} */
    const box = (column, from, to) => `M${middle(column) - bar / 2} ${y(from)}h${bar}V${y(to)}h${-bar}z`;
    const drawn = chart.draw({
      box,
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
    const cursor = shape("rect", { class: "cursor", y: margin.top, width: 0, height: floor - margin.top });
    svg.append(...drawn, cursor);

    explain(svg, (event) => {
      const column = Math.floor((event.clientX - svg.getBoundingClientRect().left - margin.left) / slot);
      if (!bins[column]) return undefined;
      cursor.setAttribute("x", `${middle(column) - slot / 2}`);
      cursor.setAttribute("width", `${slot}`);
      return chart.describe(column);
    });
    svg.onmouseleave = () => cursor.setAttribute("width", "0");
    return svg;
  });
}

/**
 * Every how many columns a rank's number fits. Powers of two, as rank counts usually are.
 * @param {number} slot
 * @param {number} lastRank
 */
export function labelStride(slot, lastRank) {
  const room = 8 * `${lastRank}`.length + 16;
  return 2 ** Math.max(0, Math.ceil(Math.log2(room / slot)));
}

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * The most ranks in one column.
 * @param {Bin[]} bins
 */
export function ranksPerBin(bins) {
  return Math.max(...bins.map((bin) => bin.ranks));
}
