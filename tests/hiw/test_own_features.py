"""A user's own features, with learning."""

import numpy as np
import pytest

from common import evaluate
from common.errors import UsageError
from hiw.environment import make_game
from hiw.features import own_features
from tests import runs
from tests.programs import PROGRAMS

HIW = PROGRAMS["hiw"]


def side(observation, info):
    return "left" if observation[0] < 0 else "right"


def place_and_time(observation, info):
    return [1000 * observation[0], [observation[1:]]]


def test_an_atom_is_a_position_with_its_value():
    config = HIW.config(low_level_features=place_and_time)
    game, (features,) = make_game(config), own_features(config).values()

    def atoms(*observation):
        game.last_observation = np.array(observation)
        return features.atoms(game)

    first, same_place, crossed = atoms(-2, 5), atoms(-2, 6), atoms(0.005, -2000)
    assert [x.bit_count() for x in (first, first & same_place, first & crossed)] == [2, 1, 0]
    assert atoms(-2, 5) == first


def test_they_replace_both_levels_and_resume_exactly(tmp_path):
    own = {"high_level_features": side, "low_level_features": f"{__name__}:place_and_time"}
    whole = HIW.train(tmp_path / "whole", **own)
    assert 1 < max(runs.column(whole, "n_abstract_states_so_far")) <= 2  # There are two sides.
    assert runs.column(whole, "loss")
    HIW.train(tmp_path / "broken", [lambda row: "eval_return" in row], **own)
    runs.assert_same_run(HIW.train(tmp_path / "broken", **own), whole)
    with pytest.raises(UsageError, match=f"--trust={__name__}"):
        evaluate.main(evaluate.Config(run=whole, env=HIW.config().env))
    assert evaluate.main(evaluate.Config(run=whole, trust=f"{__name__},tests.games", episodes=1))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda observation: 0, "raised TypeError"), (lambda *_: {1}, "must give numbers or words")],
)
def test_a_faulty_function_is_named_at_the_start(tmp_path, function, message):
    with pytest.raises(UsageError, match=f"--high_level_features {message}"):
        HIW.train(tmp_path / "run", high_level_features=function)
    assert not list(tmp_path.iterdir())
