"""Settings that name a user's own code, as `module:name` or as a Python object."""

import functools
import importlib
import pickle
from collections.abc import Callable
from types import ModuleType
from typing import Any

from common.errors import UsageError, describe


class Reference(str):
    """The `module:name` of a class or function that was given in Python, with that object."""

    target: Callable

    @classmethod
    def to(cls, target: Callable) -> Reference:
        reference = cls(_name_of(target))
        reference.target = target
        return reference


def _name_of(target: Any) -> str:
    if isinstance(target, functools.partial):
        arguments = [*map(_show, target.args)]
        arguments += [f"{name}={_show(value)}" for name, value in target.keywords.items()]
        return f"{_name_of(target.func)}({', '.join(arguments)})"
    named = target if hasattr(target, "__qualname__") else type(target)
    return f"{named.__module__}:{named.__qualname__}"


def _show(argument: Any) -> str:
    """The same text in every process, so that the run can be resumed."""
    return _name_of(argument) if callable(argument) else repr(argument)


def import_module(module: str, flag: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except Exception as error:
        raise UsageError(
            f"cannot import {module!r} for --{flag}: {describe(error)}; "
            "run from its folder or set PYTHONPATH"
        ) from error


def resolve(name: str, flag: str) -> Callable:
    """The class or function that the value of a flag names."""
    if isinstance(name, Reference):
        return name.target
    module, _, path = name.rpartition(":")
    if not module:
        raise UsageError(f"--{flag}={name} must name a function as module:function")
    found: Any = import_module(module, flag)
    for part in path.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise UsageError(f"--{flag}={name}: the module {module} has no function {path!r}")
    return found


def require_importable(value: object, flag: str) -> None:
    """Refuses an object that another process could not find, such as a lambda."""
    try:
        pickle.dumps(value)
    except pickle.PicklingError, AttributeError, TypeError:
        raise UsageError(
            f"workers cannot import the {flag} {value}; define it at the top level of a module"
        ) from None


def modules_named(value: object) -> set[str]:
    """Of each `module:name` in a setting's value, which may be nested JSON."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(modules_named, items))
    return {value.partition(":")[0]} if isinstance(value, str) and ":" in value else set()
