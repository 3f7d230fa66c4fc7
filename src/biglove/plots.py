"""Pictures, as matplotlib figures."""

import io
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from biglove.errors import BigloveError, explained
from biglove.runtime.atomic import Inputs, check_file, replacing
from biglove.studies.path_layout import LEAST_EXTENT, label_places

if TYPE_CHECKING:
    from biglove.tasks.coverage import Coverage
    from biglove.vectors.model import Vectors

_BLUE, _ORANGE = "#0b6bcb", "#a8480a"
_MOST_LABELS = 3000
_MOST_PATHS, _MOST_GROUPS, _MOST_TICKS = 8, 40, 15


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn something."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def map(vectors: "Vectors", query: str | None = None) -> Figure:
    """Draw the neighbourhood of `query`, or else the 20,000 most frequent keys."""
    from biglove.tasks import maps

    whole = query is None
    found = maps.frequent_map(vectors) if query is None else maps.neighbourhood_map(vectors, query)
    figure, axes = _figure("", (11, 8) if whole else (9, 6))
    axes.set_title("The most frequent keys" if whole else f"Around {query}", parse_math=False)
    axes.set(xlim=(-0.08, 1.08), ylim=(-0.03, 1.05))
    axes.set_axis_off()
    colours = [_ORANGE if is_phrase else _BLUE for is_phrase in found.is_phrase]
    dots: dict[str, Any] = {"s": 2, "alpha": 0.25} if whole else {"s": 10, "alpha": 0.6}
    axes.scatter(found.places[:, 0], found.places[:, 1], c=colours, linewidths=0, **dots)
    # Labels go in order of merit wherever there is room, judged by a letter's usual size.
    letter, line = 0.085 / figure.get_figwidth(), (0.3 if whole else 0.17) / figure.get_figheight()
    taken: list[tuple[float, float, float]] = []
    # As the most frequent, they would take the room of labels that say what lies there.
    function_words = {*vectors.settings.get("function_words", ())} if whole else set()
    for key, (x, y), colour in zip(
        found.keys[:_MOST_LABELS], found.places.tolist(), colours, strict=False
    ):
        half = letter * (len(key) + (3 if whole else 1)) / 2
        has_room = all(abs(x - a) > half + reach or abs(y - b) > line for a, b, reach in taken)
        if has_room and key not in function_words:
            style = {"color": colour} if whole or taken else {"color": "black", "weight": "bold"}
            axes.text(x, y + 0.008, key, style, size=9, ha="center", parse_math=False)
            taken.append((x, y, half))
    return figure


def curve(vectors: "Vectors") -> Figure:
    """Draw the cost of each epoch of training."""
    if not (costs := vectors.training.get("costs")):
        raise BigloveError("these vectors come with no training record")
    figure, axes = _figure("Cost during training")
    axes.plot(range(1, len(costs) + 1), costs, "o-", color=_BLUE, markersize=4)
    axes.set(xlabel="Epoch", ylabel="Mean cost of a cell")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def coverage(found: "Coverage") -> Figure:
    """Draw the paper's coverage against its threshold, under what the default method covers."""
    figure, axes = _figure("Bigrams of the text that get a vector")
    thresholds = [row.min_count for row in found.thresholds]
    layers = {"trained": _BLUE, "composed": "#8fbcec", "spelled": "#d5e6f8"}
    bottom = 0.0
    for source, colour in layers.items():
        share = getattr(found, source)
        label = f"default method, {source}: {share:.1%}"
        axes.axhspan(bottom, bottom + share, color=colour, alpha=0.55, linewidth=0, label=label)
        bottom += share
    covered = [row.covered for row in found.thresholds]
    axes.plot(thresholds, covered, "o-", color="black", label="the paper's method")
    axes.set(xscale="log", ylim=(0, 1), xlabel="Fewest occurrences in the corpus (--min-count)")
    axes.set_xticks(thresholds, [str(threshold) for threshold in thresholds])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="center right", reverse=True)
    return figure


def path(terms: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Figure:
    """Draw each term's way through the groups, from what `compare` gives for `words`."""
    terms = [terms] if isinstance(terms, Mapping) else terms
    if not 0 < len(terms) <= _MOST_PATHS or len(terms[0]["groups"]) > _MOST_GROUPS:
        raise BigloveError(f"a picture holds 1 to {_MOST_PATHS} words in {_MOST_GROUPS} groups")
    height = max(3.2, 0.8 + 0.42 * len(terms[0]["groups"]))
    figure = Picture(figsize=(10, height * len(terms)), layout="constrained")
    panels = figure.subplots(len(terms), 2, squeeze=False, width_ratios=[2, 3])
    for term, (plane, legend) in zip(terms, panels, strict=True):
        _draw_path(term, plane, legend)
    return figure


def _draw_path(term: Mapping[str, Any], plane: Axes, legend: Axes) -> None:
    groups, last = term["groups"], None
    if term["p"] is not None and "position" not in next(iter(groups.values())):
        raise BigloveError("a path needs a term in full, as compare gives for words")
    if term["p"] is None:
        facts = fill(term["note"], 75)
    else:
        facts = "distance {distance:z.2f} ({low:z.2f} to {high:.2f}), p = {p:.2g}".format_map(term)
    plane.set_title(term["key"], weight="bold", loc="left", parse_math=False)
    legend.set_title(facts, size=10, loc="left", parse_math=False)
    plane.update_datalim([(-LEAST_EXTENT / 2,) * 2, (LEAST_EXTENT / 2,) * 2])
    positions = [group["position"] for group in groups.values() if group.get("position")]
    labels = iter(label_places(positions).places.tolist())
    plane.set_aspect("equal", "datalim")
    plane.margins(0.12)
    plane.locator_params(nbins=4)
    plane.spines[["top", "right"]].set_visible(False)
    legend.set(ylim=(len(groups) - 0.4, -0.6), xlim=(0, 1))
    legend.set_axis_off()
    for number, (name, group) in enumerate(groups.items()):
        colour = colormaps["viridis"](0.7 * number / (len(groups) - 1))
        disc = {"boxstyle": "circle", "color": colour}
        badge: dict[str, Any] = {"color": "white", "size": 8, "ha": "center", "va": "center"}
        if place := group.get("position"):
            x, y = next(labels)
            plane.plot([place[0], x], [place[1], y], ".:", color=colour, linewidth=1)
            plane.text(x, y, str(number + 1), bbox=disc, **badge)
            if last:
                arrow = {"arrowstyle": "->", "color": "grey", "shrinkA": 9, "shrinkB": 9}
                plane.annotate("", (x, y), last, arrowprops=arrow, zorder=1)
            last = x, y
        near = shorten(", ".join(group["neighbors"][:5]), 75, placeholder=" ...")
        near = near if place else "too few" if group["count"] else ""
        label = f"{name[:50]} ({group['count']:,} uses)\n{near}"
        legend.text(0.02, number, str(number + 1), bbox=disc, **badge)
        legend.text(0.06, number, label, size=9, va="center", parse_math=False)


def distances(terms: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Figure:
    """Draw the first few terms' distances in each period, from what `compare` gives with `per`."""
    terms = [terms] if isinstance(terms, Mapping) else terms
    if not (terms := [term for term in terms if "periods" in term][:_MOST_PATHS]):
        raise BigloveError("distances need terms with periods, as compare gives with per")
    figure = Picture(figsize=(8, 1 + 2.2 * len(terms)), layout="constrained")
    panels = figure.subplots(len(terms), sharex=True, sharey=True, squeeze=False)[:, 0]
    for term, axes in zip(terms, panels, strict=True):
        _draw_distances(term, axes)
    names = [*terms[0]["periods"]]
    step = -(-len(names) // _MOST_TICKS)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(names)) > 70 else {}
    labels = [name[:40] for name in names[::step]]
    panels[-1].set_xticks(range(0, len(names), step), labels, parse_math=False, **slant)
    panels[-1].set_xlim(-0.5, len(names) - 0.5)
    figure.suptitle("Distance between the groups, with 95% intervals (filled: q < .05)", size=11)
    return figure


def _draw_distances(term: Mapping[str, Any], axes: Axes) -> None:
    axes.set_title(term["key"], weight="bold", loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.axhline(0, color="grey", linewidth=0.8)
    periods = [*term["periods"].values()]
    axes.plot([math.nan if own["p"] is None else own["distance"] for own in periods], color=_BLUE)
    for place, own in enumerate(periods):
        if own["p"] is None:
            axes.text(place, 0, "too few", color="grey", size=8, ha="center", va="bottom")
        else:
            axes.vlines(place, own["low"], own["high"], color=_BLUE, alpha=0.5)
            face = _BLUE if own["q"] < 0.05 else "white"
            axes.plot(place, own["distance"], "o", color=_BLUE, markerfacecolor=face)


def check_picture(name: str | os.PathLike[str], overwrite: bool, *, inputs: Inputs) -> Path:
    if Path(name).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BigloveError(f"{name}: a picture's name must end in .png, .svg or .pdf")
    return check_file(name, overwrite, inputs)


def save(figure: Figure, path: Path) -> None:
    with explained(f"{path}: cannot write", OSError), replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


def _figure(title: str, size: tuple[float, float] = (7, 4.4)) -> tuple[Figure, Axes]:
    figure = Picture(figsize=size, layout="constrained")
    axes = figure.add_subplot(title=title)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
