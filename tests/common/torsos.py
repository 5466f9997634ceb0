"""Hidden layers as users write them. The engine knows only the last two."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers


class Doubled(layers.Dense):
    def call(self, x):
        return 2 * super().call(x)


class Projection(layers.Layer):
    """It has no config, holds a large constant, and cannot be pickled."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def build(self, shape):
        self.matrix = tf.constant(np.random.normal(0, 0.1, (shape[-1], 40)), "float32")
        self.gain = self.add_weight((1,), "ones")

    def call(self, x):
        return self.gain * self.function(x @ self.matrix)


def _image(x):
    if len(x.shape) == 4:
        return x
    return layers.Reshape((4, 4, 2))(layers.Dense(32)(layers.Flatten()(x)))


def _vector(x):
    return layers.Dense(6)(layers.Flatten()(x))


def max_pool(x):
    return layers.MaxPooling2D()(layers.Conv2D(3, 2)(_image(x)))


def layer_norm(x):
    return layers.LayerNormalization(name="norm")(_vector(x))


def leaky(x):
    return layers.ReLU(negative_slope=0.2)(_vector(x))


def pre_activation(x, slope=0.0):
    x = _vector(x)
    return layers.Add()([x, layers.Dense(6)(layers.ReLU(negative_slope=slope)(x))])


def leaky_residual(x):
    return pre_activation(x, 0.2)


def shared_through_a_model(x):
    x, inner = _vector(x), keras.Input((6,))
    rectify = keras.Model(inner, layers.ReLU()(layers.Dropout(0.1)(inner)))
    return layers.Add()([x, rectify(x)])


def dilation(x):
    return layers.Conv2D(3, 2, dilation_rate=2)(_image(x))


def attention(x):
    x = layers.Reshape((3, 2))(_vector(x))
    return layers.MultiHeadAttention(2, 4, dropout=0.1)(x, x)


def recurrent(x):
    return layers.GRU(4)(layers.Reshape((3, 2))(_vector(x)))


def subclass(x):
    return Doubled(5)(layers.Flatten()(x))


def dense_on_pixels(x):
    return layers.Dense(3, "softmax")(_image(x))


def twice(x):
    layer = layers.Dense(6, "relu")
    return layer(layer(_vector(x)))


def own_code(x):
    x = layers.Lambda(lambda y: tf.sin(y))(keras.ops.square(_vector(x)))
    return keras.Sequential([Projection(lambda y: tf.cos(y)), layers.Dense(4, "gelu")])(x)


def batch_norm(x):
    return layers.Activation("tanh")(layers.BatchNormalization(momentum=0.8)(_vector(x)))


def dropout(x):
    return layers.Dropout(0.3)(_vector(x))


def everything(x):
    x = layers.Concatenate()([layers.Flatten()(f(x)) for f in (max_pool, dilation, attention)])
    for torso in (batch_norm, dropout, leaky_residual, layer_norm, subclass, own_code):
        x = torso(x)
    return x


BY_KERAS = [
    *(max_pool, layer_norm, leaky, pre_activation, leaky_residual, shared_through_a_model),
    *(dilation, attention, recurrent, subclass, dense_on_pixels, twice, own_code),
]
BY_THE_ENGINE = [batch_norm, dropout]
