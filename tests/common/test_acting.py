import functools
import gc
import random
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from common.envs.observations import ObservationSpec
from common.errors import UsageError
from common.inference.engine import reader
from common.inference.evaluator import Evaluator
from common.inference.export import Exporter
from common.inference.layout import TracedGraph
from common.learning.support import Support
from common.workers.start import start_pool
from doublegum.config import Config as DoubleGumConfig
from doublegum.networks import build_networks as build_doublegum
from hiw.config import Config as HIWConfig
from hiw.network import build_network as build_hiw
from muzero.config import Config as MuZeroConfig
from muzero.export import ModelExporter
from muzero.networks import build_networks as build_muzero
from temporl.networks import build_ddpg_networks, build_q_networks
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


def test_the_engine_takes_the_papers_networks():

    image, rng = ObservationSpec((36, 36, 1), np.dtype("u1"), 4), np.random.default_rng(0)
    game = SimpleNamespace(spec=ObservationSpec((3,), np.dtype("f4")), num_actions=2)
    duelling = DoubleGumConfig(policy="DuellingDQN", network=(32,), network_sn=True)
    models = [
        build_hiw(HIWConfig(), image, 3),
        build_doublegum(duelling, game).acting,
        *build_q_networks("tdqn", image.shape, 3, 4, (), 1 / 255, rng).values(),
        build_ddpg_networks("FiGARDDPG", (3,), 2, 4, rng)["actor"],
    ]
    layouts = [Exporter(model).layout for model in models]
    config = MuZeroConfig(preset="atari_small")
    layouts += ModelExporter(
        build_muzero(config, image, 3), Support(-1, 1, config.num_cat)
    ).layouts[:2]
    assert not any(isinstance(layout.network, TracedGraph) for layout in layouts)


def random_layer(x, earlier, rng):
    """One that the engine knows, in any place. The shapes stay those of images."""
    side, channels = min(x.shape[1:3]), x.shape[3]
    size, stride = (int(n) for n in rng.integers(1, [min(side, 3) + 1, 3]))
    alike = [y for y in earlier if y.shape == x.shape]
    choices = [
        layers.Conv2D(int(rng.integers(1, 20)), size, stride, str(rng.choice(["same", "valid"]))),
        layers.Conv2D(channels, (1, size), padding="same", activation="tanh"),
        layers.AveragePooling2D(size, stride),
        layers.BatchNormalization(),
        layers.Dropout(0.5),
        layers.GroupNormalization(1),
        layers.Permute((1 + rng.permutation(3)).tolist()),
        layers.ReLU(),
        layers.Rescaling(float(rng.choice([1, -0.5]))),
        layers.Reshape((1, -1, channels)),
        layers.UpSampling2D((1, 2)),
        lambda x: layers.Add()([x, alike[0]]),
        lambda x: layers.Concatenate(int(rng.integers(1, 4)))([x, alike[0]]),
    ]
    return choices[rng.integers(len(choices))](x)


@pytest.mark.parametrize("count", [12, pytest.param(300, marks=pytest.mark.slow)])
def test_random_graphs_of_known_layers_act_as_keras_does(count):
    rng, by_engine = np.random.default_rng(0), 0
    for _ in range(count):
        tensors = [keras.Input((5, 4, 6))]
        for _ in range(5):
            tensors.append(random_layer(tensors[-1], tensors, rng))
        model = keras.Model(tensors[0], {"last": tensors[-1], "any": tensors[rng.integers(1, 6)]})
        shake(model, rng)
        exporter, frames = Exporter(model), tuple(rng.normal(size=(2, 5, 4, 3)).astype("f4"))
        by_engine += not isinstance(exporter.layout.network, TracedGraph)
        evaluator = Evaluator(exporter.layout, history=2)
        evaluator.load(exporter.arrays())
        found = evaluator(frames)
        for name, expected in model(np.concatenate(frames, axis=-1)[None]).items():
            np.testing.assert_allclose(found[name], np.ravel(expected), atol=1e-4)
    assert count / 4 < by_engine < count


@pytest.mark.parametrize("width", [17, 32, 40, 63])
def test_widths_that_fill_no_whole_vectors_act_as_keras_does(width):
    x, rng = keras.Input((5, 3, 2)), np.random.default_rng(0)
    features = layers.Flatten()(layers.Conv2D(width, 3, padding="same")(x))
    shake(model := keras.Model(x, layers.Dense(width)(features)), rng)
    exporter, frames = Exporter(model), rng.normal(size=(7, 5, 3, 2)).astype("f4")
    evaluator = Evaluator(exporter.layout)
    evaluator.load(exporter.arrays())
    found = evaluator.batch(frames.reshape(7, -1))["output"]
    np.testing.assert_allclose(found, model(frames), atol=1e-4)


def test_a_recurrent_model_still_acts_after_its_exporter_is_collected():
    x = keras.Input((3, 2))
    exporter = Exporter(model := keras.Model(x, keras.layers.GRU(4)(x)))
    evaluator = Evaluator(exporter.layout)
    evaluator.load(exporter.arrays())
    del exporter
    gc.collect()
    expected = model(np.ones((1, 3, 2))).numpy()
    assert evaluator.batch(np.ones((1, 6), "f4"))["output"] == pytest.approx(expected, abs=1e-5)
