"""Settings as frozen dataclasses: one field gives a flag, its default, its check and its docs."""

import dataclasses
import functools
import json
import math
import numbers
import operator
import os
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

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


def option(
    default: Any, help: str, *, may_change: bool = False, alias: str = "", **bounds: float
) -> Any:
    """Declares a setting.

    Args:
      default: its value when neither a flag nor a preset gives one.
      help: what it means, with its unit.
      may_change: whether a run can be resumed under another value.
      alias: a second name for its flag.
      bounds: any of `at_least`, `above`, `at_most` and `below`.
    """
    metadata = {"help": help, "may_change": may_change, "alias": alias, "bounds": bounds}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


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


@functools.cache
def settings_of(config_class: Any) -> dict[str, Setting]:
    """The settings of a config class, by name, in the order of their declaration."""
    settings = {}
    for field in dataclasses.fields(config_class):
        kind: Any = field.type
        optional = typing.get_origin(kind) in (types.UnionType, typing.Union)
        if optional:
            kind = typing.get_args(kind)[0]
        factory = field.default_factory
        default = field.default if factory is dataclasses.MISSING else factory()
        settings[field.name] = Setting(field.name, kind, optional, default, **field.metadata)
    return settings


def shared_fields(config: Any, other_class: Any) -> dict[str, Any]:
    """The config's values for those fields of another dataclass that it has too."""
    names = [field.name for field in dataclasses.fields(other_class)]
    return {name: getattr(config, name) for name in names if hasattr(config, name)}


class _AppliesPreset(type):
    """Makes `Config(preset=name, ...)` start from that preset, as `--preset` does."""

    def __call__(cls: Any, **given: Any) -> Any:
        return super().__call__(**{**cls.defaults_for(given), **given})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(metaclass=_AppliesPreset):
    """Checks every field on construction. Subclasses add the checks that span fields."""

    PRESET_FLAG: ClassVar[str] = "preset"
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # By the value of that flag.
    POSITIONAL: ClassVar[str] = ""  # The setting that takes the arguments without a name.

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not cls.PRESETS or cls.PRESET_FLAG not in given:
            return {}
        return cls.PRESETS.get(settings_of(cls)[cls.PRESET_FLAG].parse(given[cls.PRESET_FLAG]), {})

    def __post_init__(self) -> None:
        for name, setting in settings_of(type(self)).items():
            object.__setattr__(self, name, setting.parse(getattr(self, name)))

    def unused(self) -> dict[str, str]:
        """The settings that the others leave without effect, spaced, and what they would need."""
        return {}

    def warnings(self) -> Iterator[str]:
        """Of each unused setting that is not at its default."""
        settings = settings_of(type(self))
        defaults = self.PRESETS.get(getattr(self, self.PRESET_FLAG, ""), {})
        for names, needs in self.unused().items():
            for name in names.split():
                if getattr(self, name) != defaults.get(name, settings[name].default):
                    yield f"--{name} has no effect here; it needs {needs}"

    def require_at_most(self, smaller: str, larger: str) -> None:
        low, high = getattr(self, smaller), getattr(self, larger)
        if None not in (low, high) and low > high:
            raise UsageError(
                f"--{smaller}={low} is larger than --{larger}={high}; "
                "lower the first or raise the second"
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaseConfig(Settings):
    """What every program that writes a run folder takes."""

    seed: int = option(0, "Seed of every random stream.", at_least=0)
    run_dir: str | None = option(
        None,
        "Run folder; an existing run is resumed. None makes a new folder under runs/.",
        may_change=True,
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(BaseConfig):
    """What every training program takes."""

    env: str = option("CartPole-v1", "Gymnasium id, or module:Id for your own game.")
    env_kwargs: dict[str, Any] = option({}, "Keyword arguments of the game, as a JSON object.")
    use_tensorboard: bool = option(True, "Write the metrics for TensorBoard too.", may_change=True)
