"""One setting, and how a flag's text or a Python value becomes a checked value of it."""

import dataclasses
import json
import math
import numbers
import operator
import os
import typing
from collections.abc import Mapping
from typing import Any, Literal

from common.errors import UsageError
from common.flags.references import Reference

LARGEST_COUNT = 10**12  # The limit of a whole number that states none of its own.
LONGEST_LIST = 100

_BOUNDS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "1"), True),
    **dict.fromkeys(("false", "f", "no", "0"), False),
}


@dataclasses.dataclass(frozen=True)
class Setting:
    """One field of a config class."""

    name: str
    kind: Any  # The annotation, less its `| None`.
    optional: bool
    default: Any
    help: str
    bounds: Mapping[str, float]
    may_change: bool = False
    alias: str = ""
    names_code: bool = False
    remembered: bool = True
    is_flag: bool = True
    choices: tuple[str, ...] = ()
    before: Any = ...

    def __post_init__(self) -> None:
        if typing.get_origin(kind := (self.item or self).kind) is Literal:
            object.__setattr__(self, "choices", typing.get_args(kind))

    @property
    def value_before(self) -> Any:
        """Its value in a run that was started before the setting existed."""
        return self.default if self.before is ... else self.before

    @property
    def description(self) -> str:
        """The help, with the limit of a size."""
        most = self.bounds.get("at_most")
        if (self.item or self).kind is not int or most is None or most > LARGEST_COUNT:
            return self.help
        return f"{self.help} {'Each at' if self.item else 'At'} most {most:,}."

    @property
    def item(self) -> Setting | None:
        """For a tuple, the setting that each of its items is."""
        if typing.get_origin(self.kind) is not tuple:
            return None
        return dataclasses.replace(self, kind=typing.get_args(self.kind)[0], optional=False)

    @property
    def default_text(self) -> str:
        """The default, as it would be typed."""
        is_list = isinstance(self.default, tuple)
        return ",".join(map(str, self.default)) if is_list else str(self.default)

    def parse(self, given: Any) -> Any:
        """Turns a Python value, or the text of a flag, into a checked value of this setting."""
        if self.optional and str(given).strip().lower() == "none":
            return None
        if self.item is not None:
            items = given if isinstance(given, list | tuple) and given else str(given).split(",")
            if self.item.kind is int and len(items) > LONGEST_LIST:
                raise UsageError(f"--{self.name} takes at most {LONGEST_LIST} numbers")
            return tuple(map(self.item.parse, items))
        try:
            value = self._convert(given)
        except ValueError, TypeError, KeyError, OverflowError, RecursionError:
            raise UsageError(f"--{self.name} must be {self._expected()}, got {given!r}") from None
        bounds = {"at_most": LARGEST_COUNT, **self.bounds} if self.kind is int else self.bounds
        for bound, limit in bounds.items():
            if not _BOUNDS[bound](value, limit):
                raise UsageError(
                    f"--{self.name} must be {bound.replace('_', ' ')} {limit}, got {given}"
                )
        return value

    def _convert(self, given: Any) -> Any:
        if self.names_code and callable(given):
            return Reference.to(given)
        if self.choices:
            return {_fold(choice): choice for choice in self.choices}[_fold(str(given))]
        return _CONVERTERS[typing.get_origin(self.kind) or self.kind][0](given)

    def _expected(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        expected = _CONVERTERS[typing.get_origin(self.kind) or self.kind][1]
        return f"{expected} or None" if self.optional else expected


def _fold(choice: str) -> str:
    return choice.strip().lower().replace("-", "_")


def _to_float(given: Any) -> float:
    if isinstance(given, bool) or not math.isfinite(value := float(given)):
        raise ValueError
    return value


def _to_int(given: Any) -> int:
    if not (value := _to_float(given)).is_integer():
        raise ValueError
    is_exact = isinstance(given, numbers.Integral) or str(given).isdigit()
    return int(given if is_exact else value)  # A float would round a 64-bit seed.


def _to_text(given: Any) -> str:
    if not (text := os.fspath(given)) or "\0" in text:
        raise ValueError
    return text


def _to_dict(given: Any) -> dict[str, Any]:
    # Through JSON, so that the value equals the one read back from config.json.
    value = json.loads(given if isinstance(given, str) else json.dumps(given))
    if not isinstance(value, dict):
        raise ValueError
    return value


def is_boolean(text: str) -> bool:
    return text.strip().lower() in _BOOLEANS


_CONVERTERS: dict[type, tuple[Any, str]] = {
    bool: (lambda given: _BOOLEANS[str(given).strip().lower()], "True or False"),
    int: (_to_int, "a whole number"),
    float: (_to_float, "a finite number"),
    str: (_to_text, "some text"),
    dict: (_to_dict, 'a JSON object such as {"size": 8}'),
}
