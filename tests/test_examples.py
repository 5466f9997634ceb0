from types import SimpleNamespace

import keras
import numpy as np
import pytest

from common import sweep
from examples import (
    new_agent,
    new_deep_agent,
    own_features,
    own_game,
    own_loss,
    own_torso,
    planners_alone,
    tune_with_optuna,
)
from temporl import main as temporl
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


def test_own_torso(tmp_path):
    own_torso.main(tmp_path)
    assert any("layer_normalization" in name for name in runs.weights(tmp_path / "run"))
    model = keras.saving.load_model(tmp_path / "agent.keras")
    assert model(np.zeros((3, 4)))["q"].shape == (3, 2)


def test_own_loss_is_temporls_but_for_its_penalty(tmp_path):
    settings = {"env": "CartPole-v1", "agent": "dqn", "training_steps": 60, "batch_size": 4}
    plain = temporl.main(temporl.Config(run_dir=tmp_path / "plain", **settings))
    without, penalised = (
        own_loss.main(own_loss.Config(penalty=weight, run_dir=tmp_path / str(weight), **settings))
        for weight in (0, 10)
    )
    assert runs.column(without, "loss") == pytest.approx(runs.column(plain, "loss"), rel=1e-4)
    assert runs.column(penalised, "loss")[0] > runs.column(plain, "loss")[0]


def test_own_planner(tmp_path):
    settings = {"env": "tests.games:ShortEndless-v0", "budget": 20, "eval_episodes": 1}
    planner = "examples.own_planner:AlwaysSimulates"
    result = runs.execute("alphazero.main", planner=planner, run_dir=tmp_path, **settings)
    assert result.returncode == 0, result.stderr
    # With h steps left, each trace simulates all h, until the budget is spent.
    calls = sum(-(-20 // h) * h for h in range(1, 11))
    assert runs.column(tmp_path, "simulator_calls")[-1] == calls


def test_a_trial_gets_each_evaluation_until_it_is_pruned(tmp_path):
    reports = {}
    trial = SimpleNamespace(
        number=0,
        suggest_float=lambda *args, **kwargs: 1e-3,
        report=lambda score, step: reports.update({step: score}),
        should_prune=lambda: len(reports) == 3,
    )
    assert tune_with_optuna.train(trial, tmp_path, steps=100) == (reports[40], True)
    assert list(reports) == [0, 20, 40] and runs.column(tmp_path / "0", "env_steps")[-1] == 40


def train_deep_agent(folder, **settings):
    return new_deep_agent.main(new_deep_agent.Config(run_dir=folder, **settings))


def test_the_new_deep_agent_is_short_and_learns(tmp_path):
    assert len((runs.ROOT / "examples/new_deep_agent.py").read_text().splitlines()) < 120
    returns = runs.column(train_deep_agent(tmp_path, max_env_steps=6000), "eval_return")
    assert np.mean(returns[-2:]) > 150  # Random play gets 22.


def test_the_new_deep_agent_takes_the_hooks_obeys_masks_and_resumes(tmp_path):
    settings = {"env": "examples.job_shop:JobShop-v0", "eval_every_env_steps": 100}
    settings |= {"torso": own_torso.residual, "optimizer": "sgd"}  # An illegal action raises.
    for folder, lengths in (("whole", [400]), ("continued", [305, 400])):
        for length in lengths:
            train_deep_agent(tmp_path / folder, max_env_steps=length, **settings)
    runs.assert_same_run(tmp_path / "continued", tmp_path / "whole")


@pytest.mark.slow
def test_the_new_deep_agent_is_swept(tmp_path):
    axes = {"lr": [1e-3, 1e-4], "max_env_steps": 300}
    config = sweep.Config(
        program="examples.new_deep_agent", seeds=("0",), axes=axes, sweep_dir=tmp_path, jobs=1
    )
    first, second = sweep.main(config)
    assert runs.weights(first) != runs.weights(second)
