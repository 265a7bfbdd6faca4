// The stacked bars.

import { drawChart, overRanks, ranksPerBin } from "./chart.js";
import { colouring } from "./colours.js";
import { element, field, part, section, shape, swatch } from "./dom.js";
import { amount, capitalised, count, member, quantity, rankRange, sum } from "./format.js";
import { go, offer, reveal, setting, watch } from "./state.js";
import { currentView, timerLink } from "./views.js";

/** @import { Bin, Layer, Page, View } from "./data.js" */
/** @typedef {"busiest" | "mean" | "idlest"} Standing Which of a bin's ranks its bar stands for. */

const otherTimers = {
  compute: "Others outside MPI",
  mpi: "Other MPI calls",
  paused: "Paused",
  startup: "Start-up and shutdown",
  routine: "Library routines",
};

/**
 * A C++ or Rust name without its outer modules and its parameters, for the narrow legend.
 * @param {string} name
 */
function brief(name) {
  if (name.length <= 36) return name;
  return name.replace(/(?<=\w)\([^()]+\)( const)?/, "(…)").replace(/^(\w+::)+(?=[^:]+::)/, "");
}

/** @param {Page} page */
export function showRanks(page) {
  /** @type {[string, Standing][]} */
  const standings = [
    [`Busiest ${member.one}`, "busiest"],
    ["Mean", "mean"],
    [`Least busy ${member.one}`, "idlest"],
  ];
  section("ranks", capitalised(member.many));
  part("#ranks-heading").textContent = capitalised(member.many);
  field("#startup").onchange = () => go({ startup: field("#startup").checked ? 1 : null });
  watch(["view", "bar", "startup"], () => {
    const view = currentView(page);
    field("#startup").checked = Boolean(setting("startup"));
    part("#startup-option").hidden = !view.layers.some((layer) => layer.kind === "startup");
    const layers = view.layers.filter((layer) => layer.kind !== "startup" || setting("startup"));
    drawStacks(page, view, layers, offer("#bar-choice", "bar", standings.slice(0, ranksPerBin(view.bins) > 1 ? 3 : 1)));
    drawLegend(page, view, layers);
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
  return timer === null ? otherTimers[kind] : page.timers[timer].short;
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
  const busiest = bins.findIndex((bin) => bin.busiest.rank === view.busiest_rank);

  const stands = { busiest: "the busiest", mean: "the mean", idlest: "the least busy" }[standing];
  const binning =
    ` Each bar is ${stands} of up to ${count(ranksPerBin(bins))} neighbouring ${member.many};` +
    " the shaded band spans their least and most outside MPI.";
  const without = layers.length < view.layers.length ? ", without start-up and shutdown" : "";
  const balance = page.verdict.efficiencies.find(({ label }) => label === "Load balance");
  const hasTicks = balance && view === page.views[0] && !binned;
  const ticks = hasTicks
    ? ` A line marks the time outside MPI, whose mean is ${balance.value} of its max: the load balance.`
    : "";
  part("#ranks-caption").textContent = `${quantity(view)}, by timer${without}.${binned ? binning : ticks}`;

  drawChart(part("#ranks-chart"), {
    ...overRanks(bins),
    choose: (column) => {
      const { rank } = bins[column][standing === "idlest" ? "idlest" : "busiest"];
      if (!part("#lookup").hidden) reveal("lookup", { rank, thread: null });
    },
    height: 320,
    max: Math.max(...bars.map(sum), ...bins.map((bin) => bin.busiest.outside_mpi)),
    label: `${quantity(view)}, by ${member.one} and timer.`,
    format: (value) => amount(view, value),
    draw: (plot) => {
      const drawn = plot.stack(
        bars,
        layers.map(({ timer, kind }) => colour(timer, kind)),
      );
      const lines = bins.map(({ busiest: bar }, column) => plot.box(column, bar.outside_mpi, bar.outside_mpi));
      if (hasTicks) drawn.push(shape("path", { class: "tick", d: lines.join("") }));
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
 */
function drawLegend(page, view, layers) {
  const colour = colouring(page, view);
  const entries = layers.map(({ timer, kind }) => {
    const name =
      timer === null ? element("span", {}, otherTimers[kind]) : timerLink(page, timer, brief(page.timers[timer].short));
    return element("li", {}, swatch(colour(timer, kind)), name);
  });
  part("#ranks-legend").replaceChildren(...entries.reverse());
}
