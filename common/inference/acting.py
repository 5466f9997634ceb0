"""The networks that an agent acts with, kept in step with their Keras models."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.errors import RunError
from common.inference.evaluator import Evaluator, Outputs
from common.inference.export import Exporter
from common.inference.layout import Weights


class ActingNetworks:
    """Models by name. `layouts` and `weights` are what a worker's `Evaluator` needs."""

    def __init__(self, models: Mapping[str, keras.Model], history: int = 1) -> None:
        self._exporters = {name: Exporter(model) for name, model in models.items()}
        self._evaluators = {n: Evaluator(e.layout, history) for n, e in self._exporters.items()}
        self.layouts = {name: exporter.layout for name, exporter in self._exporters.items()}
        self.refresh()

    def outputs(self, network: str, frames: tuple[np.ndarray, ...], *more: Any) -> Outputs:
        """Of a model that gives a dict. They are flat, and the next call may overwrite them."""
        return self._evaluators[network](frames, *more)

    def predict(self, network: str, frames: tuple[np.ndarray, ...], *more: Any) -> np.ndarray:
        """The output of a model that has only one."""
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

    def arrays(self) -> Weights:
        return [np.asarray(weight) for weight in self.export()]

    def refresh(self) -> None:
        self.load(self.arrays())
