// A flame graph, with the root at the top. It knows nothing of what its frames measure.

import { button, element, paint, part } from "./dom.js";
import { count, sum } from "./format.js";
import { panel } from "./grid.js";
import { go, isSearching, matchCounts, matcher, numberSetting, setting } from "./state.js";
import { explain, hideTooltip } from "./tooltip.js";

/** @import { Size } from "./data.js" */
/** @import { Changes } from "./state.js" */
/** @import { Tip } from "./tooltip.js" */

/**
 * @typedef {object} FlameFrame
 * @property {string} key What the address calls it.
 * @property {number | null} parent Each frame comes after its caller.
 * @property {string} name
 * @property {string} short
 * @property {Size} size
 * @property {number} order Callees stand by this, the largest first.
 * @property {string} colour
 * @property {() => Tip["lines"]} lines
 * @property {Changes} changes What choosing it changes besides the zoom.
 *
 * @typedef {{frame: number, depth: number, left: number, width: number, rest?: number}} Placed
 * With a `rest`, it stands for the frame's callees from that one on.
 */

const frameHeight = 24;
/** In pixels. */
const narrowestFrame = 3;
/** An opened rest shows so many callees, and keeps this share for the others. */
const [calleesAtOnce, furtherRest] = [24, 0.1];
const matchesListed = 50;

/**
 * @param {FlameFrame[]} frames
 * @param {number} frame
 */
function pathTo(frames, frame) {
  const path = [];
  for (let at = frame; at >= 0; at = frames[at].parent ?? -1) path.unshift(at);
  return path;
}

/**
 * @param {FlameFrame[]} frames
 * @param {Map<number, number[]>} callees The roots are those of -1.
 * @param {number} zoom The frame that fills the width, or -1.
 * @param {number | undefined} from The first of its callees to show, if its rest is opened.
 * @param {number} narrowest As a share of the width.
 */
function placeFrames(frames, callees, zoom, from, narrowest) {
  /** @type {Placed[]} */
  const placed = pathTo(frames, zoom).map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  const pending = [{ frame: zoom, depth: placed.length - 1, left: 0, width: 1 }];
  for (const caller of pending) {
    const all = callees.get(caller.frame) ?? [];
    const isOpened = caller.frame === zoom && from !== undefined;
    const below = isOpened ? all.slice(from, from + calleesAtOnce) : all;
    const widths = below.map((frame) => frames[frame].size[0]);
    const [inclusive, exclusive] = isOpened || caller.frame < 0 ? [sum(widths), 0] : frames[caller.frame].size;
    const hasMore = isOpened && from + calleesAtOnce < all.length;
    // Callees can add up to more than their caller in a profile with merged paths.
    const scale = (caller.width - (hasMore ? furtherRest : 0)) / (Math.max(inclusive, sum(widths)) || 1);
    const depth = caller.depth + 1;
    let { left } = caller;
    let rest = hasMore ? from + calleesAtOnce : all.length;
    below.forEach((frame, place) => {
      const box = { frame, depth, left, width: scale * widths[place] };
      if (box.width >= narrowest) {
        left += box.width;
        placed.push(box);
        pending.push(box);
      } else if (box.width > 0) rest = Math.min(rest, (isOpened ? from : 0) + place);
    });
    const room = caller.left + caller.width - left;
    const needed = caller.left + scale * (inclusive - exclusive) + (hasMore ? furtherRest : 0) - left;
    // However little the hidden callees of the zoomed frame have, they can be reached.
    const width = caller.frame === zoom && rest < all.length ? Math.max(needed, 4 * narrowest) : needed;
    if (width >= narrowest)
      placed.push({ frame: caller.frame, depth, left: left - Math.max(0, width - room), width, rest });
  }
  return placed;
}

/**
 * In a narrow frame the function says more than its modules.
 * @param {string} name
 * @param {number} pixels
 */
function frameLabel(name, pixels) {
  const letters = pixels / 7;
  if (letters < 3) return "";
  return name.length <= letters ? name : name.replace(/^.*::(?=\w)/, "");
}

/**
 * @param {FlameFrame[]} frames
 * @param {number} frame
 * @param {number | null} from
 */
function zoomTo(frames, frame, from = null) {
  hideTooltip();
  go({ ...frames[frame]?.changes, zoom: frames[frame]?.key ?? null, from });
}

/**
 * Lists the matches, since many are too narrow to see. Gives them, and the frames that have any below them.
 * @param {FlameFrame[]} frames
 * @param {(value: number) => string} format
 */
function findFrames(frames, format) {
  const matches = matcher();
  const found = isSearching() ? [...frames.keys()].filter((frame) => matches(frames[frame].name)) : [];
  found.sort((a, b) => frames[b].size[0] - frames[a].size[0]);
  const rows = found.slice(0, matchesListed).map((frame) => {
    const path = pathTo(frames, frame).slice(-3);
    const show = () => {
      zoomTo(frames, frame);
      part("#flame").scrollIntoView();
    };
    const link = button(path.map((at) => frames[at].short).join(" › "), show, { class: "link name" });
    return [link, format(frames[frame].size[0])];
  });
  const remark = `${count(found.length)} in all, the widest first. A dashed frame has one below it.`;
  panel(part("#flame-found"), ["Matching frames", remark], ["Path", "Inclusive"], rows);
  matchCounts.set("flame", found.length);
  return { found: new Set(found), holders: new Set(found.flatMap((frame) => pathTo(frames, frame))) };
}

/**
 * Draw it again when `zoom`, `from` or `search` changes.
 * @param {FlameFrame[]} frames
 * @param {(value: number) => string} format
 */
export function drawFlame(frames, format) {
  /** @type {Map<number, number[]>} */
  const callees = new Map([-1, ...frames.keys()].map((frame) => [frame, []]));
  for (const frame of [...frames.keys()].sort((a, b) => frames[b].order - frames[a].order)) {
    callees.get(frames[frame].parent ?? -1)?.push(frame);
  }
  const zoom = frames.findIndex(({ key }) => key === setting("zoom"));
  const from = zoom >= 0 || !setting("zoom") ? numberSetting("from") : undefined;
  const { found, holders } = findFrames(frames, format);

  /** @type {(box: Placed, pixels: number) => HTMLElement} */
  const draw = ({ frame, depth, left, width, rest }, pixels) => {
    const style = `top:${depth * frameHeight}px;left:${100 * left}%;width:${100 * width}%`;
    const hidden = rest === undefined ? [] : (callees.get(frame) ?? []).slice(rest);
    if (rest !== undefined && !hidden.length) {
      const title = "Callees that are left out to keep the page small";
      return element("div", { class: "clip rest", style, title }, frameLabel("left out", width * pixels));
    }
    const label = hidden.length ? `${count(hidden.length)} more` : frames[frame].short;
    const attributes = { class: "clip", style, "aria-label": label, "data-key": `frame ${frame} ${rest}` };
    const node = button(frameLabel(label, width * pixels), () => zoomTo(frames, frame, rest), attributes);
    const holds = hidden.length ? hidden.some((callee) => holders.has(callee)) : holders.has(frame);
    if (hidden.length) node.classList.add("rest");
    else if (found.size) node.classList.add(found.has(frame) ? "match" : "unmatched");
    else node.style.background = frames[frame].colour;
    node.classList.toggle("holder", holds && Boolean(hidden.length || !found.has(frame)));
    /** @type {() => Tip} */
    const describe = () =>
      hidden.length
        ? {
            title: `${label}, too narrow to draw`,
            lines: [["Inclusive", format(sum(hidden.map((at) => frames[at].size[0])))]],
          }
        : { title: frames[frame].name, lines: frames[frame].lines() };
    explain(node, describe);
    return node;
  };
  paint(part("#frames"), (pixels) => {
    const placed = placeFrames(frames, callees, zoom, from, narrowestFrame / pixels);
    part("#frames").style.height = `${(1 + Math.max(-1, ...placed.map(({ depth }) => depth))) * frameHeight}px`;
    const all = new DocumentFragment();
    all.append(...placed.map((box) => draw(box, pixels)));
    return all;
  });

  const values = frames[zoom]?.lines().map(([label, value]) => ` · ${label}: ${value}`) ?? [];
  const opened = from === undefined ? "" : ` · Only some of its narrow callees are shown, enlarged.`;
  const caption = element("span", { class: "quiet" }, ...values, opened);
  part("#flame-zoomed").replaceChildren(...(zoom < 0 ? [] : [element("strong", {}, frames[zoom].short), caption]));
  part("#flame-reset").hidden = zoom < 0 && from === undefined;
  part("#flame-reset").onclick = () => zoomTo(frames, -1);
}
