// Each timer's time as own work, kernel time and time off the CPU.

import { element, offer, part } from "./dom.js";
import { counted } from "./format.js";

/** @type {Record<string, string>} */
const kernelColours = {
  "Own work": "#5b9be0",
  Faults: "#a593e0",
  "System calls": "#5fc0a4",
  Interrupts: "#f3c557",
  Waiting: "#a9b0ba",
  Preempted: "#e8746a",
  Unsplit: "#b89b7a",
};

/** @param {import("./data.js").Page["kernel"]} kernel */
export function showKernel(kernel) {
  part("#kernel").hidden = part('nav a[href="#kernel"]').hidden = !kernel;
  if (!kernel) return;
  const colours = kernel.columns.map((column) => kernelColours[column]);
  const headings = kernel.columns.map((column, index) => {
    return element("th", { style: `border-bottom:3px solid ${colours[index]}` }, column);
  });
  part("#kernel thead").replaceChildren(element("tr", {}, element("th", {}, "Timer"), ...headings, element("th", {})));
  offer(
    part("#kernel-choice"),
    kernel.tables.map((table) => [table.label, table]),
    ({ label, rows, left_out }) => {
      const lines = rows.map(({ name, parts }) => {
        const slices = parts.map(([, share], index) => {
          return element("span", { style: `width:${100 * share}%;background:${colours[index]}` });
        });
        const cells = [name, ...parts.map(([time]) => time), element("div", { class: "split" }, ...slices)];
        return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
      });
      part("#kernel tbody").replaceChildren(...lines);
      const untraced = kernel.is_traced ? "" : " System calls and interrupts that were not recorded count as own work.";
      const remark = kernel.remark ? ` ${kernel.remark}` : "";
      const more = left_out ? ` Left out: ${counted(left_out, "smaller timer")}.` : "";
      part("#kernel-caption").textContent =
        `${label}: where the exclusive time went, as means over ranks.${untraced}${remark}${more}`;
    },
  );
}
