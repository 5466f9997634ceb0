"""PettingZoo's turn-based (AEC) games of two players, as Gymnasium games with `info["to_play"]`."""

import functools
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from common.errors import UsageError

# As in connect_four_v3, classic/connect_four-v3, or pettingzoo.classic:connect_four_v3.
_NAME = re.compile(r"(pettingzoo[.:/])?(classic[.:/])?([a-z][a-z_]*?)([_-])v(\d+)(:env|:raw_env)?")
_MISSING = 'use EXTRAS=pettingzoo, or pip install ".[pettingzoo]"'
# These only catch a caller's mistakes, which cost them time and us nothing.
_CHECKS = ("TerminateIllegalWrapper", "AssertOutOfBoundsWrapper", "OrderEnforcingWrapper")


def find(name: str) -> Callable | None:
    """What makes the game, if the name is written as one of PettingZoo's classic games."""
    if not (match := _NAME.fullmatch(name)) or not (match[1] or match[2] or match[4] == "_"):
        return None
    try:
        import pettingzoo
    except ImportError:
        raise UsageError(f"{name} needs PettingZoo, which is not installed; {_MISSING}") from None
    known = {re.sub(r"classic/(.*)[_-]v", r"\1_v", id_): id_ for id_ in pettingzoo.aec_registry}
    if (id_ := known.get(f"{match[3]}_v{match[5]}")) is None:
        names = ", ".join(sorted(name for name in known if "/" not in name))
        raise UsageError(f"PettingZoo has no classic game {name!r}; it has {names}")
    return functools.partial(pettingzoo.make, "aec", id_)


def adapted(env: Any) -> gym.Env:
    """A game of PettingZoo's behind the Gymnasium API, and any other as it is."""
    pettingzoo = sys.modules.get("pettingzoo")
    return TurnBased(env) if pettingzoo and isinstance(env, pettingzoo.AECEnv) else env


class TurnBased(gym.Env):
    """Shows what the agent to move observes. Player 0 is the first of `possible_agents`."""

    def __init__(self, env: Any) -> None:
        while type(env).__name__ in _CHECKS:
            env = env.env
        self._env, self._agents = env, list(env.possible_agents)
        if len(self._agents) != 2:
            raise UsageError(f"{env} has {len(self._agents)} agents, and only two can play here")
        spaces = [(env.observation_space(agent), env.action_space(agent)) for agent in self._agents]
        if spaces[0] != spaces[1]:
            raise UsageError(f"the agents of {env} have unlike spaces, so cannot share a network")
        seen, self.action_space = spaces[0]
        is_dict = isinstance(seen, gym.spaces.Dict)
        self._holds_mask = is_dict and seen.keys() == {"observation", "action_mask"}
        self.observation_space = seen["observation"] if self._holds_mask else seen
        is_classic = type(env.unwrapped).__module__.startswith("pettingzoo.classic.")
        self.metadata = {"movers_view": is_classic} | dict(env.metadata)

    @property
    def render_mode(self) -> str | None:
        return getattr(self._env, "render_mode", None)

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._env.unwrapped.render_mode = mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._env.reset(seed=seed, options=options)
        for value in vars(self._env.unwrapped).values():
            if isinstance(value, np.random.Generator):
                self._np_random = value  # So that a planner can draw noise of its own from it.
        return self._observe()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        env = self._env
        mover = env.agent_selection
        env.step(action)
        if abs(sum(env.rewards.values())) > 1e-6:
            raise ValueError(f"the rewards {dict(env.rewards)}, which are not zero-sum")
        observation, info = self._observe()
        ends = any(env.terminations.values()), any(env.truncations.values())
        return observation, float(env.rewards[mover]), *ends, info

    def _observe(self) -> tuple[Any, dict]:
        agent = self._env.agent_selection
        seen, info = self._env.observe(agent), dict(self._env.infos[agent])
        if isinstance(seen, dict) and "action_mask" in seen:
            info["action_mask"] = seen["action_mask"]
        info["to_play"] = self._agents.index(agent)
        return seen["observation"] if self._holds_mask else seen, info

    def snapshot(self) -> bytes:
        """The attributes themselves: a copy of such a game would only run its constructor again."""
        layers = list(map(vars, self._layers()))
        return pickle.dumps([{k: v for k, v in own.items() if _is_state(k, v)} for own in layers])

    def restore(self, state: bytes) -> None:
        for layer, attributes in zip(self._layers(), pickle.loads(state), strict=True):
            vars(layer).update(attributes)

    def _layers(self) -> Iterator[Any]:
        layer = self._env
        while layer is not self._env.unwrapped:
            yield layer
            layer = layer.env
        yield layer

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


def _is_state(name: str, value: Any) -> bool:
    """Not the wrapped game, the spaces, the random stream, or what is kept for drawing."""
    if name.endswith(("_space", "_spaces", "render_mode")) or name.startswith("_ezpickle"):
        return False
    parts = [*value.values()] if isinstance(value, dict) else value
    first = parts[0] if isinstance(parts, list) and parts else value
    is_drawing = type(first).__module__.startswith("pygame")
    is_game = isinstance(value, sys.modules["pettingzoo"].AECEnv)
    return not (is_drawing or is_game or isinstance(value, np.random.Generator))
