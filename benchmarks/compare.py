"""Train every method and peer on one corpus; print quality and time, and draw them."""

import json
import sys
from pathlib import Path

import harness
import peers
from peers import PEERS
from wordnet import WordNet

import biglove

METHODS = ("unified", "glove", "svd", "svd-s", "svd-l", "hpca")


def train(arguments, name, corpus):
    """Return the vectors and the seconds of the whole command."""
    label = f"{arguments.corpus}-{arguments.dim}-{name}"
    if name in PEERS:
        output, seconds = peers.run(arguments, name, corpus, f"{label}.npz", arguments.dim)
        return biglove.Vectors(*peers.read_vectors(output)), seconds
    options = ["--method", name, "--dim", arguments.dim, "--min-count", 5, "--no-bigrams"]
    command = harness.train_command(arguments, [corpus], label, *options)
    # The first run may compile, and only the quick methods are worth repeating.
    measure = harness.median_of_three if name in ("unified", "glove") else harness.timed
    seconds = measure(command).seconds
    return biglove.load(arguments.work / label), seconds


def draw(rows, title, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, ScalarFormatter

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    figure.suptitle(title)
    panels = {"total": "Analogy accuracy (%)", "mean ρ": "Word similarity (mean ρ of four sets)"}
    for axes, (column, label) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, row in rows.items():
            point, default = (row["seconds"], row[column]), name == "unified"
            colour = "#555555" if name in PEERS else "#0b6bcb"
            axes.scatter(*point, c=colour, s=110 if default else 35, marker="os"[name in PEERS])
            text = "biglove (default)" if default else name
            side = {"xytext": (-8, -3), "ha": "right"} if name == "svd-l" else {"xytext": (8, -3)}
            axes.annotate(text, point, textcoords="offset points", color=colour, **side)
        axes.set(xscale="log", xlabel="Seconds from text to vectors (log scale)", title=label)
        axes.set_xlim(right=axes.get_xlim()[1] * 2.2)
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.supxlabel("Blue circles are biglove's methods; grey squares are peers.", size="medium")
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--corpus", choices=harness.CORPORA, default="wiki20")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=[*METHODS, *PEERS], default=[*METHODS, *PEERS])
    parser.add_argument("--chart", type=Path, help="a PNG file to draw to")
    arguments = parser.parse_args()
    corpus = harness.plain_corpus(arguments, arguments.corpus)
    harness.print_machine()

    models, seconds = {}, {}
    for name in arguments.only:
        models[name], seconds[name] = train(arguments, name, corpus)
        print(f"{name}: {seconds[name]:.1f} s", file=sys.stderr, flush=True)
    everywhere = set.intersection(*(set(vectors.words) for vectors in models.values()))
    shared = [word for word in next(iter(models.values())).words if word in everywhere]
    wordnet = WordNet(arguments.wordnet)
    tables = {half: {} for half in harness.HALVES}
    for name, vectors in models.items():
        candidates = harness.restricted(vectors, shared)
        for half, table in tables.items():
            table[name] = {"seconds": seconds[name]} | harness.quality(
                candidates, arguments.data, half
            )
        tables["all"][name] |= wordnet.list_quality(candidates)
    for half, table in tables.items():
        harness.print_markdown(f"{arguments.corpus}, {half}", table)
    (arguments.work / f"{arguments.corpus}-{arguments.dim}.json").write_text(json.dumps(tables))
    if arguments.chart:
        title = f"{arguments.corpus}, {arguments.dim} dimensions, {arguments.threads} threads"
        draw(tables["all"], title, arguments.chart)
