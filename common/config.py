"""Settings as frozen dataclasses: one field gives a flag, its default, its check and its docs."""

import dataclasses
import functools
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from common.errors import UsageError
from common.setting import Setting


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
