"""A Keras model as plain data: what `common.inference.export` writes and the evaluator reads."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from common.inference.engine.stages import Stages

# Arrays of float32, in the order in which `Exporter.weights` gives them.
Weights = Sequence[np.ndarray]


@dataclasses.dataclass(frozen=True, eq=False)
class TracedGraph:
    """The TensorFlow operations that Keras makes of a model. Running them needs none of its code.

    The graph's inputs are the model's inputs, then its weights, then the constants.
    """

    definition: bytes  # A serialised GraphDef.
    inputs: Sequence[str]
    outputs: Mapping[str, str]  # The graph's name for each of the model's outputs.
    weight_shapes: Sequence[tuple[int, ...]]
    constants: Sequence[np.ndarray]


@dataclasses.dataclass(frozen=True)
class Layout:
    input_shapes: tuple[tuple[int, ...], ...]  # Of one sample. The observation comes first.
    network: Stages | TracedGraph  # Stages, if the engine can run the model.
