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
    may_change: bool
    alias: str
    bounds: Mapping[str, float]

    @property
    def item(self) -> "Setting | None":
        """For a tuple, the setting that each of its items is."""
        if typing.get_origin(self.kind) is not tuple:
            return None
        return dataclasses.replace(self, kind=typing.get_args(self.kind)[0], optional=False)

    @property
    def choices(self) -> tuple[str, ...]:
        kind = (self.item or self).kind
        return typing.get_args(kind) if typing.get_origin(kind) is Literal else ()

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
            return tuple(map(self.item.parse, items))
        try:
            value = self._convert(given)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            raise UsageError(f"--{self.name} must be {self._expected()}, got {given!r}") from None
        for bound, limit in self.bounds.items():
            if not _BOUNDS[bound](value, limit):
                raise UsageError(
                    f"--{self.name} must be {bound.replace('_', ' ')} {limit}, got {given}"
                )
        return value

    def _convert(self, given: Any) -> Any:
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
    if not (text := os.fspath(given)):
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
