"""The `biglove` command: parse, call, print."""

import errno
import gc
import io
import logging
import os
import signal
import sys
from typing import NoReturn

from biglove.cli.printing import printable
from biglove.cli.signals import unwind_on_signals
from biglove.errors import BigloveError
from biglove.reporting import log

_LESS_MEMORY = {"train": " Raise --min-count, or lower --memory, --max-vocab, --window or --dim."}


def main() -> None:
    # Importing Numba makes so many objects that collecting them is a tenth of a short command.
    gc.set_threshold(200_000)
    _write_utf8()
    signals = unwind_on_signals()
    try:
        status = run(sys.argv[1:])
        sys.stderr.flush()
        _leave(status)
    except BaseException as error:
        if signals:
            if signals[0] == signal.SIGINT:
                print("\nbiglove: interrupted", file=sys.stderr, flush=True)
            _leave(128 + signals[0])
        if isinstance(error, BrokenPipeError):
            _leave(141)
        raise


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    from cyclopts import CycloptsError

    from biglove.cli import queries, studies, tasks, terminology, training  # noqa: F401 (verbs)
    from biglove.cli.app import app, group_commands

    group_commands()
    notes = _Notes()
    log.addHandler(notes)
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{error} See biglove --help.", 2)
    except BigloveError as error:
        return _fail(str(error), 1)
    except OSError as error:
        if _is_closed_pipe(error):
            raise BrokenPipeError from error
        return _fail(f"{error.filename or 'the output'}: {error.strerror or error}", 1)
    except MemoryError as error:
        # NumPy says how much it asked for.
        cause, advice = str(error).partition(" for an array")[0], _LESS_MEMORY.get(arguments[0], "")
        return _fail(f"out of memory{f' ({cause})' if cause else ''}.{advice}", 1)
    finally:
        log.removeHandler(notes)
    return 0


def _write_utf8() -> None:
    """Pipes and files would get the system's code page on Windows, which lacks most letters."""
    if os.environ.get("PYTHONIOENCODING"):
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _is_closed_pipe(error: OSError) -> bool:
    # Windows calls it an invalid argument.
    is_windows_kind = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return is_windows_kind or isinstance(error, BrokenPipeError)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar stands in for stderr while it is shown.
        print(f"note: {printable(record.getMessage())}", file=sys.stderr)


def _fail(message: str, status: int) -> int:
    print(f"biglove: error: {printable(message)}", file=sys.stderr)
    return status


def _leave(status: int) -> NoReturn:
    """Exit without waiting for threads inside a kernel, or taking every object apart."""
    os._exit(status)
