// Reads the embedded data and connects the parts of the page.

import { element, field, part, repaint } from "./dom.js";
import { showFlame } from "./flame.js";
import { capitalised, member, quantity } from "./format.js";
import { showKernel } from "./kernel.js";
import { showMatrix } from "./matrix.js";
import { showMetadata } from "./metadata.js";
import { showRanks } from "./ranks.js";
import { showSpread } from "./spread.js";
import { showTable } from "./table.js";
import { hideTooltip } from "./tooltip.js";
import { showVerdict } from "./verdict.js";

/** @import { Page, View } from "./data.js" */

/**
 * @param {Page} page
 * @param {View} view
 * @returns {(timer: number) => void} Chooses a timer and scrolls to its chart.
 */
function showView(page, view) {
  /** @param {number} timer */
  const choose = (timer) => {
    markRow(timer);
    plotSpread(timer);
  };
  /** @param {number} timer */
  const reveal = (timer) => {
    choose(timer);
    part("#spread").scrollIntoView({ block: "nearest" });
  };
  const markRow = showTable(page, view, choose);
  const plotSpread = showSpread(page, view);
  showRanks(page, view, reveal);
  showFlame(page, view, choose);

  const blamed = view.rows.find((row) => row.timer === page.verdict.findings[0]?.timer);
  const computing = view.rows.filter((row) => page.timers[row.timer].kind === "compute");
  const mostUneven = computing.sort((a, b) => b.excess - a.excess)[0];
  choose((blamed ?? mostUneven ?? view.rows[0])?.timer ?? -1);
  return reveal;
}

/** @param {Page} page */
function showPage(page) {
  Object.assign(member, page.member);
  part("#ranks-link").textContent = part("#ranks-heading").textContent = capitalised(member.many);
  document.title = `${page.title} · rtau`;
  part("#title").textContent = page.title;
  part("#subtitle").textContent = page.subtitle;
  part("#footer").textContent = `Made by ${page.generator}.`;

  const choice = field("#view-choice");
  choice.append(...page.views.map((view, value) => element("option", { value }, quantity(view))));
  choice.hidden = page.views.length < 2;
  let reveal = showView(page, page.views[0]);
  /** @param {number} index */
  const switchTo = (index) => {
    choice.value = `${index}`;
    reveal = showView(page, page.views[index]);
  };
  choice.onchange = () => switchTo(Number(choice.value));
  // A finding's timer may run on worker threads alone.
  showVerdict(page.verdict, (timer) => {
    switchTo(page.views.findIndex((view) => view.rows.some((row) => row.timer === timer)));
    reveal(timer);
  });
  showKernel(page.kernel);
  showMatrix(page.matrix);
  showMetadata(page.metadata);

  new ResizeObserver(repaint).observe(part("header"));
  addEventListener("scroll", hideTooltip);
}

showPage(JSON.parse(part("#data").textContent));
