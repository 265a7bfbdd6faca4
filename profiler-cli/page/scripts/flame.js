// The flame graph, with the root at the top.

import { colouring } from "./colours.js";
import { element, field, matcher, offer, part } from "./dom.js";
import { amount, counted, member, percent, quantity, spreadLines } from "./format.js";
import { explain, hideTooltip } from "./tooltip.js";

/** @import { Frame, Page, Size, View } from "./data.js" */
/** @typedef {{frame: Frame, depth: number, left: number, width: number, role: Role}} Placed */
/** @typedef {"frame" | "caller" | "rest"} Role A rest stands for those of its frame's callees that are not drawn. */

const frameHeight = 24;
/** A narrower frame, as a share of the width, appears only after zooming in. */
const narrowestFrame = 0.001;

/**
 * @param {Frame[]} frames
 * @param {(frame: Frame) => Size} size
 * @param {Frame | null} zoom The frame that fills the width.
 * @returns {Placed[]}
 */
function placeFrames(frames, size, zoom) {
  const callerOf = (/** @type {Frame} */ frame) => (frame.parent === null ? null : frames[frame.parent]);
  /** @type {Map<Frame | null, Frame[]>} */
  const callees = new Map([null, ...frames].map((frame) => [frame, []]));
  // Ordered by the mean, so that a frame keeps its neighbours when one rank is shown.
  for (const frame of [...frames].sort((a, b) => b.inclusive[1] - a.inclusive[1]))
    callees.get(callerOf(frame))?.push(frame);

  const callers = [];
  for (let frame = zoom; frame; frame = callerOf(frame)) callers.unshift(frame);
  /** @type {Placed[]} */
  const placed = callers.map((frame, depth) => ({
    frame,
    depth,
    left: 0,
    width: 1,
    role: frame === zoom ? "frame" : "caller",
  }));

  const pending = [{ frame: zoom, depth: callers.length - 1, left: 0, width: 1 }];
  for (const caller of pending) {
    const below = callees.get(caller.frame) ?? [];
    const [inclusive, exclusive] = caller.frame ? size(caller.frame) : [0, 0];
    // Callees can add up to more than their caller in a profile with merged paths.
    const scale =
      caller.width /
      (Math.max(
        inclusive,
        below.reduce((sum, frame) => sum + size(frame)[0], 0),
      ) || 1);
    const depth = caller.depth + 1;
    let { left } = caller;
    for (const frame of below) {
      const place = { frame, depth, left, width: scale * size(frame)[0] };
      if (place.width < narrowestFrame) continue;
      left += place.width;
      placed.push({ ...place, role: "frame" });
      pending.push(place);
    }
    const width = caller.left + scale * (inclusive - exclusive) - left;
    if (caller.frame && width >= narrowestFrame) placed.push({ frame: caller.frame, depth, left, width, role: "rest" });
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
 * @param {View} view
 * @param {Frame} frame
 * @returns {[string, string][]}
 */
function handoverLines(view, { handed_over: parts }) {
  if (!parts) return [];
  return [
    [view.is_wall_clock ? "Wall time on the main thread" : "On the main thread", amount(view, parts[0])],
    ["Handed to workers, summed", amount(view, parts[1])],
  ];
}

/** @param {View} view */
function flameCaption(view) {
  const { frames, frames_left_out: narrow, unrooted_paths: unrooted } = view;
  const sentences = [];
  if (frames.length) sentences.push(`${quantity(view)}, inclusive. Click a frame to zoom.`);
  if (view.by_phase) sentences.push("Under each phase, its timers stand side by side with their exclusive values.");
  if (frames.some((frame) => frame.handed_over))
    sentences.push(
      view.all_threads
        ? "Workers stand under the function that launched them, whose frame includes their work."
        : "The view summed over threads shows workers under the function that launched them.",
    );
  if (narrow) sentences.push(`Left out to keep the page small: ${counted(narrow, "narrower call path")}.`);
  if (unrooted)
    sentences.push(`Not drawn: ${counted(unrooted, "path")} without the root (phases, or TAU_CALLPATH_DEPTH).`);
  return sentences.join(" ") || "This profile has no call paths. Run the program with TAU_CALLPATH=1.";
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {(timer: number) => void} choose
 */
export function showFlame(page, view, choose) {
  const colour = colouring(page, view);
  const search = field("#flame-search");
  const severalRanks = view.bins.length > 1;
  /** @type {[string, (frame: Frame) => Size][]} */
  const sizes = [
    [`Mean over ${member.many}`, (frame) => [frame.inclusive[1], frame.exclusive]],
    [`Busiest ${member.one} (${view.busiest_rank})`, (frame) => frame.busiest],
  ];
  let size = sizes[0][1];
  /** @type {Frame | null} */
  let zoom = null;

  /** @param {Frame | null} frame */
  function zoomTo(frame) {
    zoom = frame;
    hideTooltip();
    draw();
  }

  function draw() {
    const matches = matcher(search);
    const total = view.frames.reduce((sum, frame) => sum + (frame.parent === null ? size(frame)[0] : 0), 0);
    const pixels = part("#frames").clientWidth;
    const placed = placeFrames(view.frames, size, zoom);
    const buttons = placed.map(({ frame, depth, left, width, role }) => {
      const { name, short } = page.timers[frame.timer];
      const style = `top:${depth * frameHeight}px;left:${100 * left}%;width:${100 * width}%`;
      if (role === "rest") {
        const title = "Callees that are too narrow to draw, or left out";
        return element("div", { class: "clip rest", style, title }, frameLabel("other callees", width * pixels));
      }
      const button = element(
        "button",
        { class: `clip ${role}`, style, "aria-label": short },
        frameLabel(short, width * pixels),
      );
      button.style.background = colour(frame.timer);
      button.classList.toggle("unmatched", !matches(name));
      button.onclick = () => {
        choose(frame.timer);
        zoomTo(frame);
      };
      explain(button, () => ({
        title: name,
        lines: [
          ["Share of the whole", percent(size(frame)[0], total)],
          [severalRanks ? `On ${member.one} ${view.busiest_rank}` : "Inclusive", amount(view, frame.busiest[0])],
          ...(severalRanks ? spreadLines(view, frame.inclusive) : []),
          ...handoverLines(view, frame),
        ],
      }));
      return button;
    });
    part("#frames").replaceChildren(...buttons);
    part("#frames").style.height = `${(1 + Math.max(-1, ...placed.map(({ depth }) => depth))) * frameHeight}px`;
    part("#flame-reset").hidden = !zoom;
  }

  part("#flame-caption").textContent = flameCaption(view);
  search.hidden = !view.frames.length;
  search.oninput = draw;
  part("#flame-reset").onclick = () => zoomTo(null);
  offer(part("#flame-choice"), sizes.slice(0, severalRanks && view.frames.length ? 2 : 1), (picked) => {
    size = picked;
    draw();
  });
}
