"""What the figures share. The colours are Okabe and Ito's, which suit colour-blind readers."""

import io
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import matplotlib as mpl
from matplotlib import figure
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.dates import AutoDateFormatter, AutoDateLocator, ConciseDateFormatter
from matplotlib.text import Text
from numpy.typing import ArrayLike

from gccore.base.text import printable
from gccore.report.figures.fonts import fonts_for
from gccore.report.shown import Kind

BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#777777"
GREEN, PINK = "#009E73", "#CC79A7"
SERIES = [BLUE, VERMILION, GREEN, PINK, "#E69F00", "#56B4E9", "#000000"]
SHADES = mpl.colormaps["Blues"].with_extremes(bad="#e4e4e4")  # grey where there is no value
MARKS = {Kind.EDGE: "o", Kind.LIKELY: "D", Kind.PREDICTOR: "^"}
MOST_TICKS, LONGEST_NAME = 100, 24
FEW_NAMES, LINE_LETTERS = 12, 13  # so few names have room for two lines each
LEAST_LETTER = 5.6  # points; a figure is not to be shrunk until its text is smaller
LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 9}
LEGEND_ABOVE: dict[str, Any] = LEGEND | {"loc": "lower left", "bbox_to_anchor": (0, 1)}
LEGEND_BELOW: dict[str, Any] = LEGEND | {"loc": "outside lower center"}
CHOSEN: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1}  # a line at a choice


class Figure(figure.Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")
        self._spots: list[tuple[dict[str, Any], Axes, ArrayLike]] = []

    def spot(self, axes: Axes, points: ArrayLike, **about: Any) -> None:
        """Note where something lies, as (point, x and y) in the axes' data, for a page to find."""
        self._spots.append((about, axes, points))

    def to_map(self) -> dict[str, Any]:
        """The SVG, with its size and its spots, in points from the top left."""
        found: dict[str, Any] = {}

        def measure(_: object) -> None:  # only while it is drawn has it the size of the file
            width, height = map(float, self.bbox.size)
            spots = []
            for about, axes, points in self._spots:
                on_page = axes.transData.transform(points) * [1, -1] + [0, height]
                spots.append(about | {"points": on_page.round(2).tolist()})
            found.update(width=width, height=height, spots=spots)

        watching = self.canvas.mpl_connect("draw_event", measure)
        svg = self.to_bytes("svg").decode()
        self.canvas.mpl_disconnect(watching)
        texts = [it for it in self.findobj(Text) if it.get_text()]
        smallest = min((float(it.get_fontsize()) for it in texts), default=LEAST_LETTER)
        return found | {"svg": svg, "least_width": found["width"] * LEAST_LETTER / smallest}

    @classmethod
    def cells(cls, channels: Sequence[str]) -> tuple["Figure", Axes]:
        """With a cell for each pair, from a column to a row, centred on whole numbers."""
        count, names = len(channels), [*labels(channels).values()]
        side = min(2.5 + 0.55 * count, 11)
        figure = cls(side + room(channels) + 0.5, side + room(channels) + 0.6)
        axes, rules = figure.subplots(), [at - 0.5 for at in range(count)]
        for lines in (axes.hlines, axes.vlines):
            lines(rules, -0.5, count - 0.5, color="#dddddd", linewidth=0.5)
        name_ticks(axes.xaxis, names, rotation=90 * (count * room(channels) > 0.8 * side))
        name_ticks(axes.yaxis, names)
        axes.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5), xlabel="from", ylabel="to")
        return figure, axes

    def plain(
        self, down: int, across: int, sharex: bool = False, heights: Sequence[float] | None = None
    ) -> list[Axes]:
        """Panels, row by row, with no frame at the top or the right."""
        grid = self.subplots(down, across, sharex=sharex, squeeze=False, height_ratios=heights)
        panels = list(grid.ravel())
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
        return panels

    def shade(
        self, axes: Axes, x: ArrayLike, y: ArrayLike, values: ArrayLike, of: str, in_nats: bool
    ) -> None:
        """A cell for each of values (y, x), and a key that says what they are `of`."""
        shades = shading(in_nats)
        image = axes.pcolormesh(x, y, values, shading="nearest", rasterized=True, **shades)
        self.colorbar(image, ax=axes, label=of, pad=0.01)

    def tidy(self) -> "Figure":
        """With dates that are short enough not to meet, and fonts for any script in the names."""
        for axis in (axes.xaxis for axes in self.axes):
            if isinstance(axis.get_major_formatter(), AutoDateFormatter):
                axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
                axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        for text in self.findobj(Text):
            if more := fonts_for(text.get_text()):
                text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *more])])
        return self

    def to_bytes(self, form: str) -> bytes:
        """png or svg. An SVG keeps its text as text."""
        saved, metadata = io.BytesIO(), {"Date": None} if form == "svg" else None
        as_text = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gclab"})
        with as_text, warnings.catch_warnings():
            lacking_glyphs = "Glyph .* missing|Matplotlib currently does not support"
            warnings.filterwarnings("ignore", lacking_glyphs)
            self.savefig(saved, format=form, dpi=200, bbox_inches="tight", metadata=metadata)
        return saved.getvalue()

    def _repr_svg_(self) -> str:
        return self.to_bytes("svg").decode()


def shading(in_nats: bool = False, top: float | None = None) -> dict[str, Any]:
    """From 0 up. A strength grows as the square of an effect, so it is shaded by its root."""
    return {"cmap": SHADES, "norm": PowerNorm(0.5 if in_nats else 1, 0, top)}


def label(name: object) -> str:
    return labels([str(name)])[str(name)]


def as_text(words: str) -> str:
    """Words that hold users' names, which are never to be read as mathtext."""
    return printable(words).replace("$", r"\$")


def labels(names: Sequence[str]) -> dict[str, str]:
    """Users' names as text, never as mathtext. A long one is cut to what tells it apart."""
    alike = defaultdict(list)
    for name in names:
        text = printable(name)
        short = text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 9]}…{text[-8:]}"
        alike[short].append(name)
    found = {group[0]: text for text, group in alike.items() if len(group) == 1}
    for group in (group for group in alike.values() if len(group) > 1):
        start = max(len(commonprefix(group)) - 8, 0)  # noqa: RUF071 - these are no paths
        cut = [printable(f"{name[:6]}…{name[start : start + 16]}…") for name in group]
        found |= zip(group, cut if len({*cut}) == len(cut) else map(printable, group), strict=True)
    return {name: found[name].replace("$", r"\$") for name in names}


def wrapped(names: Sequence[str]) -> list[str]:
    """Their labels, broken at spaces if they are few, so that long ones leave room for the plot."""
    texts = [*labels(names).values()]
    if len(names) > FEW_NAMES:
        return texts
    width = max(LINE_LETTERS, max(map(len, texts), default=0) * 2 // 3)
    return [_filled(text, width) for text in texts]


def in_lines(title: str, inches: float) -> str:
    """So that a long title does not widen its figure."""
    return _filled(title, round(13 * inches))


def _filled(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, break_long_words=False, break_on_hyphens=False)


def room(names: Sequence[str]) -> float:
    """The inches that the longest takes as a tick label."""
    lines = [line for name in names for line in name.splitlines()]
    return min(max(map(len, lines), default=0), LONGEST_NAME) * font_size(len(names)) / 110


def font_size(count: int) -> float:
    return 10 if count <= 20 else 8 if count <= 50 else 6.5


def name_ticks(axis: Axis, texts: Sequence[str], rotation: float = 0) -> None:
    """Where they cannot all be named, a few are enough to find one's way by."""
    step = 1 if len(texts) <= MOST_TICKS else -(-len(texts) // 40)
    places = range(0, len(texts), step)
    axis.set_ticks(places, texts[::step], fontsize=font_size(len(texts)), rotation=rotation)
    axis.set_tick_params(length=0)
