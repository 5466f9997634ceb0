"""Playing an episode with a planner. Needs no TensorFlow."""

import numpy as np

from alphazero import environment
from alphazero.config import Config
from alphazero.drawing import Sketch, sketch
from alphazero.planning.ensemble import Sampler
from alphazero.planning.planner import Options, argmax, scheduled_budget
from alphazero.planning.planners import make_planner
from common.envs.game import SHARED_CAP
from common.envs.playthrough import Playthrough
from common.flags.settings import shared_fields
from common.inference.evaluator import Evaluator
from common.inference.layout import Layout
from common.learning.distributions import among_legal, softmax
from common.randomness import draw_weighted


class ExportedNetwork(Evaluator):
    def prior_and_value(self, frame: np.ndarray) -> tuple[np.ndarray, float]:
        outputs = self((frame,))
        return softmax(outputs["policy"], 1.0), outputs["value"].item()

    def act(self, play: Playthrough, rng: np.random.Generator) -> int:
        """A `common.play.Policy`: the prior's choice, with no search."""
        return argmax(among_legal(self(play.frames)["policy"], play.mask), rng)


class SearchPolicy:
    """A `common.play.Policy`. While it `explores`, it samples from the counts and keeps targets."""

    def __init__(
        self, config: Config, layout: Layout | None, sampler: Sampler | None = None
    ) -> None:
        self._config = config
        self.network = None if layout is None else ExportedNetwork(layout)
        self.planner = make_planner(
            config.planner,
            environment.make(config),
            Options(**shared_fields(config, Options)),
            None if self.network is None else self.network.prior_and_value,
            sampler,
        )
        self.explores = False
        self.targets: list[tuple[np.ndarray, float, np.ndarray]] = []
        self.first_tree: Sketch = []

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> int:
        config, planner, game, frame = self._config, self.planner, play.game, play.frames[-1]
        if play.at_start or game.has_two_players:
            planner.tree.clear()
            self.targets = []
        else:
            planner.follow(play.actions[-1], frame, play.reward, play.mask)
        budget = config.n_mcts if config.has_network else config.budget
        horizon = game.step_limit or SHARED_CAP
        if config.budget_scheduler and not config.has_network:
            budget = scheduled_budget(budget, game.elapsed, horizon, config.min_budget)
        steps_left = horizon - game.elapsed
        root = planner.search(game, frame, steps_left, budget, rng, play.mask)
        if config.visualize and len(play.actions) <= game.has_two_players:
            self.first_tree = sketch(planner)  # Of its first move, in either seat.
        if not self.explores:
            return planner.choose(root, rng)
        policy = root.policy(config.temp, rng)
        self.targets.append((frame, root.value, policy))
        return draw_weighted(policy.tolist(), rng)
