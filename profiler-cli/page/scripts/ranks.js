// The stacked bars.

import { drawRankChart, ranksPerBin } from "./chart.js";
import { colouring } from "./colours.js";
import { element, field, offer, part, shape, swatch } from "./dom.js";
import { amount, capitalised, count, member, quantity, rankRange } from "./format.js";

/** @import { Bin, Layer, Page, View } from "./data.js" */
/** @typedef {"busiest" | "mean" | "idlest"} Standing Which of a bin's ranks its bar stands for. */

const otherTimers = {
  compute: "Other timers",
  mpi: "Other MPI calls",
  paused: "Paused",
  startup: "MPI_Init and MPI_Finalize",
};

/**
 * @param {Page} page
 * @param {View} view
 * @param {(timer: number) => void} choose
 */
export function showRanks(page, view, choose) {
  /** @type {[string, Standing][]} */
  const standings = [
    [`Busiest ${member.one}`, "busiest"],
    ["Mean", "mean"],
    [`Least busy ${member.one}`, "idlest"],
  ];
  part("#startup-option").hidden = !view.layers.some((layer) => layer.kind === "startup");
  offer(part("#bar-choice"), standings.slice(0, ranksPerBin(view.bins) > 1 ? 3 : 1), (standing) => {
    const redraw = () => {
      const layers = view.layers.filter((layer) => layer.kind !== "startup" || field("#startup").checked);
      drawStacks(page, view, layers, standing);
      drawLegend(page, view, layers, choose);
    };
    field("#startup").onchange = redraw;
    redraw();
  });
}

/**
 * Some rank is always the busiest, but in an even run pointing at it would mislead.
 * @param {Bin[]} bins
 * @param {number} outsideMpi
 */
function standsOut(bins, outsideMpi) {
  const typical = bins.map((bin) => bin.idlest.outside_mpi).sort((a, b) => a - b)[(bins.length - 1) >> 1];
  return outsideMpi > 1.1 * typical;
}

/**
 * @param {Page} page
 * @param {Layer} layer
 */
function layerName(page, { timer, kind }) {
  if (timer === null) return otherTimers[kind];
  return page.timers[timer].name === ".TAU application" ? "Outside every timer" : page.timers[timer].short;
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {Layer[]} layers
 * @param {Standing} standing
 */
function drawStacks(page, view, layers, standing) {
  const { bins } = view;
  const binned = ranksPerBin(bins) > 1;
  const colour = colouring(page, view);
  const bars = bins.map((bin) => {
    const values = standing === "mean" ? bin.mean : bin[standing].values;
    return layers.map((layer) => values[view.layers.indexOf(layer)]);
  });
  const sum = (/** @type {number[]} */ values) => values.reduce((total, value) => total + value, 0);
  const busiest = bins.findIndex((bin) => bin.busiest.rank === view.busiest_rank);

  const stands = { busiest: "the busiest", mean: "the mean", idlest: "the least busy" }[standing];
  const binning =
    ` Each bar is ${stands} of up to ${count(ranksPerBin(bins))} neighbouring ${member.many};` +
    " the shaded band spans their least and most outside MPI.";
  const without = layers.length < view.layers.length ? ", without start-up and shutdown" : "";
  part("#ranks-caption").textContent = `${quantity(view)}, by timer${without}.${binned ? binning : ""}`;

  drawRankChart(part("#ranks-chart"), {
    bins,
    height: 320,
    max: Math.max(...bars.map(sum), ...bins.map((bin) => bin.busiest.outside_mpi)),
    label: `${quantity(view)}, by ${member.one} and timer`,
    format: (value) => amount(view, value),
    draw: (plot) => {
      const drawn = layers.map(({ timer, kind }, layer) => {
        const pieces = bars.map((bar, column) =>
          plot.box(column, sum(bar.slice(0, layer)), sum(bar.slice(0, layer + 1))),
        );
        return shape("path", { fill: colour(timer, kind), d: pieces.join("") });
      });
      if (binned) drawn.push(plot.band(bins.map((bin) => [bin.idlest.outside_mpi, bin.busiest.outside_mpi])));
      if (standsOut(bins, bins[busiest].busiest.outside_mpi)) {
        const above = Math.max(sum(bars[busiest]), bins[busiest].busiest.outside_mpi);
        drawn.push(plot.callout(busiest, above, `busiest: ${view.busiest_rank}`));
      }
      return drawn;
    },
    describe: (column) => {
      const [bin, range] = [bins[column], rankRange(bins[column])];
      const whose = standing === "mean" ? "Mean" : `${capitalised(member.one)} ${bin[standing].rank}, ${stands}`;
      /** @type {import("./tooltip.js").Tip["lines"]} */
      const lines = layers.map((layer, place) => [
        layerName(page, layer),
        amount(view, bars[column][place]),
        colour(layer.timer, layer.kind),
      ]);
      lines.reverse();
      if (binned) {
        lines.push([`Most outside MPI: ${member.one} ${bin.busiest.rank}`, amount(view, bin.busiest.outside_mpi)]);
        lines.push([`Least outside MPI: ${member.one} ${bin.idlest.rank}`, amount(view, bin.idlest.outside_mpi)]);
      } else {
        lines.push(["Outside MPI", amount(view, bin.busiest.outside_mpi)]);
      }
      return { title: binned ? `${whose} of ${range}` : capitalised(range), lines };
    },
  });
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {Layer[]} layers
 * @param {(timer: number) => void} choose
 */
function drawLegend(page, view, layers, choose) {
  const colour = colouring(page, view);
  const entries = layers.map((layer) => {
    const { timer, kind } = layer;
    const name = element(timer === null ? "span" : "button", { class: "clip" }, layerName(page, layer));
    if (timer !== null) {
      name.title = page.timers[timer].name;
      name.onclick = () => choose(timer);
    }
    return element("li", {}, swatch(colour(timer, kind)), name);
  });
  part("#ranks-legend").replaceChildren(...entries.reverse());
}
