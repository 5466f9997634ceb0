"""Joins the networks into the two functions that the search calls, for `muzero.model`."""

import keras
import numpy as np
import tensorflow as tf

from common.inference.export import Exporter
from common.inference.layout import Weights
from common.learning.support import Support
from muzero.model import Layouts
from muzero.networks import SIGNS, Networks, expected


class ModelExporter:
    def __init__(self, networks: Networks, support: Support) -> None:
        def predict(state: keras.KerasTensor, *reward: keras.KerasTensor) -> dict:
            """The value and any reward lie side by side, to be decoded in one call."""
            value = expected(networks.value(state), support)
            transformed = keras.layers.Concatenate()([value, *reward])
            return {"state": state, "policy": networks.policy(state), "transformed": transformed}

        seen, moved = (
            [keras.Input(x.shape[1:]) for x in network.inputs]
            for network in (networks.representation, networks.dynamics)
        )
        advanced, state = networks.dynamics(moved)
        reward = expected(networks.reward(advanced), support)
        imagined = predict(state, reward)
        if networks.sign is not None:
            imagined["sign"] = expected(networks.sign(advanced), SIGNS)
        self._exporters = [
            Exporter(keras.Model(seen, predict(networks.representation(seen)))),
            Exporter(keras.Model(moved, imagined)),
        ]
        self.layouts = Layouts(
            self._exporters[0].layout, self._exporters[1].layout, networks.log_value
        )
        self._read = tf.function(
            lambda: [weight for exporter in self._exporters for weight in exporter.weights()],
            autograph=False,
        ).get_concrete_function()

    def weights(self) -> Weights:
        return [np.asarray(weight) for weight in self._read()]
