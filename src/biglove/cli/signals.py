"""Ctrl-C, `kill` and a closed terminal all unwind the command, which removes unfinished files."""

import _thread
import signal
import sys
import time

_REPEAT_SECONDS = 0.25


def unwind_on_signals() -> list[int]:
    """Raise KeyboardInterrupt on each signal, and note its number in the list that is returned.

    The exception alone cannot be relied on. Finalizers and callbacks from C drop it, so it is
    raised again until the command unwinds. Locks and compiled calls turn it into other errors.
    """
    received: list[int] = []

    def repeat() -> None:
        while True:
            time.sleep(_REPEAT_SECONDS)
            _thread.interrupt_main(signal.SIGTERM)

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if is_first := len(received) == 1:
            # Code that drops or replaces the exception prints it through these.
            sys.excepthook = lambda *details: None
            sys.unraisablehook = lambda details: None
            # `threading` takes locks, which the interrupted code may hold.
            _thread.start_new_thread(repeat, ())
        # Only Ctrl-C may cut the clean-up. A closing terminal and its shell each send a SIGHUP.
        if is_first or number == signal.SIGINT or sys.exception() is None:
            raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and `nohup` asks that it be ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    return received
