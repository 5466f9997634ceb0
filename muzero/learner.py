"""The replay, the networks, and one update: sample, reanalyse, descend, reprioritise."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from common.envs.observations import ObservationSpec
from common.envs.symmetries import Symmetries
from common.learning.support import Support
from common.nets.optimizers import Adam, choose
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from common.randomness import stream
from common.run.metrics import Row
from common.search.search import Search
from muzero.config import Config
from muzero.export import ModelExporter
from muzero.losses import Batch, losses
from muzero.model import Inputs, LearntModel
from muzero.networks import SIGNS, build_networks
from muzero.replay import Replay, Sample
from muzero.transform import value_transform


class Learner:
    def __init__(
        self,
        config: Config,
        spec: ObservationSpec,
        num_actions: int,
        mask_size: int = 0,
        symmetries: Symmetries | None = None,
    ) -> None:
        self._symmetries = symmetries
        self._config, self._rng = config, stream(config.seed, "replay")
        self._support = Support(config.cat_min, config.cat_max, config.num_cat)
        self._transform = value_transform(config.log_value)
        self._one_hot = np.eye(num_actions, dtype=np.float32)
        self.replay = Replay(config, spec, num_actions, mask_size)
        self.networks = build_networks(config, spec, num_actions)
        self.model = self.networks.whole()
        self.exporter = ModelExporter(self.networks, self._support)
        self._target, self._latest = (
            LearntModel(self.exporter.layouts, self.exporter.weights()) for _ in range(2)
        )
        self._network = Trained(
            self.model,
            config.learning_rate,
            has_target=False,  # The target is a copy of the acting weights.
            optimizer=choose(
                config.optimizer, adam=functools.partial(Adam, epsilon=config.adam_eps)
            ),
            max_norm=config.grad_clip,
        )
        self._trainer = Trainer([self._network], None, self._step, jit=config.preset == "small")
        self.updates = 0

    def update(self, step: int) -> Row:
        config = self._config
        bootstrap = self._target_values if config.bootstrap == "target_net" else None
        sample = self.replay.sample(config.batch_size, self._rng, bootstrap)
        self._reanalyse(sample)
        rate = np.array(config.rate(step), np.float32)
        batch = self._transformed(self.make_batch(sample))
        statistics = self._trainer.update(rate, *(part for part in batch if part is not None))
        predicted = self._transform.invert(self._trainer.results["values"])
        self.replay.prioritise(sample.entries[:, 0], predicted - sample.values[:, 0])
        self.updates += 1
        if bootstrap and self.updates % config.target_update_every == 0:
            self._target.load(self.exporter.weights())
        targets = self._transform.apply(np.append(sample.values, sample.rewards[:, 1:]))
        return statistics | {
            "value": float(sample.values[:, 0].mean()),
            "clipped_targets": float(
                np.mean((targets < config.cat_min) | (targets > config.cat_max))
            ),
        }

    def _target_values(self, inputs: Inputs) -> np.ndarray:
        return self._target.initial(inputs)[2]

    def _reanalyse(self, sample: Sample) -> None:
        """Replaces the first rows' policy targets by those of a search with the latest weights."""
        if rows := int(self._config.reanalyse_ratio * self._config.batch_size):
            self._latest.load(self.exporter.weights())
            searched = sample.has_policy[:rows]
            numbers = sample.entries[:rows][searched]
            inputs, masks = self.replay.inputs(numbers), self.replay.masks(numbers)
            result = Search.of(self._config)(self._latest.functions, inputs, self._rng, 1.0, masks)
            sample.policies[:rows][searched] = result.policy

    def make_batch(self, sample: Sample) -> Batch:
        seen = sample.entries.T if self._config.consistency_weight else sample.entries.T[:1]
        inputs, is_known = self.replay.inputs(seen), sample.is_known.T
        return Batch(
            frames=inputs.frames,
            history=inputs.actions.astype(np.float32),
            actions=self._one_hot[sample.actions.T[1:]],
            rewards=self._support.encode(self._transform.apply(sample.rewards.T[1:]), is_known[1:]),
            values=self._support.encode(self._transform.apply(sample.values.T), is_known),
            policies=(sample.policies * sample.has_policy[..., None]).swapaxes(0, 1),
            is_real=sample.is_real.T[1:].astype(np.float32),
            weights=sample.weights.astype(np.float32),
            signs=SIGNS.encode(sample.signs.T) if self._config.players == 2 else None,
        )

    def _transformed(self, batch: Batch) -> Batch:
        """Each row under one of the game's symmetries, the same at all its steps."""
        if (symmetries := self._symmetries) is None:
            return batch
        which = symmetries.draw(len(batch.weights), self._rng)

        def apply(move: Callable, steps: np.ndarray) -> np.ndarray:
            return move(steps.swapaxes(0, 1), which).swapaxes(0, 1)

        return batch._replace(
            frames=apply(symmetries.frames, batch.frames),
            actions=apply(symmetries.policies, batch.actions),
            policies=apply(symmetries.policies, batch.policies),
        )

    def _step(self, rate: tf.Tensor, *tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        config, network = self._config, self._network
        with network.tape() as tape:
            terms, value_logits = losses(self.networks, Batch(*tensors), config)
            terms["loss"] += config.weight_decay * network.l2_loss()
        network.descend(tape, terms["loss"], rate)
        values = tf.linalg.matvec(tf.nn.softmax(value_logits), self._support.points)
        return terms | {"values": values}

    def load_weights(self, path: Path) -> None:
        self._trainer.load_weights(self.model, path)
        self._target.load(self.exporter.weights())

    def get_state(self) -> dict[str, Any]:
        return self._trainer.get_state() | {
            "target": self._target.weights,
            "updates": self.updates,
            "replay": self.replay.get_state(),
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._trainer.set_state(state)
        self._target.load(state["target"])
        self.updates = state["updates"]
        self.replay.set_state(state["replay"])
        self._rng.bit_generator.state = state["stream"]
