"""What a run shows: a progress bar on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import TextIO

from tqdm import tqdm

PLAIN_LINE_SECONDS = 10.0

tqdm.set_lock(threading.RLock())  # Its own lock spans processes, and starts one more to track it.


def say(line: str) -> None:
    _write(line, sys.stdout)


def warn(line: str) -> None:
    complain(f"warning: {line}")


def complain(line: str) -> None:
    _write(line, sys.stderr)


def _write(line: str, stream: TextIO | None) -> None:
    if stream is None:  # It was closed before the start.
        return
    with contextlib.suppress(OSError):  # A reader that has gone stops the run by a signal.
        tqdm.write(line, file=stream)
        stream.flush()


class Progress:
    """Shows the steps made, their rate, the time left and the latest returns."""

    def __init__(
        self, start: int, total: int, unit: str, running_score: Callable[[], float | None]
    ) -> None:
        self._start, self._total, self._unit = start, total, unit
        self._running_score = running_score
        self._began = time.monotonic()
        self._next_line = self._began
        self._returns: dict[str, str] = {}
        self._step = self._shown_step = start
        self._bar = None
        if sys.stdout and sys.stdout.isatty():
            self._bar = tqdm(
                total=total,
                initial=min(start, total),
                file=sys.stdout,
                bar_format="{percentage:3.0f}%|{bar}| {desc}",
                dynamic_ncols=True,
                miniters=0,
            )

    def update(self, step: int, row: Mapping[str, float]) -> None:
        self._step = step
        for key in ("episode_return", "eval_return"):
            if key in row:
                self._returns[key.replace("_", " ")] = f"{row[key]:g}"
        if "eval_wins" in row:
            results = "{eval_wins}-{eval_draws}-{eval_losses}".format_map(row)
            self._returns = {"won-drawn-lost": results}
        now = time.monotonic()
        has_news = self._returns or now - self._began >= PLAIN_LINE_SECONDS
        if now >= self._next_line and (self._bar is not None or has_news):
            self._show()
            self._next_line = now + (PLAIN_LINE_SECONDS if self._bar is None else 0.2)

    def close(self) -> None:
        if self._step != self._shown_step:
            self._show()
        if self._bar is not None:
            self._bar.close()

    def _show(self) -> None:
        self._shown_step = step = self._step
        rate = (step - self._start) / (time.monotonic() - self._began)
        left = tqdm.format_interval(max(self._total - step, 0) / rate) if rate else "?"
        parts = [f"{step:,}/{self._total:,} {self._unit}", f"{rate:,.0f}/s", f"{left} left"]
        parts += [f"{key} {value}" for key, value in self._returns.items()]
        if (score := self._running_score()) is not None:
            parts.append(f"this episode {score:g}")
        if self._bar is None:
            say(", ".join(parts))
        else:
            self._bar.n = min(step, self._total)
            self._bar.set_description_str(", ".join(parts))
