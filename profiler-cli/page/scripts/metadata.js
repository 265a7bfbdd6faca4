// The table of metadata.

import { element, part, section } from "./dom.js";
import { counted } from "./format.js";
import { matchCounts, matcher, offer, watch } from "./state.js";

/** @param {import("./data.js").Page["metadata"]} ranks */
export function showMetadata(ranks) {
  section("metadata", "Metadata");
  watch(["metadata", "search"], () => {
    const { label, pairs } = offer(
      "#metadata-choice",
      "metadata",
      ranks.map((rank) => [rank.label, rank]),
    );
    const matches = matcher();
    const found = pairs.filter(([key, value]) => matches(`${key} ${value}`));
    const lines = found.map(([key, value]) => element("tr", {}, element("th", {}, key), element("td", {}, value)));
    part("#metadata-table tbody").replaceChildren(...lines);
    part("#metadata-caption").textContent = `${label}: ${counted(pairs.length, "key")}.`;
    matchCounts.set("metadata", found.length);
  });
}
