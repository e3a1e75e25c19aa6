"""Line plots as SVG."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

Lines = dict[str, list[tuple[float, float]]]


def plot(path: Path, lines: Lines, x_label: str, y_label: str, log_x: bool = False, log_y: bool = False) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    colours: dict[str, str] = {}
    for name, points in lines.items():
        # The lines of one subject share a colour, and its second is dashed.
        subject = name.split(",")[0]
        style = "o--" if subject in colours else "o-"
        colour = colours.setdefault(subject, f"C{len(colours)}")
        axes.plot([x for x, _ in points], [y for _, y in points], style, color=colour, label=name)
    axes.set(xlabel=x_label, ylabel=y_label, xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
    if not log_y:
        axes.set_ylim(bottom=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "attestd"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
