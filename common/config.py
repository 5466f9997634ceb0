"""Settings as frozen dataclasses: one field gives a flag, its default, its check and its docs."""

import dataclasses
import functools
import json
import shlex
import types
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from common import programs
from common.errors import UsageError
from common.flags.references import modules_named, require_importable
from common.flags.setting import Setting
from common.run.record import CONFIG_FILE, Record, find_record, were_named_here

if TYPE_CHECKING:
    from common.envs.registry import Family

LARGEST_SEED = 2**128
MOST_WORKERS = 1024
LARGEST_BATCH = 2**16
LARGEST_REPLAY = 10**9
WIDEST_LAYER = 8192
LONGEST_EPISODE = 10**7

Optimizer = Literal[
    "adam", "rmsprop", "sgd", "adamw", "adamax", "nadam", "adagrad", "adadelta", "lamb", "lion"
]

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


def seed_option(default: int) -> Any:
    return option(default, "Seed of every random stream.", at_least=0, at_most=LARGEST_SEED)


def game_option(default: str, help: str = "Gymnasium id, or module:Id for your own game.") -> Any:
    return option(default, help, names_code=True)


def length_option(default: int | None, help: str, **traits: Any) -> Any:
    """A program's own length. A larger one continues the run."""
    return option(default, help, **{"at_least": 1, "may_change": True} | traits)


def horizon_option(alias: str = "", on_their_games: str = "") -> Any:
    help = "Steps after which an episode ends, in training and in evaluation. None is the game's "
    help += f"own limit. {on_their_games}"
    return option(None, help.strip(), at_least=1, at_most=LONGEST_EPISODE, alias=alias)


def batch_option(default: int, help: str = "Records of the replay in one update.") -> Any:
    return option(default, help, at_least=1, at_most=LARGEST_BATCH)


def replay_option(default: int, help: str = "Records that the replay holds.") -> Any:
    return option(default, help, at_least=1, at_most=LARGEST_REPLAY)


def width_option(default: int | tuple[int, ...], help: str) -> Any:
    return option(default, help, at_least=1, at_most=WIDEST_LAYER)


def workers_option(help: str, may_change: bool = False) -> Any:
    return option(1, help, at_least=1, at_most=MOST_WORKERS, may_change=may_change)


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

    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ()  # The settings that end the run.

    seed: int = seed_option(0)
    run_dir: str | None = option(
        None,
        "Run folder; an existing run is resumed. None makes a new folder under runs/.",
        may_change=True,
        remembered=False,
    )

    @classmethod
    def untyped(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A run that is resumed takes them from its config.json."""
        if (record := find_record(run_dir := cls.value_in(given, "run_dir"))) is None:
            return cls.defaults_for(given)
        if not _is_config_of(cls, record["program"]):
            return cls.defaults_for(given)  # The folder is then refused, by its program's name.
        recorded = recorded_settings(cls, record)
        modules = modules_of(cls, recorded)
        if not were_named_here(Path(run_dir).expanduser(), set().union(*modules.values())):
            for name in modules.keys() - given.keys():
                if modules[name]:
                    raise untrusted(run_dir, modules[name], repeated(name, recorded[name]))
        return recorded

    def resolved(self) -> Self:
        """This config with the contents of the files that it names, so that a run records them."""
        return self


def _is_config_of(config_class: Any, program: str) -> bool:
    """False only if `program` is installed, and has settings of another kind."""
    is_installed = program in programs.installed().names
    return not is_installed or issubclass(config_class, programs.config_class(program))


def repeated(name: str, value: object) -> str:
    return f"repeat --{name}={shlex.quote(value if isinstance(value, str) else json.dumps(value))}"


def untrusted(folder: object, modules: set[str], remedy: str) -> UsageError:
    return UsageError(
        f"{folder} was trained with code from the module {min(modules)}, and a run folder cannot "
        f"make this program import one; if you trust that module, {remedy}"
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunConfig(BaseConfig):
    """What every training program takes."""

    env: str = game_option("CartPole-v1")
    env_kwargs: dict[str, Any] = option(
        {}, "Keyword arguments of the game, as a JSON object.", names_code=True
    )
    use_tensorboard: bool = option(True, "Write the metrics for TensorBoard too.", may_change=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgentConfig(RunConfig):
    """The rules that all agents play by: one horizon, one budget, and one way to be evaluated."""

    max_episode_steps: int | None = horizon_option()
    max_env_steps: int | None = length_option(
        None,
        "End the run after this many real steps of the game. It replaces the program's own "
        "length, unless that is typed too.",
    )
    eval_every_env_steps: int | None = option(
        None,
        "Evaluate every this many real steps, as common.compare does, in place of the program's "
        "own evaluations: on the same starts in every program, and with search if it has one.",
        at_least=1,
    )
    eval_starts: int = option(
        5, "Episodes of each evaluation under --eval_every_env_steps.", at_least=1, at_most=10**6
    )
    load_model: str | None = option(
        None, "A run folder of the same agent, whose weights a new run starts from."
    )
    # Under the rules of 0.2.1, pixels are not scaled by their bounds and no limit is lengthened.
    game_rules: int = option(2, "", at_least=1, at_most=2, before=1, is_flag=False)

    @classmethod
    def untyped(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        values = dict(super().untyped(given))
        if cls.value_in(given, "max_env_steps") and not values.get("max_env_steps"):
            values |= dict.fromkeys(cls.PROGRAM_LENGTH)
        return values

    @classmethod
    def family_of(cls, given: Mapping[str, Any]) -> "Family":
        """Whose game `--env` names, for the defaults that depend on it."""
        from common.envs.registry import family  # Late, so that --help is answered at once.

        return family(cls.value_in(given, "env"))

    @classmethod
    def shows_images(cls, given: Mapping[str, Any]) -> bool:
        from common.envs.game import make_game

        game = make_game(cls.value_in(given, "env"), cls.value_in(given, "env_kwargs"))
        game.close()
        return game.spec.is_image

    @classmethod
    def authors_horizon(cls, given: Mapping[str, Any], steps: int) -> dict[str, Any]:
        """The default on the authors' own games. A limit among the game's keywords overrides it."""
        is_typed = "max_episode_steps" in cls.value_in(given, "env_kwargs")
        return {} if is_typed else {"max_episode_steps": steps}

    @classmethod
    def warm_up_within_budget(cls, given: Mapping[str, Any], name: str) -> dict[str, Any]:
        """The warm-up setting `name` takes at most a fifth of --max_env_steps."""
        budget = cls.value_in(given, "max_env_steps")
        return {name: min(cls.value_in(given, name), max(budget // 5, 1))} if budget else {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.PROGRAM_LENGTH and not any(lengths_of(self).values()):
            raise UsageError(
                f"the run needs a length: --{self.PROGRAM_LENGTH[0]} or --max_env_steps"
            )

    def unused(self) -> dict[str, str]:
        return {} if self.eval_every_env_steps else {"eval_starts": "--eval_every_env_steps"}


def most_records(capacity: int, *lengths: int | None) -> int:
    """What a replay can come to hold in a run of these lengths in steps."""
    return min(capacity, *(length or capacity for length in lengths))


def reached(count: int, length: int | None) -> bool:
    return length is not None and count >= length


def lengths_of(config: BaseConfig) -> dict[str, int | None]:
    """The settings that end a run, by name."""
    names = (*config.PROGRAM_LENGTH, "max_env_steps")
    return {name: getattr(config, name) for name in names if hasattr(config, name)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class DeepConfig(AgentConfig):
    """What every agent with a network takes."""

    torso: str | None = option(
        None,
        "Your own hidden layers, as module:function, which maps a Keras tensor to a Keras tensor; "
        "or grid, for convolutions over a small grid. None is the paper's network.",
        names_code=True,
    )
    optimizer: Optimizer | None = option(
        None, "The optimiser, at the program's learning rate. None is the paper's."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class WorkersConfig(AgentConfig):
    """What every agent that acts in parallel takes."""

    workers: int = workers_option("Processes that play; with 1, the learner's process does.")
    ray_address: str | None = option(
        None,
        "HOST:PORT of a running Ray cluster to put the workers on.",
        may_change=True,
        remembered=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ray_address and self.workers == 1:
            raise UsageError("--ray_address places workers; it needs --workers=2 or more")
        for name, setting in settings_of(type(self)).items():
            if setting.names_code and self.workers > 1:
                require_importable(getattr(self, name), name)
