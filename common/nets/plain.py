"""A model of ours as one that plain Keras can save and load."""

from typing import Any

import keras


def plain_model(model: keras.Model) -> keras.Model:
    """Replaces each layer that has a `plain` method by the stock layers which that applies.

    The replacements hold copies of the present weights. All other layers are shared with `model`.
    """

    def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(type(layer), "plain"):
            return layer.plain(*args)
        if isinstance(layer, keras.Model) and type(layer).__name__ == "Functional":
            return plain_model(layer)(*args, **kwargs)
        return layer(*args, **kwargs)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
