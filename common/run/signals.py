"""Stopping on Ctrl-C, SIGTERM, SIGHUP or a closed stdout, soon and without losing the run."""

import contextlib
import os
import select
import signal
import stat
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Literal

from common.errors import Interrupted

_IS_POSIX = os.name == "posix"  # Elsewhere, a signal waits for the next safe point.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if _IS_POSIX else []))
GRACE_SECONDS = 2.0  # How long a signal waits for a safe point. Saving and leaving take the rest.
_WATCH_SECONDS = 0.1

# When a signal may cut the work short: only at a safe point, at once, or after the grace period.
Patience = Literal["wait", "none", "grace"]


class Abandoned(BaseException):
    """A signal cut the work short. No `except Exception` of a game can swallow it."""

    def __init__(self, is_intact: bool) -> None:
        self.is_intact = is_intact  # Whether the agent can still be saved.


class Stop:
    """Whether a signal has asked the process to stop, and how long it will be kept waiting."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self.patience: Patience = "wait"
        self._deadline = 0.0
        self._is_reminder = False

    def receive(self, number: int) -> None:
        is_reminder, self._is_reminder = self._is_reminder, False
        if self.signal_number is None:
            self.signal_number, self._deadline = number, time.monotonic() + GRACE_SECONDS
        elif number == self.signal_number == signal.SIGINT and not is_reminder:
            raise KeyboardInterrupt
        self.abandon_if_due()

    def allow(self, seconds: float) -> None:
        """Lets the grace period last at least this much longer."""
        self._deadline = max(self._deadline, time.monotonic() + seconds)

    def abandon_if_due(self) -> None:
        if self.signal_number is not None and self._is_due():
            is_intact, self.patience = self.patience == "none", "wait"
            raise Abandoned(is_intact)

    def remind(self) -> None:
        """From another thread: only a signal can wake the main one from a sleep or a wait."""
        if self.signal_number is not None and self._is_due():
            self._is_reminder = True
            _signal_main_thread(self.signal_number)

    def _is_due(self) -> bool:
        is_late = self.patience == "grace" and time.monotonic() >= self._deadline
        return is_late or self.patience == "none"


_current = threading.local()


@contextlib.contextmanager
def deferred_signals() -> Iterator[Stop]:
    """Notes a signal in the `Stop`, for the caller to act on. A second Ctrl-C is not deferred."""
    stop, outer = Stop(), getattr(_current, "stop", None)
    _current.stop = stop
    try:
        with _handled_by(stop.receive, stop.remind):
            yield stop
    finally:
        _current.stop = outer


@contextlib.contextmanager
def patience(kind: Patience) -> Iterator[None]:
    stop = getattr(_current, "stop", None) or Stop()
    outer, stop.patience = stop.patience, kind
    try:
        stop.abandon_if_due()
        yield
    finally:
        if stop.patience == kind:  # Otherwise it has been abandoned, and must unwind in peace.
            stop.patience = outer


def interruptible() -> contextlib.AbstractContextManager[None]:
    """Marks long work that leaves the agent's saved state alone, so that a signal can drop it."""
    return patience("none")


@contextlib.contextmanager
def stopping_at_once() -> Iterator[None]:
    """For a whole command: while it has nothing to save, a signal ends it in one line."""

    def stop(number: int) -> None:
        is_unwinding = isinstance(sys.exception(), KeyboardInterrupt)
        if number == signal.SIGINT or not is_unwinding:
            raise Interrupted(f"Stopped by {signal.Signals(number).name}.", number)

    with _handled_by(stop, lambda: None):
        yield


@contextlib.contextmanager
def closed_stdout_put_off() -> Iterator[None]:
    """For the start of a run, so that `| head` leaves one that has begun and can be resumed."""
    with contextlib.ExitStack() as stack:
        if _IS_POSIX and threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGPIPE, before)
        yield


@contextlib.contextmanager
def shielded_children() -> Iterator[None]:
    """A process started here never hears these signals, which SLURM sends to every process."""
    with contextlib.ExitStack() as stack:
        if _IS_POSIX:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


@contextlib.contextmanager
def _handled_by(handle: Callable[[int], None], tick: Callable[[], None]) -> Iterator[None]:
    """A closed stdout counts as SIGPIPE. `tick` is called ten times a second, on another thread."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handler(number: int, frame: FrameType | None) -> None:
        if _IS_POSIX and _may_be_within_numba(frame):
            put_off.append(number)
        # A dead worker's pipe raises SIGPIPE too, and has its own message.
        elif number in STOP_SIGNALS or _has_lost_its_reader():
            handle(number)

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            if put_off:
                _signal_main_thread(put_off.pop())
                continue
            if _has_lost_its_reader() and signal.getsignal(signal.SIGPIPE) is handler:
                _signal_main_thread(signal.SIGPIPE)
            tick()

    put_off: list[int] = []
    done, watcher = threading.Event(), threading.Thread(target=watch, daemon=True)
    with contextlib.ExitStack() as stack:
        for number in (*STOP_SIGNALS, *([signal.SIGPIPE] if _IS_POSIX else [])):
            # nohup asks for SIGHUP to be ignored.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        if _IS_POSIX:
            watcher.start()
            stack.callback(watcher.join)
            stack.callback(done.set)
        yield


def _may_be_within_numba(frame: FrameType | None) -> bool:
    """It runs these modules' code to unpack a random generator, and crashes if that code raises."""
    modules = (str(caller.f_globals.get("__name__")) for caller, _ in traceback.walk_stack(frame))
    return any(name.startswith(("ctypes", "namedtuple_")) for name in modules)


def _has_lost_its_reader() -> bool:
    try:
        if not stat.S_ISFIFO(os.fstat(1).st_mode):
            return False
    except OSError:
        return False
    poll = select.poll()
    poll.register(1, 0)  # Errors are reported without being asked for.
    return bool(poll.poll(0))


def _signal_main_thread(number: int) -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, number)
