// The heat map of point-to-point messages.

import { labelStride } from "./chart.js";
import { paint, part, section, shape } from "./dom.js";
import { bytes, capitalised, count, rankRange } from "./format.js";
import { panel } from "./grid.js";
import { offer, watch } from "./state.js";
import { explainCells } from "./tooltip.js";

/** @import { Cell, Matrix } from "./data.js" */
/** @typedef {{value: (cell: Cell) => number, format: (value: number) => string, meaning: string}} Heat */

const heatOpacities = [0.18, 0.28, 0.39, 0.5, 0.62, 0.74, 0.87, 1];

/** @param {Matrix | null} matrix */
export function showMatrix(matrix) {
  if (!matrix) return;
  section("matrix", "Messages");
  const pairs = matrix.heaviest.map(([from, to, volume, messages]) => [
    `${from} → ${to}`,
    bytes(volume),
    count(messages),
  ]);
  panel(part("#heaviest-pairs"), ["Pairs with the most bytes", ""], ["Sender → receiver", "Bytes", "Messages"], pairs);
  const binned = matrix.ranks_per_cell > 1;
  /** @type {[string, Heat][]} */
  const heats = [
    [
      "Heaviest pair",
      { value: (cell) => cell[2][2], format: bytes, meaning: "The most bytes that one rank sent to another" },
    ],
    ["Bytes", { value: (cell) => cell[0], format: bytes, meaning: "Bytes sent point to point" }],
    ["Messages", { value: (cell) => cell[1], format: count, meaning: "Messages sent point to point" }],
  ];
  watch(["heat"], () => {
    const heat = offer("#matrix-choice", "heat", heats.slice(binned ? 0 : 1));
    const side = count(matrix.ranks_per_cell);
    part("#matrix-caption").textContent = `${heat.meaning}${binned ? `, in cells of ${side} × ${side} ranks` : ""}.`;
    paint(part("#matrix-chart"), (width) => drawMatrix(matrix, heat, width));
  });
}

/**
 * @param {Matrix} matrix
 * @param {Heat} heat
 * @param {number} width
 */
function drawMatrix({ cells, ranks, ranks_per_cell: perCell }, heat, width) {
  const [left, top, below] = [64, 38, 44];
  const across = Math.ceil(ranks / perCell);
  const side = Math.min(Math.max(width - left - 8, 1), across * 88);
  const slot = side / across;
  const svg = shape("svg", {
    width,
    height: top + side + below,
    role: "img",
    "aria-label": `${heat.meaning}. Arrow keys read the values.`,
  });
  /** @type {(x: number, y: number, anchor: string, text: string) => SVGElement} */
  const label = (x, y, anchor, text) => svg.appendChild(shape("text", { x, y, "text-anchor": anchor }, text));

  const max = cells.reduce((most, cell) => Math.max(most, heat.value(cell)), 0);
  const paths = heatOpacities.map(() => "");
  const inner = slot < 6 ? slot : slot - 1;
  /** @type {Map<string, Cell>} */
  const byPlace = new Map();
  for (const cell of cells) {
    const [row, column] = [Math.floor(cell[2][0] / perCell), Math.floor(cell[2][1] / perCell)];
    byPlace.set(`${row} ${column}`, cell);
    const level = Math.max(0, Math.ceil((heat.value(cell) / (max || 1)) * paths.length) - 1);
    paths[level] += `M${left + column * slot} ${top + row * slot}h${inner}v${inner}h${-inner}z`;
  }
  svg.append(shape("rect", { class: "grid", x: left, y: top, width: side, height: side }));
  heatOpacities.forEach((opacity, level) => {
    const step = side / heatOpacities.length;
    svg.append(shape("path", { class: "heat", opacity, d: paths[level] }));
    svg.append(
      shape("rect", { class: "heat", opacity, x: left + level * step, y: top + side + 12, width: step, height: 10 }),
    );
  });
  label(left, top + side + 38, "start", "0");
  label(left + side, top + side + 38, "end", heat.format(max));

  for (let place = 0; place < across; place += labelStride(slot, `${ranks - 1}`.length)) {
    label(left + (place + 0.5) * slot, top - 6, "middle", `${place * perCell}`);
    label(left - 6, top + (place + 0.5) * slot + 4, "end", `${place * perCell}`);
  }
  label(left + side / 2, 12, "middle", "Receiver");
  label(-top - side / 2, 12, "middle", "Sender").setAttribute("transform", "rotate(-90)");

  const range = (/** @type {number} */ place) =>
    rankRange({ first: place * perCell, last: Math.min((place + 1) * perCell, ranks) - 1 });
  /** @type {import("./tooltip.js").Cells["describe"]} */
  const describe = (column, row) => {
    const [volume, messages, [sender, receiver, most]] = byPlace.get(`${row} ${column}`) ?? [0, 0, [0, 0, 0, 0]];
    /** @type {[string, string][]} */
    const lines = [
      ["Bytes", bytes(volume)],
      ["Messages", count(messages)],
    ];
    if (perCell > 1 && messages) lines.push([`Heaviest pair: ${sender} to ${receiver}`, bytes(most)]);
    return { title: capitalised(`${range(row)} to ${range(column)}`), lines };
  };
  const cursor = svg.appendChild(shape("rect", { class: "cursor" }));
  explainCells(svg, cursor, { counts: [across, across], corner: [left, top], size: [slot, slot], describe });
  return svg;
}
