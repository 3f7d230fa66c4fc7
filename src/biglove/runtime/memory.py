"""How much memory there is, and how a run shares it out."""

import ctypes
import re
from contextlib import suppress

from biglove.errors import BigloveError
from biglove.reporting import log
from biglove.runtime import cgroups

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *([kmgt])(i?)b?", re.IGNORECASE)
# Python with NumPy, SciPy and the compiled kernels, and how much of that is loaded late.
_LIBRARIES, _LOADED_LATE = 230e6, 80e6
# What one task may hold, such as the counting of a strip, and the least that a run works with.
_TASK_WORK, _LEAST_WORK = 100e6, 30e6
# Shares of the free memory. The rest is slack for the allocator.
_FOR_RECORDS, _FOR_BATCHES, _MOST_FOR_TASKS = 0.55, 0.35, 0.25
# These tasks are paid for by the records. Any more are paid for by the batches, which then only
# get smaller, so more cores never cause spilling.
_FIRST_TASKS = 2

FEWER_NUMBERS = "lower --dim or --max-vocab, or raise --min-count"


class MemoryBudget:
    """What is left beside the libraries and the `reserved` bytes goes to batches and records."""

    def __init__(self, limit: int | None = None, threads: int = 1) -> None:
        self.limit, self.reserved = limit or safe_limit(), 0.0
        self.require(0, "training needs")
        self._taken = max(resident() + _LOADED_LATE, _LIBRARIES)
        if limit and self._taken - _LOADED_LATE > limit:
            log.warning(f"this process already holds more than the {show_size(limit)} allowed")
        self.threads = min(threads, self.most_threads())

    @property
    def free(self) -> float:
        return max(self.limit - self._taken - self.reserved, _LEAST_WORK)

    def fits(self, size: float) -> bool:
        """Whether there is room for `size` bytes that cannot be spilled."""
        return size + _LIBRARIES + _LEAST_WORK <= self.limit

    def require(self, size: float, needs: str, otherwise: str = "") -> None:
        """Refuse to go on unless `size` bytes that cannot be spilled will fit."""
        if not self.fits(size):
            total = size + _LIBRARIES + _LEAST_WORK
            raise BigloveError(
                f"{needs} {show_size(total)} of memory, the libraries included, but the limit is "
                f"{show_size(self.limit)}. Raise --memory{otherwise and ', or '}{otherwise}."
            )

    def batch_capacity(self, item_size: int) -> int:
        """How many items of this many bytes a stage may work on at once."""
        tasks = max(self.tasks_at_once() - _FIRST_TASKS, 0) * _TASK_WORK
        return int((_FOR_BATCHES * self.free - tasks) / item_size)

    def most_threads(self) -> int:
        return max(int(self.free / _TASK_WORK), 1)

    def tasks_at_once(self) -> int:
        """How many threads may hold large arrays of their own."""
        return min(self.threads, _FIRST_TASKS + int(_MOST_FOR_TASKS * self.free / _TASK_WORK))

    def threads_with(self, size: float) -> int:
        """How many threads may hold `size` bytes each, while there are no batches."""
        return min(self.threads, _FIRST_TASKS + int(_FOR_BATCHES * self.free / size))

    def room(self, threads: int) -> float:
        """The bytes of records that may stay in memory."""
        return _FOR_RECORDS * self.free - min(threads, _FIRST_TASKS) * _TASK_WORK

    def tidy(self) -> None:
        """Hand freed memory back if the limit is near. glibc keeps it for its own thread.

        What is reserved may be about to be allocated, and cannot reuse that memory.
        """
        if 2 * resident() + self.reserved > self.limit:
            with suppress(OSError, AttributeError, TypeError):
                ctypes.CDLL(None).malloc_trim(0)


def parse_size(text: str) -> int | None:
    """Read a size such as 500MB, 1.5G or 2GiB."""
    if not (match := _SIZE.fullmatch(text.strip())):
        return None
    unit = (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2].lower()))
    return int(float(match[1]) * unit)


def show_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def resident() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def safe_limit() -> int:
    """Three quarters of what this process could grow to, within any container's limit.

    A crowded machine can still find room for a small run, but a container cannot.
    """
    import psutil

    held = resident()
    allowed = cgroups.memory_limit(held)
    usual = 0.75 * min(held + psutil.virtual_memory().available, allowed)
    return int(min(max(usual, 2 * _LIBRARIES), allowed))
