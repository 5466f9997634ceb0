"""What TRPO and GPOMDP share: playing a step, evaluating, and their weights."""

from pathlib import Path

import numpy as np

from alphazero.baselines.gradient import environment
from alphazero.baselines.gradient.config import GPOMDPConfig, TRPOConfig
from alphazero.baselines.gradient.networks import Networks
from alphazero.games.race import PIT, Race
from common.envs.game import Outcome
from common.envs.playthrough import Playthrough
from common.nets.update import assign_variables, read_variables
from common.play import Player, Policy, summarise
from common.randomness import stream
from common.run.best import BestWeights
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row

_PLOT_SPACING, _PLOT_POINTS = 0.2, 1000


class GradientAgent:
    """The shared part of a `common.run.agent.Agent` whose steps are the game's."""

    def __init__(self, config: TRPOConfig | GPOMDPConfig, folder: RunFolder) -> None:
        self._shared, self._folder = config, folder
        game, self._eval_game = environment.make(config), environment.make(config, True)
        self.networks = Networks(config, game)
        self._variables = [weight.value for weight in self.networks.whole.weights]
        self._best = BestWeights(self.networks.whole, folder)
        self._play = Playthrough(game, stream(config.seed, "reset"))
        self._rng = stream(config.seed, "exploration")
        self._batch: list[tuple] = []  # The steps since the last update.
        self.steps = self.episodes = 0

    @property
    def env_steps(self) -> int:
        return self.steps

    def _step(self) -> Outcome:
        play = self._play
        if play.over:
            play.start()
        state, action = self.networks.state_of(play), self.networks.sample(play, self._rng)
        outcome = play.step(action)
        following = self.networks.state_of(play)
        self._batch.append(
            (state, action, outcome.reward, following, outcome.terminated, play.over)
        )
        self.steps += 1
        self.episodes += play.over
        return outcome

    def _columns(self) -> list[np.ndarray]:
        """The batch's s, a, r, s', whether it terminated, and whether the episode is over."""
        return [np.array(column) for column in zip(*self._batch, strict=True)]

    def _episode_row(self) -> Row:
        return self._play.episode_row() | {"episodes": self.episodes}

    def _evaluate(self, policy: Policy) -> Row:
        config, game = self._shared, self._eval_game
        rng, race = stream(config.seed, "evaluation", self.steps), game.env.unwrapped
        episodes, more = [], []
        for _ in range(config.eval_episodes):
            episodes.append(episode := Player(game, policy).play(rng))
            more.append({"disc_return": episode.discounted(config.gamma)})
            if isinstance(race, Race):
                more[-1] |= {"n_pits": episode.actions.count(PIT), "damage": race.state[1]}
        if game.spec.shape == (1,) and np.isfinite(bounds := np.ravel(game.encoder.bounds())).all():
            self._folder.write("policy.png", lambda path: self._draw_policy(bounds, path))
        return summarise(episodes) | {k: float(np.mean([m[k] for m in more])) for k in more[0]}

    def _draw_policy(self, bounds: np.ndarray, path: Path) -> None:
        from matplotlib.figure import Figure  # It takes a third of a second to load.

        low, high = bounds
        count = min(int((high - low) / _PLOT_SPACING) + 1, _PLOT_POINTS)
        states = np.linspace(low, high, count, dtype=np.float32)
        figure = Figure(figsize=(6, 3), layout="constrained")
        axes = figure.subplots()
        axes.plot(states, [self.networks.likeliest(x) for x in states[:, None]], "o")
        axes.set(xlabel="observation", ylabel="greedy action", title=f"step {self.steps:,}")
        figure.savefig(path, dpi=90)

    def save_weights(self, path: Path) -> None:
        self.networks.whole.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.networks.whole.load_weights(path)
        self.networks.refresh()

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self.episodes),
            "variables": read_variables(self._variables),
            "batch": self._columns(),
            "play": self._play.get_state(),
            "stream": self._rng.bit_generator.state,
            "best": self._best.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.steps, self.episodes = state["counters"]
        assign_variables(self._variables, state["variables"])
        self.networks.refresh()
        self._batch = list(zip(*state["batch"], strict=True))
        self._play.set_state(state["play"])
        self._rng.bit_generator.state = state["stream"]
        self._best.set_state(state["best"])
