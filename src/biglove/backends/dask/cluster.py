"""Dask's workers, standing in for one machine.

Every task is pinned to a worker, whose own `Machine` keeps its data in memory or on disk. So Dask
never moves anything large unasked, and when workers come or go a new attempt starts with those
that are there. A task costs milliseconds, so each is given many batches.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar, cast

from biglove.backends.dask import worker_side
from biglove.backends.dask.members import TIMEOUTS, Members
from biglove.backends.dask.remote import Pickled, Remote, Tasks
from biglove.errors import BigloveError, explained, require
from biglove.reporting import log
from biglove.runtime.machine import Machine
from biglove.runtime.map_reduce import Engine, Held, MapReduce, ignore
from biglove.runtime.threads import ahead

distributed = require("distributed", "cluster")

Result = TypeVar("Result")

_MOST_LOSSES = 10
# How much a worker is given at once: batches to reduce, and items of the shards' streams.
_BATCHES_A_THREAD, _ITEMS_AT_ONCE = 4, 1 << 24


class Replicas(list[Remote]):
    """A shard on every worker, each of which is the whole corpus."""


class Cluster(Engine):
    """Its `local` machine serves the work that stays with the client."""

    def __init__(
        self,
        cluster: Any,
        threads: int | None,
        memory: int | None,
        temp_dir: str | os.PathLike[str] | None,
    ) -> None:
        super().__init__(Machine(threads, memory))
        self._limits, self._is_own = (memory, temp_dir), isinstance(cluster, str)
        if self._is_own:
            with explained(f"--cluster {cluster}: no Dask scheduler answers", OSError, ValueError):
                options = {
                    "set_as_default": False,
                    "direct_to_workers": True,
                    "timeout": TIMEOUTS.connect,
                }
                cluster = distributed.Client(cluster, **options)
        self._client, self._members = cluster, Members(cluster)
        self.tasks = Tasks(cluster)
        # Why the watcher ended the attempt.
        self._has_grown = False
        self.machines: dict[str, Remote] = {}
        self._carried: Any = None

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        super().__exit__(kind, *details)
        self.tasks.cancel()
        if self._is_own:
            self._client.close()

    def attempt(self, work: Callable[[], Result]) -> Result:
        losses = 0
        while losses < _MOST_LOSSES:
            threads = self._members.wait_for_workers()
            self.tasks, self.nodes, self._has_grown = Tasks(self._client), len(threads), False
            self._wave = _BATCHES_A_THREAD * min(threads.values()) * self.nodes
            finished = threading.Event()
            limits: dict[str, Any] = {}
            watcher = threading.Thread(target=self._watch, args=[finished, threads, limits])
            watcher.daemon = True
            watcher.start()
            try:
                self._members.check_release([*threads])
                for worker, resources in self._members.resources(sorted(threads)).items():
                    limits[worker] = self.tasks.send(worker, Pickled((*resources, *self._limits)))
                started = (self.tasks.keep(w, worker_side.start, limits[w]) for w in limits)
                self.machines = dict(zip(limits, self.tasks.finished(started), strict=True))
                return work()
            except BigloveError:
                raise
            # What a lost worker or scheduler raises depends on what was being asked of it.
            except (Exception, CancelledError) as error:
                has_changed = self.tasks.cancelled.wait(2)
                # This raises the right error if it is the scheduler that is gone.
                self._members.threads()
                if not has_changed:
                    if not isinstance(error, CancelledError | RuntimeError | ImportError):
                        raise
                    raise BigloveError(f"the cluster failed: {error!r}. See its logs.") from error
                losses += not self._has_grown
                change = "more workers have joined" if self._has_grown else "a worker was lost"
                log.warning(f"{change}; counting again, and then fitting on from here")
            finally:
                finished.set()
                watcher.join()
        raise BigloveError(f"the cluster lost a worker {_MOST_LOSSES} times. See their logs.")

    def across_attempts(self, make: Callable[[], Result]) -> Result:
        self._carried = self._carried or make()
        return cast(Result, self._carried)

    def check_disk(self, size: float) -> None:
        share = size / self.nodes
        self.tasks.results(self._run(w, worker_side.check_disk, share) for w in self.machines)

    def hold(self, work: Callable[[Any, Machine], Any], jobs: Sequence[Any]) -> list[Held]:
        made = self.tasks.finished(
            self._keep(w, worker_side.logged, self.tasks.send(w, Pickled((work, job))))
            for w, job in zip(self.machines, jobs, strict=False)
        )
        for notes in self.tasks.results(self.tasks.run(m.worker, list, m.item(1)) for m in made):
            for note in notes:
                log.warning(note)
        return [both.item(0) for both in made]

    def visit(self, work: Callable[[Any, Machine], Result], shards: Sequence[Held]) -> list[Result]:
        pickled = Pickled(work)
        return self.tasks.results(
            self._run(own.worker, worker_side.visit, self.tasks.send(own.worker, pickled), own)
            for own in shards
        )

    def each(
        self, work: Callable[[Any], Result], records: Iterable[Held], changes: str | None = None
    ) -> Iterator[Result]:
        pickled, records = Pickled(work), list(records)

        def start(worker: str) -> Any:
            own, sent = [r for r in records if r.worker == worker], self.tasks.send(worker, pickled)
            return self._run(worker, worker_side.apply, sent, Pickled(own), changes)

        results = map(iter, self.tasks.results(map(start, self.machines)))
        by_worker = dict(zip(self.machines, results, strict=True))
        return (next(by_worker[record.worker]) for record in records)

    def replicate(self, stream: Any, shards: Sequence[Held]) -> tuple[Any, Sequence[Held]]:
        tasks, pickled = self.tasks, Pickled(stream)
        facts = Pickled(self.visit(lambda shard, _: shard.facts, shards))
        sources = [
            self._keep(own.worker, worker_side.open_stream, tasks.send(own.worker, pickled), own)
            for own in shards
        ]
        replicas = Replicas(self._keep(w, worker_side.new_replica, facts) for w in self.machines)
        tasks.finished([*sources, *replicas])
        size = _ITEMS_AT_ONCE // len(sources)
        while True:
            taken = [tasks.run(source.worker, worker_side.take, source, size) for source in sources]
            stored = (self._run(own.worker, worker_side.store, own, *taken) for own in replicas)
            if not any(tasks.results(stored)):
                return worker_side.replica_stream, replicas

    def map_reduce(
        self,
        shards: Sequence[Held],
        plan: MapReduce,
        group: str | None = None,
        progress: Callable[[float], None] = ignore,
    ) -> Iterator[Any]:
        """The batches go to the workers in turn, a wave at a time."""
        tasks, pickled, batches = self.tasks, Pickled(plan), range(plan.batches)
        by_worker, is_whole = {own.worker: own for own in shards}, isinstance(shards, Replicas)

        def start_map(place: int, worker: str) -> Remote:
            sent, numbers = tasks.send(worker, pickled), batches[place :: self.nodes]
            job = by_worker.get(worker), numbers if is_whole else batches
            return self._keep(worker, worker_side.map_batches, sent, *job)

        started = tasks.finished(start_map(*placed) for placed in enumerate(self.machines))
        mapped = dict(zip(self.machines, started, strict=True))

        def start_reduce(worker: str, numbers: range) -> Any:
            parts = [
                None if w == worker else self._run(w, worker_side.cut, mapped[w], numbers)
                for w in ([worker] if is_whole else by_worker)
            ]
            job = mapped[worker], numbers, group, *parts
            return (self._keep if group else self._run)(worker, worker_side.reduce, *job)

        def start_wave(first: int) -> tuple[range, list[Any]]:
            wave = batches[first : first + self._wave]
            placed = zip(self.machines, range(len(wave)), strict=False)
            return wave, [start_reduce(w, wave[place :: self.nodes]) for w, place in placed]

        for wave, running in ahead(map(start_wave, batches[:: self._wave]), 1):
            results: list[Iterator[Any]]
            if group:
                results = [map(kept.item, count()) for kept in tasks.finished(running)]
            else:
                results = [*map(iter, tasks.results(running))]
            yield from (next(results[number % self.nodes]) for number in range(len(wave)))
            progress(wave.stop / plan.batches)

    def _run(self, worker: str, work: Callable[..., Any], *arguments: Any) -> Any:
        return self.tasks.run(worker, work, self.machines[worker], *arguments)

    def _keep(self, worker: str, work: Callable[..., Any], *arguments: Any) -> Remote:
        return self.tasks.keep(worker, work, self.machines[worker], *arguments)

    def _watch(self, finished: threading.Event, own: dict[str, int], sent: dict[str, Any]) -> None:
        """End the attempt if the workers change. A lost one's tasks would wait for ever."""
        started = all_ran = time.monotonic()
        idle: set[str] = set()
        with suppress(BigloveError):
            while not finished.wait(0.5):
                running, now = self._members.threads(), time.monotonic()
                if own.keys() <= running.keys():
                    all_ran = now
                elif now - all_ran > TIMEOUTS.paused or own.keys() - self._members.threads(True):
                    break
                # A worker that has started again at its old address has still lost its data.
                if any(future.status != "finished" for future in [*sent.values()]):
                    break
                if new := running.keys() - own.keys():
                    is_doubled = sum(running.values()) >= 2 * sum(own.values())
                    if is_doubled or now - started < TIMEOUTS.join:
                        self._has_grown = True
                        break
                    if new - idle:
                        log.warning(f"{', '.join(sorted(new - idle))} joined too late to be used")
                        idle |= new
            else:
                return
        self.tasks.cancel()
