import functools
import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from common.errors import UsageError
from common.nets.engine import reader
from common.nets.evaluator import Evaluator
from common.nets.export import Exporter
from common.nets.layout import TracedGraph
from common.workers import start_pool
from tests.common import torsos
from tests.common.remote_actor import RemoteActor


def build(torso, head="glorot_uniform"):
    image, action = keras.Input((6, 5, 4)), keras.Input((1,))
    x = layers.Flatten()(torso(layers.Rescaling(1 / 255)(image)))
    x = layers.Concatenate()([x, action])
    heads = {name: layers.Dense(3, kernel_initializer=head)(x) for name in ("z", "a")}
    return keras.Model([image, action], heads)


def shake(model, rng):
    for weight in model.weights:
        weight.assign(rng.uniform(0.1 if "variance" in weight.name else -0.4, 0.4, weight.shape))


def draw(rng):
    frames = tuple(rng.integers(256, size=(6, 5, 2), dtype=np.uint8) for _ in range(2))
    return frames, [np.concatenate(frames, -1)[None].astype("f4"), np.float32([[2]])]


@pytest.mark.parametrize("torso", torsos.BY_KERAS + torsos.BY_THE_ENGINE)
def test_any_model_acts_as_keras_does_while_its_weights_change(torso):
    model, rng = build(torso), np.random.default_rng(0)
    exporter = Exporter(model)
    assert isinstance(exporter.layout.network, TracedGraph) == (torso in torsos.BY_KERAS)
    evaluator = Evaluator(exporter.layout, history=2)
    for _ in range(2):
        shake(model, rng)
        evaluator.load(exporter.arrays())
        frames, inputs = draw(rng)
        found = evaluator(frames, 2)
        for name, expected in model(inputs).items():
            np.testing.assert_allclose(found[name], expected[0], atol=1e-4)


def test_a_worker_needs_none_of_the_models_code():
    model, rng = build(torsos.everything), np.random.default_rng(0)
    exporter = Exporter(model)
    factory = functools.partial(RemoteActor, exporter.layout)
    pool = start_pool(factory, 1, exporter.arrays(), 1, None)
    try:
        for _ in range(2):
            shake(model, rng)
            frames, inputs = draw(rng)
            pool.submit(0, "act", exporter.arrays(), frames, 2)
            np.testing.assert_allclose(pool.result(0)["z"], model(inputs)["z"][0], atol=1e-4)
    finally:
        pool.close()


def test_a_difference_stops_the_build_even_behind_zero_heads_and_a_fresh_norm(monkeypatch):
    monkeypatch.setitem(reader._KNOWN, layers.ReLU, {})
    with pytest.raises(UsageError, match="differs from Keras"):
        Exporter(build(torsos.leaky, head="zeros"))
    monkeypatch.setattr(reader._Folded, "norm", property(lambda _: None, lambda *_: None))
    with pytest.raises(UsageError, match="differs from Keras"):
        Exporter(build(torsos.batch_norm))


def test_a_network_that_is_random_while_it_acts_is_refused():
    with pytest.raises(UsageError, match="random numbers"):
        Exporter(
            build(lambda x: layers.Lambda(lambda y: keras.random.dropout(y, 0.5), x.shape[1:])(x))
        )
    with pytest.raises(UsageError, match="differs from Keras"):
        Exporter(build(layers.Lambda(lambda x: x + tf.random.normal(tf.shape(x)))))


@pytest.mark.parametrize("torso", [torsos.batch_norm, torsos.attention])
def test_the_comparison_changes_no_weight_and_no_random_stream(torso):
    model = build(torso)

    def state():
        variables = [variable.numpy().tolist() for variable in model.variables]
        return variables, random.getstate(), np.random.get_state()[1].tolist()

    before = state()
    Exporter(model)
    assert state() == before
