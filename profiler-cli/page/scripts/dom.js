// Builds elements. Strings always become text nodes, so no name is ever read as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} selector */
export function part(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} selector */
export function field(selector) {
  return /** @type {HTMLInputElement} */ (part(selector));
}

/**
 * @param {Node | string} content
 * @param {() => void} action
 * @param {Attributes} attributes A `data-key` lets the button keep the focus when its part is drawn again.
 */
export function button(content, action, attributes = { class: "link" }) {
  const node = element("button", attributes, content);
  node.onclick = action;
  return node;
}

/** @param {string} text A sentence with names between backticks. */
export function sentence(text) {
  return text.split(/`([^`]*)`/).map((piece, place) => (place % 2 ? element("code", {}, piece) : piece));
}

/**
 * Shows a section, and lists it at the top.
 * @param {string} id
 * @param {string} label
 */
export function section(id, label) {
  const found = part(`#${id}`);
  found.hidden = false;
  found.dataset.label = label;
  return found;
}

/**
 * Slices side by side.
 * @param {[share: number, colour: string][]} slices
 */
export function gauge(slices) {
  const slice = (/** @type {[number, string]} */ [share, colour]) =>
    element("span", { style: `width:${100 * Math.min(share || 0, 1)}%;background:${colour}` });
  return element("span", { class: "gauge" }, ...slices.map(slice));
}

/** @param {string} colour */
export function swatch(colour) {
  return element("span", { class: "swatch", style: `background:${colour}` });
}

/** @type {Map<Element, () => void>} */
const painters = new Map();

/**
 * Replaces the content of `holder` with a drawing, now and whenever the window's width changes.
 * @param {HTMLElement} holder It must be in the page already.
 * @param {(width: number) => Node} draw
 */
export function paint(holder, draw) {
  const painter = () => holder.replaceChildren(draw(holder.clientWidth));
  for (const known of painters.keys()) if (!known.isConnected) painters.delete(known);
  painters.set(holder, painter);
  painter();
}

export function repaint() {
  for (const painter of painters.values()) painter();
}
