"""The returns of the skip target, Eq. 2 of the paper's appendix:

K(s_t, j | a) -> sum over k < j of gamma^k r_(t+k), + gamma^j (1 - d) V(s_(t+j))
"""

import numpy as np

from common.machine.compiled import compiled


@compiled
def sub_skip_returns(rewards: np.ndarray, gamma: float) -> np.ndarray:
    """From a skip's [j] rewards, the [j] discounted returns of the sub-skips rewards[i:]."""
    returns, total = np.empty(len(rewards)), 0.0
    for i in range(len(rewards) - 1, -1, -1):
        total = returns[i] = rewards[i] + gamma * total
    return returns
