"""One iteration of one worker: play, make targets, replay, and find gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alphazero.baselines.returns import environment
from alphazero.baselines.returns.config import Config, Progress
from alphazero.baselines.returns.model import Model, draw_seeds
from alphazero.baselines.returns.network import regress
from alphazero.baselines.returns.policies import ExploringPolicy
from alphazero.baselines.returns.replay import Replay
from alphazero.baselines.returns.targets import ANEW, Steps, make_targets
from alphazero.minibatches import minibatches
from common.envs.playthrough import Playthrough
from common.randomness import stream
from common.run.metrics import Row, Window

REGRESSION_ROWS = 3000


class Report(NamedTuple):
    # The row of each, which is empty if the budget cut it short; its actions; its one-hot states.
    episodes: list[tuple[Row, list[int], list[int]]]
    statistics: Row
    gradients: list[np.ndarray]  # Those that have not been applied.
    posterior: list[np.ndarray]  # Of lin_bay, if a refit was due.


def _hot_entries(steps: Steps) -> list[int]:
    return steps.states.reshape(len(steps.actions), -1).argmax(1).tolist()


class Explorer:
    """One worker, with a game, a replay buffer and a random stream of its own."""

    def __init__(self, config: Config, worker: int = 0, model: Model | None = None) -> None:
        self._config, self._game = config, environment.make(config)
        self._model = model or Model(config, self._game)
        self.replay = Replay(self._game.spec, config.replay_size, self._game.mask_size)
        self._rng = stream(config.seed, "exploration", worker)

    def iterate(
        self,
        weights: Sequence[np.ndarray],
        progress: Progress,
        descend: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Report:
        """One iteration. Any `descend` applies a gradient and returns the new weights."""
        config, (self._online, self._target) = self._config, weights
        policy = ExploringPolicy(config, self._model, self._online, config.epsilon(progress))
        played: list[tuple[Row, Steps]] = []
        left = config.max_env_steps and config.max_env_steps - progress.steps
        while len(played) < config.n_ep_collect and left != 0:
            played.append(self._play(policy, left))
            left = left and left - len(played[-1][1].actions)
        self._window = Window()
        rows = [row for _, steps in played for row in self._rows(steps)]
        if len(self.replay) > config.min_replay_size:
            count = sum(len(targets) for *_, targets in rows)
            more = int(config.replay_frac * count)
            more += config.batch_size - (count + more) % config.batch_size
            if more <= len(self.replay):
                rows += self._rows(self.replay.draw(more, config.prioritized_frac, self._rng))
        gradients = self._train(*map(np.concatenate, zip(*rows, strict=True)), descend=descend)
        after = progress.after(sum(len(steps.actions) for _, steps in played), len(played))
        copies = after.moments(config.store_copy_freq) > progress.moments(config.store_copy_freq)
        posterior = self._refit() if copies and config.uncer == "lin_bay" else []
        episodes = [(row, steps.actions.tolist(), _hot_entries(steps)) for row, steps in played]
        return Report(episodes, self._window.take(), gradients, posterior)

    def _play(self, policy: ExploringPolicy, most_steps: int | None) -> tuple[Row, Steps]:
        play = Playthrough(self._game, self._rng)
        rewards: list[float] = []
        play.start()
        views, masks = [play.frames], []
        while not play.over and len(rewards) != most_steps:
            outcome = play.step(policy(play, self._rng))
            views.append(play.frames)
            rewards.append(outcome.reward)
            masks.append(play.legal)
        actions, states = play.actions, np.array([np.concatenate(view, -1) for view in views])
        frames = [view[-1] for view in views]
        slots = self.replay.add(frames, actions, rewards, outcome.terminated, masks)
        terminated = np.arange(len(actions)) == len(actions) - outcome.terminated
        columns = states[:-1], actions, rewards, states[1:], terminated, [*actions[1:], ANEW], slots
        steps = Steps(*map(np.asarray, columns))._replace(next_masks=np.array(masks))
        return play.episode_row() if play.over else {}, steps

    def _rows(self, steps: Steps) -> list:
        config, rows = self._config, []
        for _ in range(config.n_rep_mc):
            weights = self._online, self._target
            sets, value = make_targets(config, self._model, weights, steps, self._rng)
            rows += [(steps.slots, steps.states, steps.actions, targets) for targets in sets]
            self._window.add({"Qsa_norm": value})
        return rows

    def _train(
        self, slots: np.ndarray, *columns: np.ndarray, descend: Callable | None
    ) -> list[np.ndarray]:
        config, kept = self._config, []
        for _ in range(config.n_epochs * (config.k if config.uncer == "vi" else 1)):
            for rows in minibatches(len(slots), config.batch_size, self._rng):
                gradient, loss, self.replay.priorities[slots[rows]] = self._model.gradient(
                    self._online, *(column[rows] for column in columns), draw_seeds(self._rng)
                )
                norm = float(np.linalg.norm(gradient))
                self._window.add({"loss": float(loss), "grad_norm": norm})
                if config.clip_gradients and config.clip_global:
                    gradient = gradient * (config.clip_global / max(norm, config.clip_global))
                elif config.clip_gradients:
                    gradient = gradient.clip(-config.clip_value, config.clip_value)
                if descend is None:
                    kept.append(gradient)
                else:
                    self._online = descend(gradient)
        return kept

    def _refit(self) -> list[np.ndarray]:
        """The posterior of each MLP's last layer, from one-step targets."""
        config = self._config
        steps = self.replay.take(self._rng.permutation(len(self.replay))[:REGRESSION_ROWS])
        weights = self._online, self._target
        (targets, *_), _ = make_targets(config, self._model, weights, steps, self._rng)
        (features,) = self._model.features(self._online, steps.states)
        features = features[steps.actions, np.arange(len(targets))]
        groups = [steps.actions == action for action in range(self._game.num_actions)]
        if config.network == "single":
            groups = [np.any(groups, axis=0)]
        fits = [regress(features[own], targets[own], config.sigma_prior) for own in groups]
        return [np.array(part, np.float32) for part in zip(*fits, strict=True)]

    def get_state(self) -> dict[str, Any]:
        return {"memory": self.replay.get_state(), "stream": self._rng.bit_generator.state}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.replay.set_state(state["memory"])
        self._rng.bit_generator.state = state["stream"]
