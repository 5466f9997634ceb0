"""High-level features of your own for pi-HIW, with learning.

python -m hiw.main --env=CartPole-v1 --high_level_features=examples.pole_features:pole_and_cart
"""

from collections.abc import Mapping

import numpy as np


def pole_and_cart(observation: np.ndarray, info: Mapping) -> tuple[int, int]:
    """The pole's angle in steps of 0.05, and the cart's position in whole units."""
    return round(observation[2] * 20), round(observation[0])
