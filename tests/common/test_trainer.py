import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from common.errors import UsageError
from common.inference.acting import ActingNetworks
from common.nets.layers import GroupNorm
from common.nets.optimizers import RMSprop, choose
from common.nets.trained import Trained
from common.nets.trainer import Trainer
from tests.common import torsos

BATCH = np.random.default_rng(0).normal(3, 1, (8, 4)).astype(np.float32)


def make(torso, jit=False, **options):
    x = keras.Input((4,))
    network = Trained(keras.Model(x, torso(x)), 0.1, **options)
    acting = ActingNetworks({"net": network.model})

    def step(batch):
        loss = network.minimise(lambda: tf.reduce_mean(tf.square(network(batch))))
        network.move_target(0.25)
        return {"loss": loss, "doubled": 2 * batch}

    return network, acting, Trainer([network], acting, step, jit=jit)


@pytest.mark.parametrize(("jit", "optimizer"), [(False, "nadam"), (True, "rmsprop")])
def test_dropout_varies_and_resumes_exactly(jit, optimizer):
    (first, _, trainer), (_, acting, resumed) = (
        make(lambda x: torsos.dropout(torsos.batch_norm(x)), jit, optimizer=choose(optimizer))
        for _ in range(2)
    )
    trainer.update(BATCH)
    resumed.set_state(trainer.get_state())
    assert [resumed.update(BATCH) for _ in range(3)] == [trainer.update(BATCH) for _ in range(3)]
    assert (trainer.results["doubled"] == 2 * BATCH).all()
    (seed,) = (v for v in first.model.variables if "seed" in v.name)
    assert seed.numpy()[1] == 4  # It counts the masks drawn.
    assert acting.predict("net", (BATCH[0],)) == pytest.approx(first.model(BATCH)[0], abs=1e-4)


def test_a_target_trails_the_weights_and_takes_the_statistics():
    network, _, trainer = make(layers.BatchNormalization(momentum=0.5, epsilon=0.0))
    trainer.update(BATCH)
    gamma = 1 - 0.25 * 0.1  # Adam's first step is the rate.
    mean, variance = BATCH.mean(0) / 2, (1 + BATCH.var(0)) / 2
    beta = 0.25 * network.model.get_weights()[1]
    expected = gamma * (BATCH - mean) / np.sqrt(variance) + beta
    np.testing.assert_allclose(network.target(BATCH), expected, atol=1e-4)


def test_a_layers_penalty_and_constraint_are_obeyed():
    options = {"kernel_regularizer": keras.regularizers.L2(1.0), "use_bias": False}
    bounded = layers.Dense(1, None, False, "ones", kernel_constraint=keras.constraints.MaxNorm(0.5))
    dense = layers.Dense(1, kernel_initializer="ones", **options)
    make(lambda x: bounded(dense(x)), optimizer=choose("SGD"))[2].update(0 * BATCH)
    assert dense.kernel.numpy() == pytest.approx(1 - 0.1 * 2)
    assert bounded.kernel.numpy() == pytest.approx(0.5)


def test_an_update_that_xla_cannot_compile_runs_without_it():
    def through_text(x):
        return x + tf.stop_gradient(tf.strings.to_number(tf.strings.as_string(x)) - x)

    network, _, trainer = make(
        lambda x: layers.Dense(1)(layers.Lambda(through_text, (4,))(x)), True
    )
    expected = np.mean(np.square(network.model(BATCH)))
    assert trainer.update(BATCH)["loss"] == pytest.approx(expected, rel=1e-4)


def test_choosing_an_optimizer():
    papers = object()
    assert choose(None, rmsprop=papers) is choose("rmsprop", rmsprop=papers) is papers
    assert choose("rmsprop", adam=papers) is RMSprop
    with pytest.raises(UsageError, match="adam, rmsprop, sgd"):
        choose("newton")


@pytest.mark.parametrize(("shape", "groups"), [((3, 12), 4), ((2, 3, 2, 5), 1)])
def test_group_norms_own_gradient_is_that_of_kerass_layer(shape, groups):
    rng, found = np.random.default_rng(0), []
    x, upstream = (tf.constant(rng.normal(1, 2, shape), "float32") for _ in range(2))
    weights = list(rng.normal(size=(2, shape[-1])))
    for layer in (GroupNorm(groups, epsilon=0.1), layers.GroupNormalization(groups, epsilon=0.1)):
        layer.build(shape)
        layer.set_weights(weights)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x)
        found.append([y, *tape.gradient(y, [x, *layer.weights], upstream)])
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
