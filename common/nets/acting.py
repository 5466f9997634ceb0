"""The networks that an agent acts with, kept in step with their Keras models."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.errors import RunError
from common.nets.evaluator import Evaluator
from common.nets.export import Exporter
from common.nets.layout import Weights


class ActingNetworks:
    """Models with one output each, by name."""

    def __init__(self, models: Mapping[str, keras.Model], history: int) -> None:
        self._exporters = {name: Exporter(model) for name, model in models.items()}
        self._evaluators = {n: Evaluator(e.layout, history) for n, e in self._exporters.items()}
        self.refresh()

    def predict(self, network: str, frames: tuple[np.ndarray, ...], *more: Any) -> np.ndarray:
        output = self._evaluators[network](frames, *more)["output"]
        if not math.isfinite(sum(output.tolist())):
            raise RunError(f"the {network} network's output is NaN or infinite")
        return output

    def export(self) -> list[tf.Tensor]:
        """What a compiled update returns, to be given to `load`."""
        return [weight for exporter in self._exporters.values() for weight in exporter.weights()]

    def load(self, weights: Weights) -> None:
        self.weights = weights
        for evaluator in self._evaluators.values():
            weights = weights[evaluator.load(weights) :]

    def refresh(self) -> None:
        self.load([np.asarray(weight) for weight in self.export()])
