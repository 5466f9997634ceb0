"""A model in the engine's terms: what the reader writes, and a program is made from."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

import numpy as np

ACTIVATIONS = ("linear", "relu", "elu", "tanh", "softmax")
WEIGHTED = ("dense", "conv", "norm")


@dataclasses.dataclass(frozen=True, eq=False)
class Stage:
    """One tensor of the model. A batch norm is folded into the stage before it.

    "arrange" only moves entries, and "sum" adds those along the first axis of `order`. There, 0
    stands for a zero, and 1, 2, ... for the entries of the sources, laid end to end.
    """

    kind: Literal["input", "dense", "conv", "norm", "unit_range", "arrange", "sum"]
    shape: tuple[int, ...]
    sources: tuple[int, ...] = ()  # The stages that it reads.
    activation: str = "linear"
    window: tuple[int, ...] = ()  # Height and width of a convolution's kernel.
    strides: tuple[int, ...] = ()
    order: np.ndarray | None = None
    groups: int = 1
    constant: float = 0.0  # A sum's factor, a norm's epsilon, or the least range.


@dataclasses.dataclass(frozen=True)
class Stages:
    """Each weighted stage takes an [inputs, outputs] kernel (for a norm, its scales) and a bias."""

    stages: tuple[Stage, ...]  # The observation first, then any further inputs.
    outputs: Mapping[str, int]  # The stage behind each output; a lone one is called "output".
