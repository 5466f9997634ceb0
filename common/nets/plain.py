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
        # Keras cannot load inner models that share a layer, so ours are dissolved.
        if isinstance(layer, keras.Model) and not layer.name.startswith("torso"):
            return layer._run_through_graph(*args, call_fn=call)
        return layer(*args, **kwargs)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
