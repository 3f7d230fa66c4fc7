import logging
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from conftest import METHODS, SMALL, saved

import biglove
from biglove import BigloveError
from biglove.backends.dask import members
from biglove.backends.dask.members import TIMEOUTS

# Dask's overhead for each epoch is far above the work on so small a corpus.
SHORT = SMALL | {"epochs": 4}


@pytest.fixture
def shards(prose, write):
    return [write("\n".join(prose[n::5]), f"{n}.txt") for n in range(5)]


@pytest.mark.parametrize("method", METHODS)
def test_a_cluster_gives_the_same_bytes(client, shards, tmp_path, method):
    def train(name, **where):
        steps, output = [], tmp_path / name
        biglove.train(shards, output=output, method=method, progress=steps.append, **where, **SHORT)
        return saved(output), [step for step in steps if step.stage == "fitting"]

    assert train("a") == train("b", cluster=client)


def test_an_address_and_texts_from_a_generator(client, texts):
    vectors = biglove.train(iter(texts), cluster=client.scheduler.address, **SHORT)
    assert np.array_equal(vectors.vectors, biglove.train(texts, **SHORT).vectors)


@pytest.mark.parametrize("moment", ["counting", "epoch 3/"])
def test_a_lost_worker_costs_only_time(client, shards, caplog, moment):
    client.wait_for_workers(3)
    victims = [max(client.run(lambda: psutil.Process().pid).values())]

    def progress(step):
        if victims and step.done and moment in step.stage + step.detail:
            psutil.Process(victims.pop()).kill()

    vectors = biglove.train(shards, cluster=client, progress=progress, **SHORT)
    assert "a worker was lost" in caplog.text
    assert np.array_equal(vectors.vectors, biglove.train(shards, **SHORT).vectors)


def test_errors_and_notes_come_back(client, shards, write, caplog):
    shards.append(write(b"cat dog\ncat \xff dog\n", "bad.txt"))
    with pytest.raises(BigloveError, match=r"bad\.txt, line 2"):
        biglove.train(shards, cluster=client)
    biglove.train(shards, cluster=client, on_error="skip", method="glove", epochs=1)
    assert "bad.txt: skipped 1 bad byte" in caplog.text


def test_no_scheduler(corpus, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(TIMEOUTS, "connect", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(BigloveError, match="no Dask scheduler answers"):
            biglove.train(corpus, cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@contextmanager
def in_this_process(memory_limit, config):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options |= {"threads_per_worker": 1, "processes": False, "n_workers": 2}
    options |= {"memory_limit": memory_limit, "scheduler_kwargs": {"dashboard": False}}
    with (
        pytest.importorskip("dask").config.set(config),
        distributed.LocalCluster(**options) as cluster,
    ):
        yield cluster


@pytest.fixture
def own_cluster():
    """Two workers, for tests that pause them or take the scheduler away."""
    # With a limit, Dask's memory monitor would undo the pauses.
    with in_this_process(0, {"distributed.comm.timeouts.connect": "1s"}) as cluster:
        yield cluster


def set_status(cluster, status, workers=(0,)):
    from distributed import Status

    for number in workers:
        cluster.loop.add_callback(setattr, cluster.workers[number], "status", Status[status])
    chosen = [cluster.scheduler.workers[cluster.workers[number].address] for number in workers]
    while any(worker.status.name != status for worker in chosen):
        time.sleep(0.01)


def train_with(cluster, shards, event=lambda: None):
    """Let `event` happen in the third epoch. Whatever it is, the vectors must be the usual ones."""
    events = [event]

    def progress(step):
        if events and step.detail.startswith("epoch 3/"):
            events.pop()()

    found = biglove.train(shards, cluster=cluster.scheduler_address, progress=progress, **SHORT)
    assert np.array_equal(found.vectors, biglove.train(shards, **SHORT).vectors)


def test_dask_may_spill_all_that_it_holds(shards, cramped, caplog, monkeypatch):
    """Our own store spills too, and the corpus takes several segments and exchanges."""
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr("biglove.backends.dask.cluster._ITEMS_AT_ONCE", 20_000)
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    cramped()
    shares = {"target": 1e-9, "spill": False, "pause": False}
    config = {f"distributed.worker.memory.{name}": share for name, share in shares.items()}
    with in_this_process("2GB", config) as cluster:
        train_with(cluster, shards)
        for worker in cluster.workers.values():
            assert worker.data.cumulative_metrics["disk-read", "count"] > 0
        assert "pickle" not in caplog.text


@pytest.mark.parametrize("method", ["unified", "glove"])
def test_a_client_with_narrower_registers(client, shards, tmp_path, method):
    options = SHORT | {"method": method, "dim": 20}
    script = (
        "import sys, biglove, biglove.kernels.cpu_descent as kernel; kernel.LANES = 4;"
        f"biglove.train(sys.argv[1], output=sys.argv[2], cluster=sys.argv[3], **{options})"
    )
    arguments = tmp_path / "*.txt", tmp_path / "b", client.scheduler.address
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    biglove.train(shards, output=tmp_path / "a", **options)
    assert saved(tmp_path / "a") == saved(tmp_path / "b")


def test_another_release_is_refused(client, monkeypatch, corpus):
    monkeypatch.setattr(members, "RELEASE", "biglove 9")
    with pytest.raises(BigloveError, match=r"tcp://\S+ has biglove .* this machine has biglove 9"):
        biglove.train(corpus, cluster=client)


def test_a_paused_worker_is_left_out(own_cluster, shards, caplog, monkeypatch):
    set_status(own_cluster, "paused")
    train_with(own_cluster, shards)
    assert f"going on without {own_cluster.workers[0].address}" in caplog.text
    set_status(own_cluster, "paused", [1])
    monkeypatch.setattr(TIMEOUTS, "first_worker", 0)
    with pytest.raises(BigloveError, match="only paused workers"):
        train_with(own_cluster, shards)


def test_a_worker_that_stays_paused_counts_as_lost(own_cluster, shards, caplog, monkeypatch):
    monkeypatch.setattr(TIMEOUTS, "paused", 1)
    train_with(own_cluster, shards, lambda: set_status(own_cluster, "paused"))
    assert "a worker was lost" in caplog.text and "going on without" in caplog.text


@pytest.mark.parametrize(("seconds", "note"), [(1e6, "workers have joined"), (0, "too late")])
def test_a_late_worker_is_used_or_named(own_cluster, shards, caplog, monkeypatch, seconds, note):
    def join():
        own_cluster.scale(3)
        deadline = time.monotonic() + 60
        # An attempt that is given up releases all of its tasks.
        while own_cluster.scheduler.tasks and note not in caplog.text:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    monkeypatch.setattr(TIMEOUTS, "join", seconds)
    train_with(own_cluster, shards, join)
    assert note in caplog.text
    assert (own_cluster.workers[2].state.executed_count > 0) == bool(seconds)


def test_a_lost_scheduler_is_named(own_cluster, shards, caplog, monkeypatch):
    monkeypatch.setattr(TIMEOUTS, "connect", 1)
    with pytest.raises(BigloveError, match=r"scheduler at tcp://127\S+ is gone"):
        train_with(own_cluster, shards, lambda: own_cluster.sync(own_cluster.scheduler.close))
    assert "a worker was lost" not in caplog.text
