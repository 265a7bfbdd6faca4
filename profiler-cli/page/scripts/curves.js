// The curves of a scaling study.

import { addChart } from "./chart.js";
import { element, section, shape } from "./dom.js";
import { amount, count, percent } from "./format.js";

/** @import { Curve, ScalingPage } from "./data.js" */

/** The whole run's, and then Okabe and Ito's, which readers with any common colour blindness can tell apart. */
const curveColours = ["var(--ink)", "#2f8fd0", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#8b7bd8"];

/** @param {ScalingPage} page */
export function showCurves({ panels, sizes, axis, unit }) {
  const holder = section("curves", "Curves");
  panels.forEach(({ label, is_linear: isLinear, lines }, place) => {
    /** @type {(value: number) => string} */
    const format = (value) => (place ? amount(unit, value) : isLinear ? percent(value, 1) : count(value));
    const colours = lines.map((line, number) => (line.is_reference ? "var(--quiet)" : curveColours[number]));
    /** @type {(line: Curve) => (number | undefined)[]} Runs of one size can differ in their shape. */
    const byColumn = ({ points }) => {
      const left = [...points];
      return sizes.map(([size]) => (left[0]?.[0] === size ? left.shift()?.[1] : undefined));
    };
    const values = lines.map(byColumn);
    const positive = values.flat().flatMap((value) => (value ? [value] : []));
    if (!positive.length) return;
    holder.append(element(place ? "h3" : "h2", {}, label));
    /** @type {import("./chart.js").Chart["draw"]} */
    const draw = (plot) =>
      values.flatMap((own, number) => {
        const points = own.flatMap((value, column) => (value ? [plot.point(column, value)] : []));
        const [style, isIdeal] = [`color:${colours[number]}`, lines[number].is_reference];
        const line = shape("polyline", { class: isIdeal ? "curve ideal" : "curve", style, points: points.join(" ") });
        const dots = points.map(([cx, cy]) => shape("circle", { class: "dot", style, cx, cy, r: 3.5 }));
        return isIdeal ? [line] : [line, ...dots];
      });
    addChart(
      holder,
      {
        columns: sizes.map(([, name]) => name),
        axis,
        height: 320,
        max: Math.max(...positive),
        logFrom: isLinear ? undefined : Math.min(...positive),
        label: `${label}.`,
        format,
        draw,
        describe: (column) => ({
          title: `${axis}: ${sizes[column][1]}`,
          lines: lines.map((line, number) => {
            const value = values[number][column];
            return [line.label, value === undefined ? "–" : format(value), colours[number]];
          }),
        }),
      },
      lines.flatMap((line, number) => (line.points.length ? [[line.label, colours[number]]] : [])),
    );
  });
}
