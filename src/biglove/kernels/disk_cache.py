"""Compiled kernels on disk, a file each. Any fault in reading or writing one is a cache miss.

Numba's own cache raises on a full disk or an empty file, and ignores a folder that is read-only.
Its index can also pair one processor with another's code, when two machines fill it at once.
A file is in Numba's own serialised form. It is the program's code and never a user's data, and
lies only where the program's other compiled code would.

This is the only module that uses Numba's private names. If a release changes them, kernels are
compiled in every process, which is slower and otherwise the same.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from biglove.runtime.atomic import replacing

_DIGEST_SIZE = hashlib.sha256().digest_size


def attach_cache(compiled: Any, source_checksum: int) -> None:
    compiled._cache = _DiskCache(compiled.py_func, source_checksum)


class _DiskCache(NullCache):  # type: ignore[misc]
    """Numba calls `load_overload` before it compiles, and `save_overload` after."""

    def __init__(self, function: Callable[..., Any], source_checksum: int) -> None:
        self._function, self._source_checksum = function, source_checksum

    def load_overload(self, signature: Any, context: Any, *_: Any, **__: Any) -> Any:
        for folder in self._folders():
            with suppress(Exception):
                content = (folder / self._file_name(signature, context)).read_bytes()
                digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
                # Damaged machine code would crash the process, not raise.
                if hashlib.sha256(payload).digest() != digest:
                    continue
                saved_signature, parts = pickle.loads(payload)
                # The file's name has only the types' names, which two classes may share.
                if saved_signature == signature:
                    # Numba would import all that it could compile: a third of a short run.
                    rtsys.initialize(context)
                    return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any, *_: Any, **__: Any) -> None:
        for folder in self._folders():
            with suppress(Exception):
                # Such code holds addresses that are right only in this process.
                if result.library.has_dynamic_globals:
                    return
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / self._file_name(signature, result.target_context)) as file:
                    *parts, environments = result._reduce()
                    # Loading one imports its module, and only its constants can be of use.
                    parts.append([own for own in environments if own.consts])
                    payload = dumps((signature, parts))
                    file.write(hashlib.sha256(payload).digest() + payload)
                return

    def _folders(self) -> Iterator[Path]:
        beside_source = Path(inspect.getfile(self._function)).with_name("__pycache__")
        yield Path(os.environ.get("NUMBA_CACHE_DIR") or beside_source)
        from platformdirs import user_cache_path  # A warm start does not get this far.

        yield user_cache_path("biglove") / "kernels"

    def _file_name(self, signature: Any, context: Any) -> str:
        """Name a file after all that its code depends on, so that writers need not take turns."""
        function, processor = self._function, context.codegen().magic_tuple()
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        source = function.__module__, function.__qualname__, self._source_checksum
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        settings = numba.config.BOUNDSCHECK, numba.config.OPT
        key = repr((source, closure, str(signature), processor, versions, settings))
        return f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"
