// Reads the embedded data and connects the parts of the page.

import { showCalls } from "./calls.js";
import { showChange } from "./change.js";
import { showCourse } from "./course.js";
import { showCurves } from "./curves.js";
import { button, element, part, repaint } from "./dom.js";
import { count, member } from "./format.js";
import { showLookup } from "./lookup.js";
import { showMatrix } from "./matrix.js";
import { showMetadata } from "./metadata.js";
import { showRanks } from "./ranks.js";
import { showSheet } from "./sheets.js";
import { bindField, followAddress, isSearching, matchCounts, reveal, watch } from "./state.js";
import { showTable } from "./table.js";
import { showTimer } from "./timer.js";
import { hideTooltip } from "./tooltip.js";
import { showVerdict } from "./verdict.js";
import { offerViews, timerLink } from "./views.js";

/** @import { DiffPage, Page, ScalingPage } from "./data.js" */

/** @param {Page} page */
function showRun(page) {
  Object.assign(member, page.member);
  offerViews(page);
  showLookup(page);
  if (page.views[0].bins.length > 1) showRanks(page);
  showTable(page);
  showTimer(page);
  showCalls(page);
  showCourse(page);
  showMatrix(page.matrix);
  showMetadata(page.metadata);
  showVerdict(page);
}

/** Lists the sections, and during a search how many matches each has. */
function showLinks() {
  const sections = [...document.querySelectorAll("section")].filter(({ hidden }) => !hidden);
  const matchesIn = (/** @type {HTMLElement} */ { id }) => (isSearching() && matchCounts.get(id)) || 0;
  watch(["search"], () => {
    const links = sections.map((one) => {
      const link = button(one.dataset.label ?? "", () => reveal(one.id));
      if (matchesIn(one)) link.append(element("span", { class: "badge" }, count(matchesIn(one))));
      return link;
    });
    part("#links").replaceChildren(...links);
  });
  bindField("search");
  part("#search").addEventListener("input", () => {
    const matching = sections.filter(matchesIn);
    const isInSight = (/** @type {HTMLElement} */ one) => {
      const { top, bottom } = one.getBoundingClientRect();
      return top < innerHeight / 2 && bottom > innerHeight / 3;
    };
    if (!matching.some(isInSight)) matching[0]?.scrollIntoView();
  });
}

/** @param {Page | DiffPage | ScalingPage} page */
function showPage(page) {
  document.title = `${page.title} · rtau`;
  part("#title").textContent = page.title;
  part("#subtitle").textContent = page.subtitle;
  part("#footer").textContent = `Made by ${page.generator}.`;
  for (const sheet of page.sheets) {
    showSheet(sheet, (timer, text) => (page.kind === "run" ? timerLink(page, timer, text) : text));
  }
  if (page.kind === "run") showRun(page);
  else if (page.kind === "diff") showChange(page);
  else showCurves(page);
  showLinks();

  let width = part("main").clientWidth;
  const fit = () => {
    document.documentElement.style.scrollPaddingTop = `${part("nav").offsetHeight + 4}px`;
    if (width === part("main").clientWidth) return;
    width = part("main").clientWidth;
    hideTooltip();
    repaint();
  };
  repaint();
  fit();
  addEventListener("resize", fit);
  addEventListener("pointerdown", hideTooltip, true);
  addEventListener("keydown", ({ key }) => key === "Escape" && hideTooltip());
  followAddress();
}

showPage(JSON.parse(part("#data").textContent));
