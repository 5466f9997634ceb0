"""Gives rules to compiled searches, so that they cost no call and Numba's disk cache still hits."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from common.machine.compiled import kernel

# For a rule, and for a function that takes one. It stays a plain function, which the cache knows
# by its name; a compiled one would count as a new argument in every process. Inlining
# halves the time of a descent.
jitable = register_jitable(_nrt=False, error_model="numpy", forceinline=True)


@functools.cache
def specialise(make: Callable, *rules: Callable) -> Any:
    """Compiles the function that `make(*rules)` returns."""
    function = make(*rules)
    if not all(rule.__module__.startswith(f"{__package__}.") for rule in rules):
        return numba.njit(function)  # The cache would miss edits to a rule in another folder.
    function.__qualname__ += "".join(f".{rule.__qualname__}" for rule in rules)  # Its cache file.
    return kernel(function)


def partial(function: Callable, rule: Callable) -> Callable:
    """A `make` for `specialise` that passes a rule as the first argument of a function."""
    return lambda *arguments: function(rule, *arguments)
