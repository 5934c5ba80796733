"""Drawing a plot as SVG or PDF, without pyplot and whatever the user's own matplotlib style."""

import io
import re
import warnings
from math import ceil
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from querykin.study.report.page import Bars, Curves, Plot

_WIDTH, _PHONE_WIDTH = 7.4, 3.4
"""In inches. At the second, text keeps its size on a screen of 390 pixels."""
_LONGEST_LABEL = 36
# Okabe and Ito's colours suit colour-blind readers; the markers tell them apart in a grey print.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_MARKERS = "osD^vPX"
_CHANCE, _GREY, _INK, _GRID, _BAND = "random", "#8a9099", "#1f2430", "#e6e8ec", "#f5f6f8"
_THEMED = {_INK: "ink", _GRID: "rule", _BAND: "wash", "#ffffff": "paper", _COLOURS[0]: "accent"}
"""The colours that follow a page's light or dark theme, with their variables in page.css."""
_WIDER_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic")
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _GRID,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "legend.frameon": False,
}


def inline_svg(plot: Plot, for_phone: bool) -> str:
    """Return a plot as an element of a page, in the colours of the page's theme."""
    svg = render(plot, "svg", for_phone).decode()
    for colour, variable in _THEMED.items():  # only inside tags, as a label may hold anything
        svg = re.sub(rf"{colour}(?=[^<>]*>)", f"var(--{variable})", svg)
    # Every plot numbers its groups from 1, and ids must differ within a page.
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])


def render(plot: Plot, file_format: str, for_phone: bool = False) -> bytes:
    """Return a plot as the bytes of an SVG or PDF file. For a phone, its panels go one below the other."""
    installed = set(fontManager.get_font_names())
    fonts = ["sans-serif", *(name for name in _WIDER_FONTS if name in installed and file_format == "pdf")]
    style = _STYLE | {"font.family": fonts, "svg.hashsalt": f"{plot.name} {for_phone}"}
    undated = (
        {"CreationDate": None}
        if file_format == "pdf"
        else dict.fromkeys(["Date", "Creator", "Type", "Format"])
    )
    file = io.BytesIO()
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        if file_format == "svg":  # Its text stays text, for which the viewer finds a font.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        _figure(plot, for_phone).savefig(file, format=file_format, dpi=200, metadata=undated)
    return file.getvalue()


def _figure(plot: Plot, for_phone: bool) -> Figure:
    rows = [[panel] for row in plot.rows for panel in row] if for_phone else plot.rows
    names = list(dict.fromkeys(name for row in rows for panel in row for name in panel.series))
    longest = _LONGEST_LABEL // 2 if for_phone else _LONGEST_LABEL
    legend_columns = min(len(names), 6 if not for_phone else 3 if max(map(len, names)) < 10 else 2)
    legend_height = 0.12 + 0.18 * ceil(len(names) / legend_columns) if len(names) > 1 else 0
    heights = [max(map(_height, row)) for row in rows]
    figure = Figure(
        (_PHONE_WIDTH if for_phone else _WIDTH, sum(heights) + legend_height), layout="constrained"
    )
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, height_ratios=heights)
    # Panels that can be compared share their scales, whether they are side by side or stacked.
    for row, (first, *others) in zip(plot.rows, grid.reshape(len(plot.rows), -1), strict=True):
        for axes in others:
            if plot.same_scale:
                axes.sharex(first)
            if isinstance(row[0], Curves):
                axes.sharey(first)
    handles: dict[str, Artist] = {}
    for row, row_axes in zip(rows, grid, strict=True):
        for column, (panel, axes) in enumerate(zip(row, row_axes, strict=True)):
            axes.set(title=_label(panel.title, longest + 10), xlabel=_label(panel.x_label, 50))
            if isinstance(panel, Curves):
                handles |= _curves(axes, panel, names)
                axes.set_ylabel("" if column else _label(panel.y_label, 50))
            else:
                handles |= _bars(axes, panel, names, longest)
            axes.tick_params(labelleft=not column)
    if len(names) > 1:
        figure.legend(
            [handles[name] for name in names],
            [_label(name, longest) for name in names],
            loc="outside upper center",
            ncols=legend_columns,
            columnspacing=1.3,
            handletextpad=0.5,
        )
    return figure


def _height(panel: Curves | Bars) -> float:
    """Return a panel's height in inches."""
    if isinstance(panel, Curves):
        return 3.6 if panel.kind == "scatter" else 2.8
    return 0.75 + len(panel.labels) * (0.13 + 0.09 * (len(panel.series) if panel.kind == "dots" else 1))


def _label(text: str, longest: int) -> str:
    """Make a user's text fit a plot, by blanking control characters and cutting it at `longest`."""
    visible = "".join(letter if letter.isprintable() else " " for letter in text)
    return visible if len(visible) <= longest else visible[: longest - 1] + "…"


def _series_style(name: str, names: list[str]) -> dict[str, Any]:
    """Return the colour and marker of a series. The random baseline is always grey."""
    if name == _CHANCE:
        return {"color": _GREY, "marker": "x"}
    place = [other for other in names if other != _CHANCE].index(name)
    return {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}


def _curves(axes: Axes, panel: Curves, names: list[str]) -> dict[str, Artist]:
    """Draw lines or points, and return each series' handle for the legend."""
    handles: dict[str, Artist] = {}
    for name, (xs, ys) in panel.series.items():
        look: dict[str, Any] = _series_style(name, names) | {
            "markersize": 3.2,
            "linewidth": 1.3,
            "linestyle": "--" if name == _CHANCE else "-",
        }
        if panel.kind == "scatter":
            crowded = len(xs) > 1000
            look |= {
                "linestyle": "",
                "markeredgewidth": 0,
                "alpha": 0.3 if crowded else 0.7,
                "rasterized": crowded,
            }
        [handles[name]] = axes.plot(xs, ys, **look)
    axes.grid(True)
    if panel.logarithmic:
        axes.set(xscale="log", yscale="log")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return handles


def _bars(axes: Axes, panel: Bars, names: list[str], longest: int) -> dict[str, Artist]:
    """Draw dots with intervals or stacked bars, and return each series' handle for the legend."""
    handles: dict[str, Artist] = {}
    rows, stacked = np.arange(len(panel.labels)), np.zeros(len(panel.labels))
    for place, (name, estimates) in enumerate(panel.series.items()):
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates], float).T
        look = _series_style(name, names)
        if panel.kind == "stacks":
            value = np.nan_to_num(value)
            handles[name] = axes.barh(rows, value, 0.7, stacked, color=look["color"], edgecolor="white")[0]
            stacked = stacked + value
        else:
            at = rows + 0.66 * ((place + 0.5) / len(panel.series) - 0.5)
            axes.hlines(at, low, high, color=look["color"], linewidth=1.3)
            [handles[name]] = axes.plot(value, at, linestyle="", markersize=4, clip_on=False, **look)
    axes.set_yticks(rows, [_label(label, longest) for label in panel.labels])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.grid(True, axis="x")
    if panel.kind == "dots":
        for row in rows[::2]:
            axes.axhspan(row - 0.5, row + 0.5, color=_BAND, linewidth=0, zorder=0)
    if panel.percent:
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return handles
