// The one box that gives the values under the pointer, a finger or the keyboard's cursor.

import { element, part, swatch } from "./dom.js";

/** @typedef {{title: string, lines: [label: string, value: string, colour?: string][]}} Tip */
/** @typedef {[column: number, row: number]} Place */

/**
 * @typedef {object} Cells
 * @property {Place} counts
 * @property {Place} corner In pixels within the drawing, as is `size`.
 * @property {Place} size
 * @property {(column: number, row: number) => Tip} describe
 * @property {(column: number) => void} [choose] For a click, or Enter.
 */

/** @type {EventTarget | null} What the box explains. */
let explained = null;

/**
 * @param {Element} target
 * @param {Tip} tip
 * @param {number} x Within the window, as is `y`.
 * @param {number} y
 */
function showTooltip(target, { title, lines }, x, y) {
  explained = target;
  const box = part("#tooltip");
  const rows = lines.map(([label, value, colour]) => {
    const texts = [element("span", { class: "clip" }, label), element("span", {}, value)];
    return element("div", {}, colour ? swatch(colour) : "", ...texts);
  });
  box.replaceChildren(element("strong", {}, title), ...rows);
  box.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  box.style.left = `${beside(x, box.offsetWidth, clientWidth)}px`;
  box.style.top = `${scrollY + beside(y, box.offsetHeight, clientHeight)}px`;
}

export function hideTooltip() {
  part("#tooltip").hidden = true;
}

/**
 * A finger leaves as soon as it is lifted, and takes the focus from another part after it has touched. The value is
 * still to be read then.
 * @param {Event} event
 */
function leave(event) {
  if (event.currentTarget === explained && !(event instanceof PointerEvent && event.pointerType === "touch"))
    hideTooltip();
}

/**
 * @param {HTMLElement} target
 * @param {() => Tip} describe
 */
export function explain(target, describe) {
  target.onpointermove = (event) => showTooltip(target, describe(), event.clientX, event.clientY);
  target.onpointerleave = target.onblur = leave;
  target.onfocus = () => {
    const { left, bottom } = target.getBoundingClientRect();
    if (target.matches(":focus-visible")) showTooltip(target, describe(), left, bottom);
  };
}

/**
 * Lets a grid of cells in a drawing be read by pointing, by touch and with the arrow keys.
 * @param {SVGElement} svg
 * @param {SVGElement} cursor A rectangle in it.
 * @param {Cells} cells
 */
export function explainCells(svg, cursor, { counts, corner, size, describe, choose }) {
  let at = [0, 0];
  /** @param {PointerEvent} [pointer] */
  const show = (pointer) => {
    const [x, y] = at.map((place, axis) => corner[axis] + place * size[axis]);
    for (const [name, value] of Object.entries({ x, y, width: size[0], height: size[1] })) {
      cursor.setAttribute(name, `${value}`);
    }
    const { left, top } = svg.getBoundingClientRect();
    const [across, down] = pointer ? [pointer.clientX, pointer.clientY] : [left + x + size[0], top + y];
    showTooltip(svg, describe(at[0], at[1]), across, down);
  };
  /** @param {MouseEvent} event */
  const moveTo = ({ clientX, clientY }) => {
    const { left, top } = svg.getBoundingClientRect();
    const place = [clientX - left, clientY - top].map((pixel, axis) => Math.floor((pixel - corner[axis]) / size[axis]));
    const isInside = place.every((index, axis) => index >= 0 && index < counts[axis]);
    if (isInside) at = place;
    return isInside;
  };

  svg.tabIndex = 0;
  svg.onpointermove = svg.onpointerdown = (event) => (moveTo(event) ? show(event) : hideTooltip());
  svg.onpointerleave = svg.onblur = leave;
  svg.onfocus = () => svg.matches(":focus-visible") && show();
  // A touch is for reading the value.
  svg.onpointerup = (event) => event.pointerType !== "touch" && moveTo(event) && choose?.(at[0]);
  svg.onkeydown = (event) => {
    /** @type {Record<string, Place>} */
    const moves = {
      ArrowLeft: [-1, 0],
      ArrowRight: [1, 0],
      ArrowUp: [0, -1],
      ArrowDown: [0, 1],
      Home: [-Infinity, 0],
      End: [Infinity, 0],
    };
    const move = moves[event.key];
    if (event.key === "Enter") choose?.(at[0]);
    if (!move || event.altKey || (move[1] && counts[1] === 1)) return;
    event.preventDefault();
    at = at.map((place, axis) => Math.max(0, Math.min(place + move[axis], counts[axis] - 1)));
    show();
  };
}

/**
 * @param {number} pointer
 * @param {number} size
 * @param {number} room
 */
function beside(pointer, size, room) {
  const gap = 14;
  return pointer + gap + size <= room ? pointer + gap : Math.max(4, Math.min(pointer - gap, room - 4) - size);
}
