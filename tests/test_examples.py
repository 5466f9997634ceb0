from examples import new_agent, own_features, own_game, planners_alone
from tests import runs


def test_own_game():
    assert own_game.main() >= 18


def test_own_features():
    plans = own_features.main()
    assert [plan.reward for plan in plans.values()] == [0, 1, 1]
    assert plans["IW(2)"].actions == [1] * 12 + [0] * 12


def test_planners_alone():
    assert planners_alone.main() == (1, 1)


def test_new_agent(tmp_path):
    for folder, lengths in (("whole", [5]), ("continued", [2, 5])):
        for length in lengths:
            new_agent.main(new_agent.Config(generations=length, run_dir=tmp_path / folder))
    runs.assert_same_run(tmp_path / "continued", tmp_path / "whole")
    assert runs.column(tmp_path / "whole", "eval_return")[-1] > 200
