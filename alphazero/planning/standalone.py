"""The Monte Carlo planners on their own, with any Gymnasium game as the simulator."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from alphazero.planning.closed_loop import Network
from alphazero.planning.planner import Options, Planner, Root
from alphazero.planning.planners import make_planner
from common.envs.check import refuse_two_players
from common.envs.game import Game
from common.envs.simulator import check_simulator
from common.randomness import stream
from common.run import console


class Advisor:
    """Plans in a copy of its own, so the game that it advises on is never disturbed.

    Args:
      make_env: makes the game, wrapped as the one that you play is.
      planner: a name that `--planner` takes, or a subclass of `Planner`.
      budget: simulator calls for each decision; with a network, traces.
      network: maps an observation to ([A] float32 prior, value), if the planner has a network.
      options: the fields of `Options`, such as `c` and `gamma`.
    """

    def __init__(
        self,
        make_env: Callable[[], gym.Env],
        planner: str | type[Planner] = "open_loop",
        budget: int = 1000,
        network: Network | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        def make_game() -> Game:
            return Game("the game", make_env(), None)

        check_simulator(make_game)
        self._real = make_game()
        first = self._real.reset(seed=0)
        if "to_play" in first.info:
            raise refuse_two_players("this")
        self._expects_mask = first.mask is not None
        self._planner = make_planner(planner, make_game(), Options(**options), network)
        self._budget, self._rng = budget, stream(seed, "search")

    def search(self, env: gym.Env, observation: Any, horizon: int, mask: Any = None) -> Root:
        """The visits and the Q of each action, looking `horizon` steps ahead of `env` as it is.

        `mask` is the `info["action_mask"]` that came with the observation, if the game gives one.
        """
        if mask is None and self._expects_mask:
            self._expects_mask = False
            console.warn('pass mask=info["action_mask"], or the first move may be an illegal one')
        real, planner, frame = self._real, self._planner, self._real.encoder(observation)
        real.env = env
        planner.tree.clear()
        return planner.search(real, frame, horizon, self._budget, self._rng, mask)

    def act(self, env: gym.Env, observation: Any, horizon: int, mask: Any = None) -> int:
        root = self.search(env, observation, horizon, mask)
        return self._real.decode(self._planner.choose(root, self._rng))
