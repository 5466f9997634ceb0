import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.inference.evaluator import Evaluator
from common.inference.export import Exporter
from common.learning.distributions import expectation, softmax
from common.learning.support import Support
from common.nets.layers import UnitRange
from common.nets.optimizers import Adam, RMSprop
from hiw.network import Conv, papers_torso


@pytest.mark.parametrize("norm", [None, "batch", "renorm"])
@pytest.mark.parametrize(
    ("shape", "dtype", "history", "convs"),
    [
        ((84, 84, 1), np.uint8, 4, [Conv(16, 8, 4), Conv(32, 4, 2)]),
        ((23, 31, 3), np.float32, 2, [Conv(48, 3, 2)]),
        ((7,), np.float32, 1, []),
    ],
)
def test_the_evaluator_equals_keras(shape, dtype, history, convs, norm):
    spec, rng = ObservationSpec(shape, np.dtype(dtype), history), np.random.default_rng(0)
    inputs = keras.Input(spec.shape)
    hidden = papers_torso(keras.layers.Rescaling(0.01)(inputs), convs, [37], norm, rng)
    model = keras.Model(inputs, {"hidden": hidden, "head": keras.layers.Dense(3)(hidden)})
    for weight in model.weights:
        if weight.name != "kernel":
            weight.assign(rng.uniform(0.1, 1, weight.shape))
    exporter = Exporter(model)
    evaluator = Evaluator(exporter.layout, spec.history)
    evaluator.load(exporter.arrays())
    frames = tuple(rng.integers(256, size=shape).astype(dtype) for _ in range(history))
    expected = model(np.concatenate(frames, axis=-1)[None].astype(np.float32))
    for name, output in evaluator(frames).items():
        np.testing.assert_allclose(output, expected[name][0], rtol=1e-4, atol=1e-4)


def test_the_evaluator_joins_inputs_and_outputs():
    state, action = keras.Input((3,)), keras.Input((1,))
    hidden = keras.layers.Concatenate()([state, keras.layers.Dense(4, "relu")(action)])
    heads = [keras.layers.Dense(2, activation)(hidden) for activation in ("tanh", "softmax")]
    model = keras.Model([state, action], keras.layers.Concatenate()(heads))
    exporter, frame = Exporter(model), np.float32([1, -2, 3])
    evaluator = Evaluator(exporter.layout)
    evaluator.load(exporter.arrays())
    expected = model([frame[None], np.float32([[2]])])[0]
    np.testing.assert_allclose(evaluator((frame,), 2)["output"], expected, atol=1e-6)


@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_batches_through_every_other_layer_equal_keras(count):
    layers, rng = keras.layers, np.random.default_rng(0)
    image, action = keras.Input((9, 8, 3)), keras.Input((2,))
    planes = layers.UpSampling2D((9, 8))(layers.Reshape((1, 1, 2))(action))
    x = layers.Concatenate()([layers.Rescaling(0.5)(image), planes])
    x = layers.Conv2D(20, 3, 2, "same", activation="elu")(x)
    inner = layers.GroupNormalization(1)(layers.Conv2D(20, 3, padding="same")(x))
    x = UnitRange()(layers.AveragePooling2D(2)(layers.ReLU()(layers.Add()([x, inner]))))
    flat = layers.Dense(70, use_bias=False)(layers.Flatten()(x))
    flat = layers.ReLU()(layers.GroupNormalization(5, center=False, scale=False)(flat))
    model = keras.Model([image, action], {"x": x, "p": layers.Dense(41, "softmax")(flat)})
    for weight in model.weights:
        weight.assign(rng.normal(0, 0.3, weight.shape))
    exporter = Exporter(model)
    evaluator = Evaluator(exporter.layout)
    evaluator.load(exporter.arrays())
    inputs = [rng.normal(size=(count, *x.shape[1:])).astype(np.float32) for x in model.inputs]
    outputs = evaluator.batch(*(x.reshape(count, -1) for x in inputs))
    for name, expected in model(inputs).items():
        np.testing.assert_allclose(outputs[name], np.reshape(expected, (count, -1)), atol=2e-5)


def test_the_number_of_cores_changes_no_digit_of_a_large_batch(monkeypatch):
    inputs = keras.Input((300,))
    exporter = Exporter(keras.Model(inputs, keras.layers.Dense(700, "elu")(inputs)))
    batch, results = np.random.default_rng(0).normal(size=(1001, 300)), []
    for threads in (1, 2, 4):
        monkeypatch.setattr("common.inference.engine.runner._THREADS", threads)
        evaluator = Evaluator(exporter.layout)
        evaluator.load(exporter.arrays())
        results.append(evaluator.batch(batch)["output"].tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("activation", ["relu", "elu", "tanh", "softmax"])
def test_activations_survive_extremes_and_pass_a_nan_on(activation):
    inputs = keras.Input((3,))
    model = keras.Model(inputs, keras.layers.Dense(3, activation, True, "identity")(inputs))
    exporter, frame = Exporter(model), np.float32([-1e30, 1e30, -3])
    evaluator = Evaluator(exporter.layout)
    with pytest.raises(ValueError, match="no weights"):
        evaluator((frame,))
    evaluator.load(exporter.arrays())
    np.testing.assert_allclose(evaluator((frame,))["output"], model(frame[None])[0], atol=1e-6)
    assert np.isnan(evaluator((frame * np.float32([0, 0, np.nan]),))["output"]).all()


def test_rmsprop_has_epsilon_outside_the_root():
    weight = tf.Variable([0.0])
    optimizer = RMSprop([weight], rate=0.0007, decay=0.99, epsilon=0.1)
    optimizer.apply([tf.ones(1)])
    assert weight.numpy() == pytest.approx(-0.0007 / (0.1 + 0.1))
    optimizer.apply([-2 * tf.ones(1)])
    second = 0.0014 / (np.sqrt(0.99 * 0.01 + 0.01 * 4) + 0.1)
    assert weight.numpy() == pytest.approx(-0.0035 + second, rel=1e-5)


def test_adam_follows_its_papers_algorithm():
    weight, expected, mean, square = tf.Variable([0.0]), 0, 0, 0
    apply = tf.function(Adam([weight], rate=0.1, epsilon=0.5).apply)
    for t, gradient in enumerate([1.0, -3.0, 0.5], start=1):
        apply([tf.constant([gradient])])
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 0.5)
        assert weight.numpy() == pytest.approx(expected, rel=1e-3)


SUPPORT = Support(-300, 300, 301)


@pytest.mark.parametrize(
    ("value", "shares"),
    [(1, {150: 0.5, 151: 0.5}), (0.5, {150: 0.75, 151: 0.25}), (300, {300: 1}), (1e9, {300: 1})],
)
def test_support_encoding(value, shares):
    assert {i: p for i, p in enumerate(SUPPORT.encode(value)) if p} == shares


@given(st.floats(-1000, 1000))
def test_decoding_an_encoded_value_gives_it_back_clipped(value):
    logits = np.log(SUPPORT.encode(value) + 1e-30)
    assert expectation(logits, SUPPORT.points) == pytest.approx(np.clip(value, -300, 300), abs=1e-3)


def test_softmax_survives_extremes():
    assert softmax(np.array([800.0, 200.0, -np.inf]), 0.005).tolist() == [1, 0, 0]
    assert softmax(np.array([1.0, 1.0, 0.0]), 0.0).tolist() == [0.5, 0.5, 0]
