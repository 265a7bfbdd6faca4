// One rank or thread beside another.

import { addCourse, workLabel } from "./course.js";
import { element, field, gauge, part, section } from "./dom.js";
import { amount, capitalised, counted, member, roughCount, signed } from "./format.js";
import { grid } from "./grid.js";
import { rosterOf } from "./roster.js";
import { bindField, matcher, numberSetting, setting, watch } from "./state.js";
import { currentView, timerLink } from "./views.js";

/** @import { Page, View } from "./data.js" */
/** @import { Member, Roster } from "./roster.js" */

const lookupKeys = ["rank", "thread", "other", "other-thread"];

/**
 * The member that two fields name, or why there is none.
 * @param {Roster} roster
 * @param {string[]} keys Those of the rank and of the thread.
 * @param {number[]} defaults For empty fields.
 */
function typedMember(roster, keys, defaults) {
  const typed = keys.map((key) => setting(key)?.trim());
  const [rank, thread] = keys.map((key, place) => (typed[place] ? numberSetting(key) : defaults[place]));
  keys.forEach((key, place) => (field(`#${key}`).placeholder = `${defaults[place]}`));
  const ofRank = roster.members.filter((one) => one.rank === rank);
  const [first, last] = [roster.members[0], roster.members[roster.members.length - 1]];
  if (!ofRank.length) return `There is no ${member.one} ${typed[0]}. They go from ${first.rank} to ${last.rank}.`;
  const found = ofRank.find((one) => one.thread === (roster.packed.sums_workers && thread ? 1 : thread));
  const highest = ofRank[ofRank.length - 1].thread;
  return (
    found ??
    (typed[1] ? `${capitalised(member.one)} ${rank} has no thread ${typed[1]}. Its highest is ${highest}.` : ofRank[0])
  );
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {Roster} roster
 * @param {Member[]} pair
 */
function comparison(page, view, roster, pair) {
  const matches = matcher();
  const hasCalls = roster.packed.measures > 1;
  const totals = ["Work", "In MPI", "Waiting for other threads, or idle"].map((label, place) => ({
    name: element("strong", {}, label),
    values: pair.map((who) => [roster.totals(who)[place]]),
  }));
  const shown = roster.packed.timers.flatMap((timer, column) => {
    const known = page.timers[timer];
    if (!known || ["startup", "routine"].includes(known.kind) || !matches(known.name)) return [];
    return [{ name: timerLink(page, timer), values: pair.map((who) => roster.measures(who, column)) }];
  });
  const weight = (/** @type {{values: number[][]}} */ { values: [own, other] }) =>
    Math.abs(own[0] - other[0]) + 0.01 * own[0];
  const rows = [...totals, ...shown.sort((a, b) => weight(b) - weight(a))];
  const longest = Math.max(...rows.flatMap(({ values }) => values.map(([exclusive]) => exclusive)));
  const lines = rows
    .filter(({ values }) => values.flat().some(Boolean))
    .map(({ name, values }) => {
      const exclusive = values.map(([value]) => value);
      const bars = exclusive.map((value, side) => gauge([[value / longest, side ? "#a9b0ba" : "#5b9be0"]]));
      /** @type {(place: number, format: (value: number) => string) => string} */
      const both = (place, format) =>
        values.some((all) => all[place]) ? values.map((all) => format(all[place])).join(" / ") : "";
      return [
        name,
        ...exclusive.map((value) => amount(view, value)),
        signed(view, Number((exclusive[0] - exclusive[1]).toPrecision(4))),
        element("span", { class: "pair" }, ...bars),
        ...(hasCalls ? [both(1, (value) => amount(view, value)), both(2, roughCount)] : []),
      ];
    });
  const names = pair.map((who) => capitalised(roster.name(who)));
  return grid(["Timer", ...names, "Difference", "", ...(hasCalls ? ["Inclusive", "Calls"] : [])], lines);
}

/**
 * @param {Page} page
 * @param {number} rank
 */
function courseOfRank({ course, views }, rank) {
  const holder = part("#lookup-course");
  if (!course || views[0].bins.length < 2) return;
  holder.append(element("h3", {}, `Rank ${rank}'s main thread over time`));
  /** @type {import("./course.js").Part[]} A rank cannot tell by itself how much of its time in MPI was waiting. */
  const parts = [
    [workLabel(views), [0]],
    ["MPI", [1, 2]],
    ["files", [3]],
  ];
  if (course.ranks[rank]) addCourse(holder, course.bin_us, course.ranks[rank], parts, "Memory");
  else
    holder.append(
      element(
        "p",
        { class: "quiet" },
        "In a job this large, the page has that only for the busiest and the least busy rank of each bar.",
      ),
    );
}

/** @param {Page} page */
export function showLookup(page) {
  const first = rosterOf(page, 0);
  if (!first || first.members.length < 2) return;
  section("lookup", "Look up");
  for (const label of document.querySelectorAll("#lookup .member")) label.textContent = member.one;
  for (const label of document.querySelectorAll("#lookup .thread")) label.toggleAttribute("hidden", !first.hasWorkers);
  lookupKeys.forEach(bindField);

  watch(["view", "search", ...lookupKeys], () => {
    const view = currentView(page);
    const roster = rosterOf(page, view.metric_index) ?? first;
    for (const holder of ["#lookup-table", "#lookup-course"]) part(holder).replaceChildren();
    const blamed = page.verdict.findings.find(({ rank }) => roster.members.some((one) => one.rank === rank))?.rank;
    const own = typedMember(roster, lookupKeys.slice(0, 2), [blamed ?? page.views[0].busiest_rank, 0]);
    if (typeof own === "string") return void (part("#lookup-caption").textContent = own);
    const typical = roster.typical(own) ?? own;
    const other = typedMember(roster, lookupKeys.slice(2), [typical.rank, typical.thread]);
    if (typeof other === "string") return void (part("#lookup-caption").textContent = other);

    const [left, right] = [own, other].map((who) => {
      const host = page.hosts.findLast(([rank]) => rank <= who.rank)?.[1];
      return `${roster.name(who)}${host ? ` on ${host}` : ""}`;
    });
    const all = new Set(page.views.flatMap(({ rows }) => rows.map(({ timer }) => timer)));
    const { timers, sums_workers: isSummed } = roster.packed;
    part("#lookup-caption").textContent =
      `${capitalised(left)}, beside ${right}${other === typical && roster.members.length > 2 ? ", which has the median load" : ""}. ` +
      `Exclusive ${view.is_wall_clock ? "time" : view.metric}, the largest difference first.` +
      (timers.length < all.size
        ? ` The page has room for the largest ${counted(timers.length, "timer")} of each.`
        : "") +
      (isSummed ? ` There are too many threads to keep apart, so each ${member.one}'s workers are summed.` : "");
    part("#lookup-table").append(comparison(page, view, roster, [own, other]));
    courseOfRank(page, own.rank);
  });
}
