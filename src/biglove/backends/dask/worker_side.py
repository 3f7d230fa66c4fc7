"""What a cluster's workers do while counting."""

import ctypes
import logging
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

from biglove.backends.dask.remote import Remote
from biglove.corpus.shards import Chunk, Facts, Ids, Shard, Stream, Volume
from biglove.reporting import log
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import MapReduce, map_shard
from biglove.runtime.memory import safe_limit

# Dask pauses a worker at 80% of its limit.
_SHARE_OF_WORKER = 0.7
# glibc's numbers for two thresholds, and the least and the most that it gives the second itself.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LEAST_MAPPED, _MOST_MAPPED = 128 << 10, 32 << 20


def start(
    limits: tuple[int, int | None, str, int | None, str | os.PathLike[str] | None],
) -> Machine:
    """The worker's own resources come first, and then the user's options."""
    threads, own_memory, own_folder, memory, temp_dir = limits
    allowed = _SHARE_OF_WORKER * (own_memory or float("inf"))
    machine = Machine(threads, int(min(memory or safe_limit(), allowed)), temp_dir or own_folder)
    # Dask sets this, which makes glibc map each array anew. That triples the system time.
    if (trim := os.environ.get("MALLOC_TRIM_THRESHOLD_", "")).isdigit():
        _set_malloc_thresholds(2 * _MOST_MAPPED, _MOST_MAPPED)
        weakref.finalize(machine, _set_malloc_thresholds, int(trim), _LEAST_MAPPED)
    return machine


def _set_malloc_thresholds(trim: int, mmap: int) -> None:
    with suppress(OSError, AttributeError, TypeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, trim)
        mallopt(_M_MMAP_THRESHOLD, mmap)


def check_disk(machine: Machine, size: float) -> None:
    machine.store.check_disk(size)


def logged(
    machine: Machine, job: tuple[Callable[[Any, Machine], Any], Any]
) -> tuple[Any, list[str]]:
    """Notes about the user's files belong on the user's screen."""
    (work, item), notes = job, BufferingHandler(10**6)
    notes.setLevel(logging.WARNING)
    log.addHandler(notes)
    try:
        return work(item, machine), [record.getMessage() for record in notes.buffer]
    finally:
        log.removeHandler(notes)


def visit(machine: Machine, work: Callable[[Any, Machine], Any], shard: Any) -> Any:
    return work(shard, machine)


def apply(
    machine: Machine, work: Callable[[Any], Any], records: list[Remote], changes: str | None
) -> list[Any]:
    return [*machine.pool.stream(lambda record: record.load().apply(work, changes), records)]


class Mapped(NamedTuple):
    plan: MapReduce
    # Gives the part of a batch that is from this worker's shard.
    part: Callable[[int], Any]


def map_batches(machine: Machine, plan: MapReduce, shard: Any, numbers: range) -> Mapped:
    """A worker that has no shard is never asked for a part."""
    return Mapped(plan, shard and map_shard(machine, shard, plan, numbers))


def cut(machine: Machine, mapped: Mapped, numbers: range) -> list[Any]:
    return [*machine.pool.stream(mapped.part, numbers)]


def reduce(
    machine: Machine, mapped: Mapped, numbers: range, group: str | None, *cuts: list[Any] | None
) -> list[Any]:
    """`cuts` has each shard's parts of these batches, and `None` for this worker's own."""

    def finish(number: int) -> Any:
        parts = (own[numbers.index(number)] if own else mapped.part(number) for own in cuts)
        result = mapped.plan.finish(number, mapped.plan.reduce(parts))
        return machine.store.keep(result, group) if group else result

    return [*machine.pool.stream(finish, numbers)]


def open_stream(machine: Machine, stream: Stream, shard: Shard) -> Iterator[Ids]:
    return stream(shard, machine)


def take(stream: Iterator[Ids], size: int) -> list[Ids]:
    """The next pieces of a stream, with about so many items."""
    pieces = []
    while size > 0 and (piece := next(stream, None)) is not None:
        pieces.append(piece)
        size -= len(piece)
    return pieces


def new_replica(machine: Machine, facts: list[Facts]) -> Shard:
    """It has a volume for each shard's stream."""
    tokens = sum(own.tokens for own in facts)
    machine.store.check_disk(4 * tokens)
    return Shard(0, [Volume([], []) for _ in facts], facts[0]._replace(tokens=tokens))


def store(machine: Machine, replica: Shard, *taken: list[Ids]) -> bool:
    """Add the next pieces of each shard's stream, and say whether there were any."""
    for volume, pieces in zip(replica.volumes, taken, strict=True):
        volume.chunks.extend(machine.store.keep(Chunk(piece), "replica") for piece in pieces)
    return any(taken)


def replica_stream(replica: Shard, machine: Machine) -> Iterator[Ids]:
    return (chunk.load().ids for chunk in chain(*(volume.chunks for volume in replica.volumes)))
