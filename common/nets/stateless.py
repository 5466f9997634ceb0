"""Calls a Keras model with other weights than its own, which copies none of its layers."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


def replaced_weights(model: keras.Model, values: Sequence[Any]) -> keras.StatelessScope:
    """Within this scope `model.weights` have these values. Whatever it assigns is forgotten."""
    pairs = zip(model.weights, map(tf.convert_to_tensor, values), strict=True)
    return keras.StatelessScope([(weight, tf.cast(x, weight.dtype)) for weight, x in pairs])


def call_with(model: keras.Model, values: Sequence[Any], inputs: Any) -> Any:
    """The model's outputs in inference mode."""
    with replaced_weights(model, values):
        return model(inputs, training=False)


def named(outputs: Any) -> dict[str, Any]:
    """A model's outputs by name. A lone one is called "output"."""
    return outputs if isinstance(outputs, dict) else {"output": outputs}
