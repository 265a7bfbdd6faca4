// The top of the page. It shows whatever sentences it is given.

import { element, part } from "./dom.js";
import { member } from "./format.js";

/** @param {string} text A sentence with names between backticks. */
function sentence(text) {
  return text.split(/`([^`]*)`/).map((piece, place) => (place % 2 ? element("code", {}, piece) : piece));
}

/**
 * @param {import("./data.js").Verdict} verdict
 * @param {(timer: number) => void} choose
 */
export function showVerdict({ headline, figures, findings, notes }, choose) {
  part("#headline").append(...sentence(headline));
  for (const { label, value, meaning } of figures) {
    const details = [element("dd", { class: "value" }, value), element("dd", { class: "quiet" }, meaning)];
    part("#figures").append(element("div", {}, element("dt", {}, label), ...details));
  }
  for (const { headline: claim, details, saving, timer } of findings) {
    const item = element("li", {}, element("strong", {}, ...sentence(claim)));
    if (saving) item.append(" ", element("span", { class: "quiet" }, `Could save up to ${saving}.`));
    item.append(...details.map((detail) => element("p", {}, ...sentence(detail))));
    if (timer !== null) {
      item.appendChild(element("button", { class: "link" }, `Show this timer over ${member.many}`)).onclick = () =>
        choose(timer);
    }
    part("#findings").append(item);
  }
  part("#notes").append(...notes.map((note) => element("li", {}, ...sentence(note))));
}
