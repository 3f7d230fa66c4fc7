"""Time training under a memory limit, on ten times the text, and on a Dask cluster."""

import filecmp
import os
import re
import resource
import time

import harness
import numpy as np
import psutil
import smart_open
from harness import print_markdown, timed, train_command

import biglove
from biglove.runtime.threads import spans

_RUNS, _IDLE_SECONDS = 2, 3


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
    long_vectors = ["--no-bigrams", "--dim", "1000"]
    for limit, options in (("500MB", ["--no-bigrams"]), ("1500MB", []), ("1900MB", long_vectors)):
        title = " ".join(["wiki40", *options])
        beside_unlimited(arguments, title, f"--memory {limit}", options, ["--memory", limit])
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def eight_files(arguments, name, lines=None):
    """wiki40's shards in halves, or the first `lines` of each, so that every worker reads."""
    paths = [arguments.work / f"{name}-{number}.txt.zst" for number in range(8)]
    if not paths[-1].exists():
        for number, shard in enumerate(harness.shards(arguments.data, "0123")):
            with smart_open.open(shard, "rb") as file:
                texts = file.readlines()
            for path, half in zip(paths[2 * number :], spans(len(texts), 2), strict=False):
                with smart_open.open(path, "wb") as file:
                    file.writelines(texts[half][:lines])
    return paths


def counters(workers):
    """Seconds; CPU seconds of the client, the scheduler, the workers, and the workers' main
    threads, which run Dask's event loop and no task; and all bytes on loopback."""
    client = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = sum(client[:2]), time.process_time(), sum(sum(w.cpu_times()[:2]) for w in workers)
    loops = sum(sum(thread[1:]) for w in workers for thread in w.threads() if thread.id == w.pid)
    sent = psutil.net_io_counters(True)["lo"].bytes_sent
    return np.array([time.perf_counter(), *cpu, loops, sent])


def cost_of_training(arguments, name, runs, options=(), workers=()):
    """The `counters` of the fastest run."""
    # The first run loads, or even compiles, the kernels.
    start = eight_files(arguments, "start", 20)
    timed(train_command(arguments, start, name, *options, "--epochs", 1))
    command, costs = train_command(arguments, eight_files(arguments, "eighth"), name, *options), []
    for _ in range(runs):
        before = counters(workers)
        timed(command)
        costs.append(tuple(counters(workers) - before))
    return min(costs)


def cluster(arguments):
    """Wall time is only comparable where there are as many workers as threads.

    Dask's processes watch themselves, which costs CPU for every second that a run lasts.
    """
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    environment, plain = dict(os.environ), cost_of_training(arguments, "plain", _RUNS)
    rows = {f"{arguments.threads} threads": {"seconds": plain[0], "CPU s": plain[1]}}
    for count in sorted({2, 4, 8, arguments.threads}):
        with LocalCluster(n_workers=count, **options) as local:
            # Dask sets allocator variables in this process, which the client would inherit.
            os.environ.clear()
            os.environ.update(environment)
            workers = [psutil.Process(worker.pid) for worker in local.workers.values()]
            runs = _RUNS if count == arguments.threads else 1
            address = "--cluster", local.scheduler_address
            cost = cost_of_training(arguments, "cluster", runs, address, workers)
            seconds, *cpu, loops, sent = cost
            before = counters(workers)
            time.sleep(_IDLE_SECONDS)
            idle = sum((counters(workers) - before)[1:4]) / _IDLE_SECONDS
        rows[f"{count} one-thread workers"] = {
            "seconds": seconds,
            "time ratio": f"{seconds / plain[0]:.2f}",
            "CPU s": sum(cpu),
            "in workers' tasks": cpu[2] - loops,
            "in Dask": cpu[1] + loops,
            "Dask's idle CPU s": idle * seconds,
            "client's share": f"{cpu[0] / sum(cpu):.0%}",
            "MB sent": round(sent / 1e6),
            "vectors": same_model(arguments.work / "plain", arguments.work / "cluster"),
        }
    print_markdown("wiki40", rows)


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


PARTS = {"memory": memory, "tenfold": tenfold, "cluster": cluster}

if __name__ == "__main__":
    harness.run_parts(__doc__, PARTS)
