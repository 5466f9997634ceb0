"""Starting weights that follow from a run's seed."""

import keras
import numpy as np

from common.randomness import draw_seed


def glorot(rng: np.random.Generator) -> keras.Initializer:
    """Keras's default initialiser, seeded without touching any global generator."""
    return keras.initializers.GlorotUniform(seed=draw_seed(rng))
