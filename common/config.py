"""The settings that the programs share, and where those that are not typed come from."""

import dataclasses
import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from common.errors import UsageError
from common.flags import options
from common.flags.references import require_importable
from common.flags.settings import Settings, modules_of, option, recorded_settings, settings_of
from common.run import programs
from common.run.record import find_record, were_named_here

if TYPE_CHECKING:
    from common.envs.registry import Family
    from common.envs.survey import Board

Optimizer = Literal[
    "adam", "rmsprop", "sgd", "adamw", "adamax", "nadam", "adagrad", "adadelta", "lamb", "lion"
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class BaseConfig(Settings):
    """What every program that writes a run folder takes."""

    PROGRAM_LENGTH: ClassVar[tuple[str, ...]] = ()  # The settings that end the run.
    VARIANTS: ClassVar[tuple[str, ...]] = ()  # The settings that name the agent. They lead a label.

    seed: int = options.seed(0)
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

    def may_change(self, name: str) -> bool:
        """Whether its run can be resumed under another value of this setting."""
        return settings_of(type(self))[name].may_change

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

    env: str = options.game("CartPole-v1")
    env_kwargs: dict[str, Any] = option(
        {}, "Keyword arguments of the game, as a JSON object.", names_code=True
    )
    use_tensorboard: bool = option(True, "Write the metrics for TensorBoard too.", may_change=True)


class Measures(NamedTuple):
    """What a plot has to know of a program before it puts a run beside another."""

    unit: str = "steps"  # Of `step`.
    can_search: bool = False
    evaluation_searches: bool = False  # In the program's own evaluations.
    caps_training: bool = True  # Whether --max_episode_steps does, and not only evaluation.


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgentConfig(RunConfig):
    """The rules that all agents play by: one horizon, one budget, and one way to be evaluated."""

    SAME_AS_START: ClassVar[tuple[str, ...]] = ()  # What the run of --load_model must share.

    max_episode_steps: int | None = options.horizon()
    max_env_steps: int | None = options.length(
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
    def measures(cls, settings: Mapping[str, Any]) -> Measures:
        """Of a run with these settings."""
        return Measures()

    @classmethod
    def family_of(cls, given: Mapping[str, Any]) -> Family:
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
class TwoPlayerConfig(AgentConfig):
    """What every agent takes that can also learn a game of two players, by playing itself."""

    players: int = option(1, "", at_least=1, at_most=2, is_flag=False)  # The game tells.
    opponent: Literal["random", "uct"] = option(
        "random", "With two players, the fixed opponent that evaluations are played against."
    )
    opponent_rollouts: int = options.opponent_rollouts()
    opening_moves: int = option(
        10,
        "With two players, the first moves of a self-play game, which are sampled from the search. "
        "Later moves are its best. The default is the length of a random game in MuZero, and half "
        "of it in AlphaZero.",
        at_least=0,
    )
    use_symmetries: bool = option(
        True, "With two players, also train on the mirrored and turned boards that a game declares."
    )

    @classmethod
    def board_in(cls, given: Mapping[str, Any]) -> Board | None:
        """What is known of the game if it has two players, and otherwise None."""
        if cls.family_of(given) != "other":
            return None
        from common.envs.survey import survey_board

        return survey_board(*(cls.value_in(given, name) for name in ("env", "env_kwargs", "seed")))

    def unused(self) -> dict[str, str]:
        unused = {} if self.opponent == "uct" else {"opponent_rollouts": "--opponent=uct"}
        if self.players == 1:
            unused["opponent opening_moves use_symmetries"] = "a game of two players"
        return super().unused() | unused


@dataclasses.dataclass(frozen=True, kw_only=True)
class WorkersConfig(AgentConfig):
    """What every agent that acts in parallel takes."""

    workers: int = options.workers("Processes that play; with 1, the learner's process does.")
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
