"""Draws docs/images/cost.svg from the tables of docs/performance.md, so that the two cannot disagree.

It needs matplotlib.
"""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
# The heading of each table of other profilers, and the start of rtau's own row for that case.
PANELS = {"Enter and exit": "Enter and exit, full", "Added to an MPI call": "Added to an MPI call, with"}

Row = list[str]


def read_tables() -> list[list[Row]]:
    blocks = (DOCS / "performance.md").read_text().split("\n\n")
    tables = [block.splitlines() for block in blocks if block.startswith("|")]
    return [[[cell.strip() for cell in line.strip("|").split("|")] for line in table] for table in tables]


def main() -> None:
    tables = read_tables()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "rtau", "font.family": "sans-serif"})
    others = [next(table[2:] for table in tables if table[0][0] == title) for title in PANELS]
    heights = [len(rows) + 1 for rows in others]
    figure, panels = plt.subplots(2, figsize=(8, 4.6), sharex=True, height_ratios=heights, layout="constrained")
    for panel, (title, own_start), rows in zip(panels, PANELS.items(), others, strict=True):
        own = next(row for table in tables for row in table if row[0].startswith(own_start))
        names = ["rtau"] + [row[0].replace("`", "") for row in rows]
        ratios = [row[1] for row in [own, *rows]]
        lengths = [float(ratio) - 1 for ratio in ratios]
        bars = panel.barh(names, lengths, left=1, color=["#1f6feb"] + ["#9aa4af"] * len(rows))
        panel.bar_label(bars, [f"{ratio}x" for ratio in ratios], padding=3)
        panel.set(xscale="log", xlim=(1, 1000))
        panel.set_title(title, loc="left")
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Cost as a multiple of two clock reads (logarithmic)")
    figure.savefig(DOCS / "images" / "cost.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
