"""The chart of the speed suite that the README shows."""

from collections.abc import Mapping, Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.report import DOCS

_COLOURS = ("#1f5fa8", "#8db8e6", "#c9ddf2")


def draw(speed_ups: Mapping[int, Mapping[str, float | None]], peers: Sequence[str], hardware: str) -> None:
    """One bar for each model and thread count."""
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(speed_ups)
    for index, (threads, ratios) in enumerate(speed_ups.items()):
        bars = axes.barh(
            [row - 0.4 + (index + 0.5) * height for row in range(len(ratios))],
            [ratio or float("nan") for ratio in ratios.values()],
            height,
            color=_COLOURS[index % len(_COLOURS)],
            label=f"{threads} thread{'s' * (threads > 1)}",
        )
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
        axes.set_yticks(range(len(ratios)), list(ratios))
    axes.axvline(1, color="#c0392b", linewidth=1, label="the fastest peer")
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(hardware.replace("`", ""), fontsize=8)
    figure.suptitle(f"Speed-up over the fastest of {', '.join(peers)}", fontsize=11)
    figure.legend(loc="outside lower center", ncols=len(speed_ups) + 1, frameon=False)
    (DOCS / "images").mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None})
