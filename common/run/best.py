"""Keeps the best weights of a run beside the latest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from common.run.folder import BEST_WEIGHTS_FILE, RunFolder


class BestWeights:
    """Checkpoints hold them too, so that a resumed run forgets any that came after its own."""

    def __init__(self, model: Any, folder: RunFolder) -> None:
        self._model, self._folder = model, folder
        self._best: dict[str, Any] = {}

    def offer(self, score: float) -> None:
        """Keeps the model's present weights, unless earlier ones scored more."""
        if not self._best or score >= self._best["score"]:
            self._best = {"score": score, "weights": self._model.get_weights()}
            self._folder.write(BEST_WEIGHTS_FILE, self._model.save_weights)

    def get_state(self) -> dict[str, Any]:
        return self._best

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._best = dict(state)
        if state:
            latest = self._model.get_weights()
            self._model.set_weights(list(map(np.asarray, state["weights"])))
            self._folder.write(BEST_WEIGHTS_FILE, self._model.save_weights)
            self._model.set_weights(latest)
