// Which view of a run is shown, and which timer is chosen in it.

import { button, element, field } from "./dom.js";
import { go, numberSetting, reveal, watch } from "./state.js";

/** @import { Page, View } from "./data.js" */

/** @param {Page} page */
export function currentView(page) {
  return page.views[numberSetting("view") ?? 0] ?? page.views[0];
}

/**
 * Until the reader chooses, it is the one that the verdict blames, or else the one with the most work.
 * @param {Page} page
 */
export function chosenTimer(page) {
  const chosen = numberSetting("timer");
  if (chosen !== undefined && page.timers[chosen]) return chosen;
  const { rows } = page.views[0];
  const blamed = rows.find((row) => row.timer === page.verdict.findings[0]?.timer);
  const computing = rows.filter((row) => page.timers[row.timer].kind === "compute");
  return (blamed ?? computing.sort((a, b) => b.exclusive[2] - a.exclusive[2])[0] ?? rows[0])?.timer ?? -1;
}

/**
 * A name that leads to its timer, in a view that has it: some run on worker threads alone.
 * @param {Page} page
 * @param {number} timer
 * @param {string} [text]
 */
export function timerLink(page, timer, text) {
  const known = page.timers[timer];
  if (!known) return element("span", {}, text ?? "");
  const show = () => {
    const current = currentView(page);
    const candidates = [
      current,
      ...page.views.filter((view) => view.metric_index === current.metric_index),
      ...page.views,
    ];
    const view = candidates.find(({ rows }) => rows.some((row) => row.timer === timer)) ?? current;
    reveal("spread", { timer, view: page.views.indexOf(view) || null });
  };
  return button(text ?? known.short, show, { class: "link name", title: known.name });
}

/** @param {Page} page */
export function offerViews(page) {
  const choice = field("#view-choice");
  const label = (/** @type {View} */ view) =>
    `${view.is_wall_clock ? "Time" : view.metric}, ${view.all_threads ? "all threads" : "main threads"}`;
  choice.append(...page.views.map((view, value) => element("option", { value }, label(view))));
  choice.hidden = page.views.length < 2;
  choice.onchange = () => go({ view: Number(choice.value) || null });
  watch(["view"], () => (choice.value = `${page.views.indexOf(currentView(page))}`));
}
