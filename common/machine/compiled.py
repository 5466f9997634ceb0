"""Compiles small loops with Numba, and caches the machine code where a folder can be written.

Use these decorators in place of Numba's `cache=True`. That fails at import on a read-only install,
misses edits to callees, and keeps an index that two first runs can corrupt for good.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


def compiled(function: Callable, **options: Any) -> Any:
    """`numba.njit`, cached until a Python file in the function's folder changes."""
    dispatcher = numba.njit(**options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT leaves the function as it is.
        dispatcher._cache = _make_cache(function, options)
    return dispatcher


def kernel(function: Callable, **options: Any) -> Any:
    """For a function that makes no array. It needs no reference counts, so its slices are free."""
    return compiled(function, _nrt=False, error_model="numpy", **options)


def vectorized(function: Callable, signatures: Sequence[str] = ()) -> Any:
    """`numba.vectorize`, cached in the same way. Without signatures, it takes any number type."""
    ufunc = numba.vectorize(function)
    ufunc._dispatcher.cache = _make_cache(function, {"vectorized": True})
    for signature in signatures:
        ufunc.add(signature)
    if signatures:
        ufunc.disable_compile()
    return ufunc


def _make_cache(function: Callable, options: dict[str, Any]) -> Any:
    try:
        cache = _Cache(function)
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return caching.NullCache()
    # The order of a set, such as `fastmath`, differs between processes.
    settings = {name: sorted(v) if isinstance(v, set) else v for name, v in options.items()}
    stamp = numba.__version__, _stamp(Path(inspect.getfile(function)).parent)
    cache._cache_file = _Entries(cache.cache_path, cache._impl.filename_base, stamp, settings)
    return cache


class _Cache(caching.FunctionCache):
    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next run time, and no more.
            super().save_overload(signature, result)


class _Entries(caching.IndexDataCacheFile):
    """One self-contained file for each signature, so that processes share no index."""

    def __init__(self, folder: str, name: str, stamp: tuple, settings: dict[str, Any]) -> None:
        super().__init__(folder, name, stamp)
        self._prefix, self._settings = Path(folder, name), settings

    def save(self, key: Any, code: Any) -> None:
        entry = self._dump((self._source_stamp, self._dump((key, code))))
        with self._open_for_write(self._path(key)) as file:  # Written aside, then renamed.
            file.write(hashlib.sha256(entry).digest() + entry)

    def load(self, key: Any) -> Any:
        """None if the entry is missing, damaged or stale. Numba then compiles and replaces it."""
        try:
            content = Path(self._path(key)).read_bytes()
        except OSError:
            return None
        checksum, entry = content[:32], content[32:]
        if hashlib.sha256(entry).digest() != checksum:
            return None
        stamp, pickled = pickle.loads(entry)
        if stamp != self._source_stamp:  # A stale entry may name classes that are gone.
            return None
        saved_key, code = pickle.loads(pickled)
        return code if saved_key == key else None

    def _path(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, self._settings)).encode()).hexdigest()
        return f"{self._prefix}.{digest[:16]}.nbc"


@functools.cache
def _stamp(folder: Path) -> tuple:
    files = (path for path in folder.glob("*.py") if path.exists())  # Editors leave dead links.
    return tuple(sorted((path.name, path.stat().st_mtime) for path in files))
