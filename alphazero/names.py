"""The authors' names for their games, and the flags that each game takes."""

import re

_NAMES = {
    "taxi": "MazeTaxi-v0",
    "taxieasy": "MazeTaxiEasy-v0",
    "riverswim": "RiverSwim-v0",
    "riverswim-continuous": "RiverSwimContinuous-v0",
    "cliff": "Cliff-v0",
    "racestrategy": "RaceStrategy-v0",
    "trading": "Trading-v0",
    "chain": "SlipperyChain-v0",
    "toy": "GambleToy-v0",
}
_EXPLORATION_NAMES = {"chain": "NeedleChain-v0", "toy": "SpreadToy-v0"}
_OTHER_IDS = re.compile(r"(NeedleChain(Ordered)?|SpreadToy|FrozenLakeNotSlippery)-v\d")
CHAIN = re.compile(r"chain(ordered)?-(\d{1,9})", re.IGNORECASE)
WRAPPED = re.compile(r"(.+)-v(\d*)([nrsp]+)")  # An id, with the letters of its wrappers.
FLAGS = {  # The settings that each game takes as keywords.
    "MazeTaxi-v0": ("grid",),
    "MazeTaxiEasy-v0": ("grid",),
    "RiverSwimContinuous-v0": ("chain_dim", "fail_prob"),
    "RaceStrategy-v0": ("scale_reward",),
}


def game_id(name: str, explores: bool = False) -> str:
    """The id behind an authors' name. The papers on exploration have their own Chain and Toy."""
    return (_NAMES | (_EXPLORATION_NAMES if explores else {})).get(name.lower(), name)


def is_authors_game(name: str) -> bool:
    name = game_id(name.removeprefix("alphazero.games:"))
    patterns = _OTHER_IDS, CHAIN, WRAPPED
    return name in _NAMES.values() or any(pattern.fullmatch(name) for pattern in patterns)


def unused_flags(name: str) -> dict[str, str]:
    taken = FLAGS.get(game_id(name), ())
    return {f: f"--env={id_}" for id_, flags in FLAGS.items() for f in flags if f not in taken}
