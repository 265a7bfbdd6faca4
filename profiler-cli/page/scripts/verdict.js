// The top of the page. It shows whatever sentences it is given, and links each finding to its evidence.

import { button, element, gauge, part, section, sentence } from "./dom.js";
import { capitalised, member } from "./format.js";
import { reveal } from "./state.js";
import { timerLink } from "./views.js";

/** @import { Finding, Page, Verdict } from "./data.js" */

/** @param {Verdict["efficiencies"][number]} factor */
function efficiencyRow({ depth, label, value, meaning, fraction }) {
  const colour = fraction >= 0.8 ? "#4fae7b" : fraction >= 0.6 ? "#e3b23c" : "#e0645a";
  const name = element("span", { style: `padding-left:${16 * depth}px` }, label);
  const cells = [name, element("span", { class: "value" }, value), gauge([[fraction, colour]])];
  return element("div", { class: `depth-${depth}` }, ...cells, element("span", { class: "quiet" }, meaning));
}

/**
 * @param {Page} page
 * @param {Finding} finding
 */
function evidence(page, { timer, rank, sections }) {
  /** @type {(Node | string)[]} */
  const links = timer === null ? [] : [timerLink(page, timer)];
  if (rank !== null && !part("#lookup").hidden) {
    const changes = { rank, thread: null, other: null, "other-thread": null };
    links.push(button(`${capitalised(member.one)} ${rank} beside a typical one`, () => reveal("lookup", changes)));
  }
  for (const { id, dataset } of sections.map((name) => part(`#${name}`))) {
    if (dataset.label) links.push(button(dataset.label, () => reveal(id, { search: null })));
  }
  return links.length
    ? [element("p", { class: "evidence" }, element("span", { class: "quiet" }, "Evidence:"), ...links)]
    : [];
}

/**
 * The other sections must be shown already.
 * @param {Page} page
 */
export function showVerdict(page) {
  const { headline, figures, efficiencies, findings, notes } = page.verdict;
  section("verdict", "Verdict");
  part("#headline").append(...sentence(headline));
  for (const { label, value, meaning } of figures) {
    const details = [element("dd", { class: "value" }, value), element("dd", { class: "quiet" }, meaning)];
    part("#figures").append(element("div", {}, element("dt", {}, label), ...details));
  }
  part("#efficiencies").append(...efficiencies.map(efficiencyRow));
  for (const finding of findings) {
    const item = element("li", {}, element("strong", {}, ...sentence(finding.headline)));
    item.append(...finding.details.map((detail) => element("p", {}, ...sentence(detail))));
    if (finding.saving) item.append(element("p", { class: "saving" }, finding.saving));
    item.append(...evidence(page, finding));
    part("#findings").append(item);
  }
  part("#notes").append(...notes.map((note) => element("li", {}, ...sentence(note))));
}
