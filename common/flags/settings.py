"""Settings as frozen dataclasses: one field gives a flag, its default, its check and its docs."""

import dataclasses
import functools
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from common.errors import UsageError
from common.flags.references import modules_named
from common.flags.setting import Setting
from common.run.record import CONFIG_FILE, Record

_BOUNDS = ("at_least", "above", "at_most", "below")


def option(default: Any, help: str, **traits: Any) -> Any:
    """Declares a setting.

    Args:
      default: its value when neither a flag, a preset nor the game gives one.
      help: what it means, with its unit.
      traits: any of the bounds `at_least`, `above`, `at_most` and `below`, and of these:
        may_change: a run can be resumed under another value.
        choices: the values that it may have, where they are not a `Literal`.
        alias: a second name for it.
        names_code: it may name a user's module, or be a class or function in Python.
        remembered: if false, a resumed run does not take it from config.json.
        is_flag: if false, it is recorded but cannot be typed.
        before: its value in runs that are older than the setting, if that is not the default.
    """
    bounds = {name: traits.pop(name) for name in _BOUNDS if name in traits}
    metadata = {"help": help, "bounds": bounds, **traits}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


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


def flags_of(config_class: Any) -> dict[str, Setting]:
    """The settings that can be typed."""
    return {name: s for name, s in settings_of(config_class).items() if s.is_flag}


def without_aliases(config_class: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    names = {setting.alias: name for name, setting in settings_of(config_class).items()}
    return {names.get(name, name): value for name, value in given.items()}


def recorded_settings(config_class: Any, record: Record) -> dict[str, Any]:
    """Every setting as a run's config.json has it. No later change of a default reaches it."""
    found, values = without_aliases(config_class, record), {}
    for name, setting in settings_of(config_class).items():
        value = found.get(name, setting.value_before) if setting.remembered else setting.default
        try:
            values[name] = setting.parse(value)
        except UsageError as error:
            raise UsageError(f"the run's {CONFIG_FILE} is damaged: {error}") from None
    return values


def modules_of(config_class: Any, values: Mapping[str, Any]) -> dict[str, set[str]]:
    """The modules that each of these settings would import."""
    settings = settings_of(config_class)
    return {name: modules_named(values[name]) for name in values if settings[name].names_code}


def shared_fields(config: Any, other_class: Any) -> dict[str, Any]:
    """The config's values for those fields of another dataclass that it has too."""
    names = [field.name for field in dataclasses.fields(other_class)]
    return {name: getattr(config, name) for name in names if hasattr(config, name)}


class _FillsDefaults(type):
    """Makes `Config(...)` find the settings that it is not given as the command line does."""

    def __call__(cls: Any, **given: Any) -> Any:
        given = without_aliases(cls, given)
        is_whole = given.keys() >= settings_of(cls).keys()
        return super().__call__(**given if is_whole else {**cls.untyped(given), **given})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(metaclass=_FillsDefaults):
    """Checks every field on construction. Subclasses add the checks that span fields."""

    PRESET_FLAG: ClassVar[str] = "preset"
    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # By the value of that flag.
    POSITIONAL: ClassVar[str] = ""  # The setting that takes the arguments without a name.

    @classmethod
    def untyped(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Values for the settings that are not given, where they are not the fields' defaults."""
        return cls.defaults_for(given)

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a new run: the preset's. A subclass adds those that depend on the game."""
        return cls.preset_in(given)

    @classmethod
    def preset_in(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        if not cls.PRESETS or cls.PRESET_FLAG not in given:
            return {}
        return dict(cls.PRESETS.get(cls.value_in(given, cls.PRESET_FLAG), {}))

    @classmethod
    def value_in(cls, given: Mapping[str, Any], name: str) -> Any:
        """The checked value that `given` has for a setting, or else the field's default."""
        setting = settings_of(cls)[name]
        return setting.parse(given.get(name, setting.default))

    def __post_init__(self) -> None:
        for name, setting in settings_of(type(self)).items():
            object.__setattr__(self, name, setting.parse(getattr(self, name)))

    def unused(self) -> dict[str, str]:
        """The settings that the others leave without effect, spaced, and what they would need."""
        return {}

    def warnings(self) -> Iterator[str]:
        """Of each unused setting that is not at its default."""
        settings = settings_of(type(self))
        defaults = self.preset_in(vars(self))
        needs = {name: need for names, need in self.unused().items() for name in names.split()}
        for name, need in needs.items():
            if getattr(self, name) != defaults.get(name, settings[name].default):
                yield f"--{name} has no effect here; it needs {need}"

    def require_at_most(self, smaller: str, larger: str) -> None:
        low, high = getattr(self, smaller), getattr(self, larger)
        if None not in (low, high) and low > high:
            raise UsageError(
                f"--{smaller}={low} is larger than --{larger}={high}; "
                "lower the first or raise the second"
            )
