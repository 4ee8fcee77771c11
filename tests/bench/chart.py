"""The picture in docs/performance.md."""

from pathlib import Path

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from bench.measure import Row


def draw(rows: list[Row], path: Path) -> None:
    """A bar for each job that is raced against another tool."""
    races = [(f"{row.job}, against {row.peer}".replace("`", ""), *row.speeds)
             for row in reversed(rows) if row.speeds]
    names, ratios, required = zip(*races)
    figure = Figure(figsize=(9, 1 + 0.35 * len(races)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, ratios, color="#4c9ad4"), fmt="%.1fx", padding=4)
    axes.plot([each or None for each in required], names, "k|", markersize=14, label="required")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set(xlim=(0.9, 1.5 * max(ratios)), xlabel="as fast as the other tool")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "barge"}):
        figure.savefig(path, metadata={"Date": None})
