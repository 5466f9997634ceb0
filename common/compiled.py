"""Compiles small loops with Numba."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable, **options: Any) -> Any:
    """Cached on disk until a file of its folder changes. Numba alone misses edits to callees."""
    dispatcher = numba.njit(cache=True, **options)(function)
    if hasattr(dispatcher, "_cache"):  # Not under NUMBA_DISABLE_JIT.
        dispatcher._cache._cache_file._source_stamp = _stamp(Path(inspect.getfile(function)).parent)
    return dispatcher


def kernel(function: Callable, **options: Any) -> Any:
    """For a function that makes no array. It needs no reference counts, so its slices are free."""
    return compiled(function, _nrt=False, error_model="numpy", **options)


@functools.cache
def _stamp(folder: Path) -> tuple:
    return tuple(sorted((path.name, path.stat().st_mtime) for path in folder.glob("*.py")))
