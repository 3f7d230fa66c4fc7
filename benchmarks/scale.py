"""Time training under a memory limit, on ten times the text, and on a Dask cluster."""

import filecmp
import os
import re
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import harness
import numpy as np
from harness import print_markdown, timed, train_command

import biglove


def same_model(first, second):
    names = [path.name for path in first.iterdir()]
    return "same bytes" if filecmp.cmpfiles(first, second, names, False)[0] == names else "DIFFERS"


def beside_unlimited(arguments, title, name, options, extra):
    corpus = harness.shards(arguments.data, "0123")
    # The first run may compile.
    timed(
        train_command(arguments, [harness.plain_corpus(arguments, "wiki1")], "unlimited", *options)
    )
    plain = timed(train_command(arguments, corpus, "unlimited", *options))
    other = timed(train_command(arguments, corpus, "limited", *options, *extra))
    result = same_model(arguments.work / "unlimited", arguments.work / "limited")
    rows = {
        label: {"seconds": run.seconds, "peak MB": round(run.megabytes)}
        | {"time ratio": f"{run.seconds / plain.seconds:.2f}", "vectors": outcome}
        for label, run, outcome in (("local, no limit", plain, ""), (name, other, result))
    }
    print_markdown(title, rows)


def memory(arguments):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
    for limit, options in (("500MB", ["--no-bigrams"]), ("1500MB", [])):
        title = " ".join(["wiki40", *options])
        beside_unlimited(arguments, title, f"--memory {limit}", options, ["--memory", limit])
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def cluster(arguments):
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    environment = dict(os.environ)
    with LocalCluster(n_workers=arguments.threads, **options) as workers:
        # Dask sets allocator variables in this process, which would slow the plain run.
        os.environ.clear()
        os.environ.update(environment)
        address = ["--cluster", workers.scheduler_address]
        # Workers that have just started would first load, or even compile, the kernels.
        timed(
            train_command(
                arguments, [harness.plain_corpus(arguments, "wiki1")] * 2, "limited", *address
            )
        )
        beside_unlimited(
            arguments, "wiki40", f"{arguments.threads} one-thread workers", [], address
        )


def wiki200(arguments):
    """Ten copies of wiki20. Each renames a different third of the rarer words, and shuffles the
    words of each article a little, so that both the vocabulary and the cells keep growing."""
    small, large = harness.plain_corpus(arguments, "wiki20"), arguments.work / "wiki200.txt"
    if not large.exists():
        numbers = {}
        with small.open(encoding="utf-8") as lines:
            documents = [
                np.array([numbers.setdefault(w, len(numbers)) for w in line.split()], int)
                for line in lines
            ]
        counts, random = np.bincount(np.concatenate(documents)), np.random.default_rng(0)
        with large.with_suffix(".part").open("w", encoding="utf-8") as file:
            for suffix in ["", *(f"q{letter}" for letter in "abcdefghi")]:
                words = np.array([*numbers], object)
                words[(counts < 100) & (random.random(len(words)) < 1 / 3)] += suffix
                for ids in documents:
                    order = np.argsort(np.arange(len(ids)) + random.normal(0, 5, len(ids)))
                    file.write(" ".join(words[ids[order]].tolist()) + "\n")
        large.with_suffix(".part").replace(large)
    return large


def tenfold(arguments):
    rows = {}
    for corpus in (harness.plain_corpus(arguments, "wiki20"), wiki200(arguments)):
        # The first run may compile.
        _, run = (
            timed(train_command(arguments, [corpus], "tenfold", "--no-bigrams")) for _ in "12"
        )
        facts = biglove.load(arguments.work / "tenfold").summary()
        fitting = float(re.findall(r"fitting: .* ([0-9.]+) s\n", run.log)[-1])
        rows[corpus.stem] = {name: facts[name] for name in ("tokens", "words", "cells")} | {
            "seconds": run.seconds,
            "peak MB": round(run.megabytes),
            "ns a token": 1e9 * run.seconds / facts["tokens"],
            "ns a cell and epoch": 1e9 * fitting / facts["cells"] / len(facts["costs"]),
        }
    print_markdown("--no-bigrams", rows)


def billions(arguments):
    """Over 2³¹ tokens: wiki200 eleven times over. It needs 50 GB of disk."""
    copies = [arguments.work / f"wiki200-{n}.txt" for n in range(11)]
    for copy in copies:
        copy.unlink(missing_ok=True)
        copy.symlink_to(wiki200(arguments).name)
    options = "--no-bigrams", "--memory", "8GB", "--temp-dir", arguments.work
    free = [shutil.disk_usage(arguments.work).free]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(timed, train_command(arguments, copies, "billions", *options))
        while not wait([running], 1).done:
            free.append(shutil.disk_usage(arguments.work).free)
    run, facts = running.result(), biglove.load(arguments.work / "billions").summary()
    row = {name: facts[name] for name in ("tokens", "words", "cells")}
    row |= {"seconds": run.seconds, "peak MB": round(run.megabytes)}
    row["peak disk, GB"] = (free[0] - min(free)) / 1e9
    row |= {name: float(s) for name, s in re.findall(r"(\w+): .* ([0-9.]+) s\n", run.log)}
    print_markdown("--no-bigrams", {"--memory 8GB": row})


PARTS = {"memory": memory, "tenfold": tenfold, "cluster": cluster, "billions": billions}

if __name__ == "__main__":
    harness.run_parts(__doc__, PARTS)
