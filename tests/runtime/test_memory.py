"""The memory budget with its real arithmetic, which the `cramped` fixture replaces."""

import mmap
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from conftest import SMALL, Record
from hypothesis import given
from hypothesis import strategies as st

import biglove
from biglove.counting import cells
from biglove.runtime import memory, spilling
from biglove.runtime.machine import Machine
from biglove.runtime.memory import MemoryBudget
from biglove.runtime.spilling import SpillStore


@pytest.fixture(autouse=True, scope="module")
def fresh_process():
    """What earlier tests left in this process would count against the limits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "resident", lambda: 150_000_000)
        yield


@given(limit=st.integers(10**9, 10**12), threads=st.integers(2, 1024), reserved=st.floats(0, 0.3))
def test_the_shares_fit_the_limit_and_threads_take_none_from_records(limit, threads, reserved):
    few, many = MemoryBudget(limit, 2), MemoryBudget(limit, threads)
    few.reserved = many.reserved = reserved * limit
    assert many.room(many.threads) == few.room(2) > 0
    assert many.batch_capacity(1) > 0.099 * many.free
    # A task may hold 100 MB, and the libraries take 230.
    work = many.batch_capacity(1) + many.tasks_at_once() * 100e6
    assert many.room(many.threads) + work + many.reserved + 230e6 < limit


def test_64_threads_on_16_gigabytes():
    machine = Machine(64, 12 * 10**9)
    assert machine.pool.threads == 64
    assert machine.memory.room(64) > 6e9
    assert machine.pool.tasks_at_once == 31
    machine.reserve(8e9)
    assert machine.pool.tasks_at_once == 11


def test_long_vectors_leave_room_for_fewer_threads():
    machine = Machine(16, 4 * 10**9)
    machine.reserve(3e9, per_thread=8e6)
    assert machine.pool.sharers == 16
    machine.reserve(3e9, per_thread=80e6)
    seen = machine.pool.share_out(lambda _: time.sleep(0.002) or threading.get_ident(), range(99))
    assert len({*seen}) <= machine.pool.sharers == 5


def test_freed_memory_is_handed_back_before_what_is_reserved_is_allocated(monkeypatch):
    machine, libc = Machine(2, 10**9), Mock()
    monkeypatch.setattr(memory.ctypes, "CDLL", lambda _: libc)
    machine.reserve(1e8)
    assert not libc.malloc_trim.called
    machine.reserve(7.5e8)
    assert libc.malloc_trim.called


def test_the_strips_second_moments_count_against_the_limit(prose, monkeypatch):
    """Few words in many strips, as a vast corpus with a high --min-count has."""
    options = {"memory": "400MB", "dim": 1000, "no_bigrams": True, "max_vocab": 200, "epochs": 1}
    monkeypatch.setattr(cells, "_LARGEST", 1)
    with pytest.raises(biglove.BigloveError, match=r"200 vectors of 1000 dimensions need 4\d\d MB"):
        biglove.train(prose, **options)


def test_serial_work_overlaps_the_next_stage_only_if_both_fit():
    machine, go_on = Machine(2, 10**9), threading.Event()
    assert machine.meanwhile(lambda: time.sleep(0.01), 1e9).done()
    small = machine.meanwhile(lambda: go_on.wait(30), 1e6)
    assert not small.done()
    go_on.set()
    assert small.result()


def test_a_stream_starts_no_more_tasks_than_memory_allows():
    drawn = []
    with Machine(16, 2 * 10**9).pool as pool:
        next(pool.stream(abs, (drawn.append(n) or n for n in range(100))))
        assert len(drawn) == pool.tasks_at_once < pool.threads


@pytest.mark.parametrize(("limit", "spills"), [("280MB", True), ("12GB", False)])
def test_a_real_limit_decides_what_spills(prose, monkeypatch, limit, spills):
    expected, spilled, spill = biglove.train(prose, **SMALL), [], spilling.Kept.spill
    monkeypatch.setattr(spilling.Kept, "spill", lambda kept: spilled.append(spill(kept)))
    found = biglove.train(prose, memory=limit, threads=64, **SMALL)
    assert bool(spilled) == spills
    assert np.array_equal(found.vectors, expected.vectors)


@pytest.mark.skipif(not hasattr(os, "preadv"), reason="needs positioned reads")
def test_threads_read_the_spill_at_once(tmp_path, monkeypatch):
    store, together, read = SpillStore(0, tmp_path), threading.Barrier(3), os.preadv
    kept = [store.keep(Record(n, np.full(9, n)), "group") for n in range(3)]

    def read_together(*arguments):
        together.wait(30)
        return read(*arguments)

    monkeypatch.setattr(os, "preadv", read_together)
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(lambda one: one.load().array.sum(), kept)] == [0, 9, 18]


@pytest.mark.parametrize("positioned", [False, True])
def test_a_spill_is_read_in_pieces(tmp_path, monkeypatch, positioned):
    if positioned and (read := getattr(os, "preadv", None)):
        monkeypatch.setattr(os, "preadv", lambda file, into, at: read(file, [into[0][:7]], at))
    else:
        monkeypatch.delattr(os, "preadv", raising=False)
    store = SpillStore(0, tmp_path)
    kept = [store.keep(Record(n, np.arange(n)), "group") for n in (5, 0, 3)]
    assert [one.load().array.tolist() for one in kept] == [[0, 1, 2, 3, 4], [], [0, 1, 2]]


def test_threads_default_to_a_containers_quota(monkeypatch):
    monkeypatch.setattr("biglove.runtime.cgroups.cpu_limit", lambda: 1)
    assert (Machine().pool.threads, Machine(3, 10**10).pool.threads) == (1, 3)


@pytest.mark.parametrize("room", [0, 1000])
def test_a_kept_record_can_be_changed_where_it_lies(tmp_path, room):
    store = SpillStore(room, tmp_path)
    first, second = (store.keep(Record(n, np.full(5, n)), "group") for n in (1, 2))
    assert first.apply(lambda record: record.array.fill(7) or "done", "array") == "done"
    assert (first.load().array.sum(), second.load().array.sum()) == (35, 10)


def test_lent_records_are_whole_and_leave_no_file_mapped(tmp_path, monkeypatch):
    store, random = SpillStore(0, tmp_path), np.random.default_rng(0)
    shapes = [(0,), (3,), (70_001,), (5, 0), (300, 7), (1,)]
    arrays = [random.integers(0, 99, s).astype(t) for s in shapes for t in ("u1", "f4", "i8")]
    kept = [store.keep(Record(0, array), "group") for array in arrays]
    # Each map holds a descriptor. The process's own count of them moves with other threads.
    maps, real_map = weakref.WeakSet(), mmap.mmap

    def tracked_map(*arguments, **options):
        maps.add(pages := real_map(*arguments, **options))
        return pages

    monkeypatch.setattr(mmap, "mmap", tracked_map)
    for one, array in zip(kept, arrays, strict=True):
        assert one.apply(lambda record: len(maps)) == (1 if array.size else 0)
        assert one.apply(lambda record: record.array.flags.aligned)
        found = one.apply(lambda record: record.array.copy())
        np.testing.assert_array_equal(found, array, strict=True)
    assert not maps


def test_shared_out_work_keeps_its_order_and_stops_at_an_error():
    pool, done = Machine(1).pool, []
    assert Machine(3).pool.share_out(abs, range(0, -50, -1)) == [*range(50)]
    with pytest.raises(ZeroDivisionError):
        pool.share_out(lambda n: done.append(1 / n), [2, 0, 4])
    assert done == [0.5]
