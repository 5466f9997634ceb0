"""One shuffled pass over some rows."""

import numpy as np


def minibatches(rows: int, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Indices of each batch. A remainder joins the last one, and too few rows are one batch."""
    return np.split(rng.permutation(rows), range(size, rows - size + 1, size))
