"""Draws the headline ratios."""

from pathlib import Path

from figures import Figure


def draw(figures: list[Figure], path: Path) -> None:
    import matplotlib as mpl

    mpl.use("agg")
    mpl.rcParams.update({"svg.hashsalt": "colfs", "svg.fonttype": "none"})
    from matplotlib import pyplot

    shown = [figure for figure in reversed(figures) if figure.charted]
    ratios = [figure.ratio or 0 for figure in shown]
    picture, axes = pyplot.subplots(figsize=(8, 1.2 + 0.36 * len(shown)), layout="constrained")
    colours = ["#3b7ea1" if figure.met else "#d08c3c" for figure in shown]
    bars = axes.barh([f"{f.name} ({f.peer})" for f in shown], ratios, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=4)
    goals = [figure.at_least or 0 for figure in shown]
    axes.scatter(goals, range(len(shown)), marker="|", s=260, color="black", label="target")
    axes.axvline(1, color="grey", linewidth=1, linestyle=":", label="the peer")
    axes.set_xlabel("times faster than the peer")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="best", frameon=False, markerscale=0.6)
    picture.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else {})
