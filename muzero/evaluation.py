"""Playing with a trained model."""

import numpy as np

from common.envs.playthrough import Playthrough
from muzero.model import Inputs, LearntModel
from muzero.search.search import Search


class GreedyPolicy:
    """A `common.play.Policy`: the search's choice without noise, or with no search the prior's."""

    def __init__(self, model: LearntModel, search: Search | None) -> None:
        self._model, self._search = model, search

    def __call__(self, play: Playthrough, rng: np.random.Generator) -> int:
        inputs = Inputs.of([(play.frames, play.actions)])
        if self._search is None:
            return int(self._model.initial(inputs)[1].argmax())
        return int(self._search(self._model.functions, inputs, rng).action[0])
