"""Lets any Keras model act: Keras traces it once, and TensorFlow runs the trace anywhere."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from common.errors import UsageError
from common.inference.layout import TracedGraph, Weights
from common.nets.graph import Graph, rows
from common.nets.stateless import call_with, named

# Once a trace is collected, TensorFlow unregisters its loops' functions, which its copies use too.
_KEPT_ALIVE: list[object] = []


class Tracer:
    """Traces a model in inference mode, as a function of its inputs and its weights."""

    def __init__(self, model: keras.Model) -> None:
        self._model, count = model, len(model.inputs)

        def forward(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
            inputs = keras.tree.pack_sequence_as(model.input, tensors[:count])
            return named(call_with(model, tensors[count:], inputs))

        specs = [rows(*x.shape[1:]) for x in model.inputs]
        specs += [tf.TensorSpec(weight.shape) for weight in model.weights]
        traced = tf.function(forward, autograph=False).get_concrete_function(*specs)
        if any(tensor.dtype == tf.resource for tensor in traced.captured_inputs):
            raise UsageError(
                "the network draws random numbers or reads a tf.Variable while it acts; draw them "
                "only when `training` is true, and make variables with the layer's add_weight"
            )
        names = sorted(traced.structured_outputs)  # The order in which TensorFlow flattens them.
        if (definition := traced.graph.as_graph_def()).library.function:
            _KEPT_ALIVE.append(traced)
        self.network = TracedGraph(
            definition=definition.SerializeToString(),
            inputs=[tensor.name for tensor in traced.inputs],
            outputs={name: x.name for name, x in zip(names, traced.outputs, strict=True)},
            weight_shapes=[tuple(weight.shape) for weight in model.weights],
            constants=[np.asarray(tensor) for tensor in traced.captured_inputs],
        )

    def weights(self) -> list[tf.Tensor]:
        return [tf.cast(tf.convert_to_tensor(w), tf.float32) for w in self._model.weights]


class GraphRunner:
    """What `common.inference.evaluator.Evaluator` uses in place of the engine."""

    def __init__(self, traced: TracedGraph, input_shapes: Sequence[tuple[int, ...]]) -> None:
        self._traced, self._input_shapes = traced, input_shapes
        definition = tf.compat.v1.GraphDef.FromString(traced.definition)

        def forward(*tensors: tf.Tensor) -> list[tf.Tensor]:
            given = zip(traced.inputs, [*tensors, *map(tf.constant, traced.constants)], strict=True)
            with tf.device("CPU"):  # As the engine does. For a few samples it is also faster.
                return tf.graph_util.import_graph_def(
                    definition, dict(given), list(traced.outputs.values())
                )

        specs = [rows(*shape) for shape in input_shapes]
        self._graph = Graph(forward, [*specs, *map(tf.TensorSpec, traced.weight_shapes)])
        self._weights: Weights = ()
        self._tensors: list[tf.Tensor] = []

    def load(self, weights: Weights) -> int:
        # They are copied at the next call, since many updates may pass before there is one.
        self._weights, self._tensors = weights[: len(self._traced.weight_shapes)], []
        return len(self._weights)

    def one(
        self, frames: tuple[np.ndarray, ...], more: Sequence[ArrayLike]
    ) -> Mapping[str, np.ndarray]:
        outputs = self.batch([np.concatenate(frames, axis=-1), *more])
        return {name: output[0] for name, output in outputs.items()}

    def batch(self, inputs: Sequence[ArrayLike]) -> Mapping[str, np.ndarray]:
        self._tensors = self._tensors or list(map(tf.constant, self._weights))
        pairs = zip(inputs, self._input_shapes, strict=True)
        tensors = [tf.constant(np.asarray(x, np.float32).reshape(-1, *shape)) for x, shape in pairs]
        outputs = zip(self._traced.outputs, self._graph.run(tensors + self._tensors), strict=True)
        return {name: np.array(x, np.float32).reshape(x.shape[0], -1) for name, x in outputs}
