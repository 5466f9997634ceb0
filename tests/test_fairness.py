"""All programs play by one set of rules: one horizon, one budget, and only legal actions."""

import csv
import importlib
import itertools

import numpy as np
import pytest
import tensorflow as tf

from common import compare, evaluate
from common.envs.playthrough import Playthrough
from common.errors import UsageError
from common.play import random_policy
from common.qlearning.transitions import unpack
from common.trained import TrainedAgent
from doublegum.environment import make as make_doublegum_game
from doublegum.learner import Learner
from muzero.transform import value_transform
from temporl import environment as temporl_environment
from temporl.q_learning import QLearner
from temporl.replay import Decision
from temporl.tabular_agent import TabularAgent
from tests import runs
from tests.common.test_own_games import on, slow_but
from tests.programs import PROGRAMS

DISCRETE = [name for name in PROGRAMS if name not in ("ddpg", "td3")]
FIVE = ["hiw", "alphazero", "temporl", "muzero", "doublegum"]


def by_budget(name, steps):
    return {PROGRAMS[name].length_flag: None, "max_env_steps": steps}


def train_at_defaults(name, folder, **settings):
    module = importlib.import_module(PROGRAMS[name].module)
    return module.main(module.Config(run_dir=folder, **settings))


@slow_but("tabular", "particles", "trpo")
def test_the_horizon_is_the_games_own_limit(tmp_path, name):
    settings = on(name, "LongWage-v0") | by_budget(name, 1000)
    folder = PROGRAMS[name].train(tmp_path, **settings | RARE_EVALUATIONS.get(name, {}))
    assert runs.column(folder, "episode_return") == [1000]
    assert set(runs.column(folder, "eval_return")) == {1000}


RARE_EVALUATIONS = {
    "hiw": {"eval_every_interactions": 10**6},
    "temporl": {"eval_after_n_steps": 10**6},
    "muzero": {"eval_every": 10**6, "num_actors": 1},
    **{name: {"eval_freq": 10**6} for name in ("ddpg", "td3", "doublegum")},
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_budget_ends_the_run_within_an_episode_and_evaluations_fall_on_the_same_steps(
    tmp_path, name
):
    rules = {"max_episode_steps": 12, "eval_every_env_steps": 9, "eval_starts": 1}
    settings = on(name, "StrangeWage-v0") | by_budget(name, 31) | rules
    settings |= {"num_actors": 1} if name == "muzero" else {}
    folder = PROGRAMS[name].train(tmp_path, **settings)
    assert [row["env_steps"] for row in runs.rows(folder, "eval_return")] == [0, 9, 18, 27, 31]
    assert [row["env_steps"] for row in runs.rows(folder, "episode_return")] == [12, 24]
    assert set(runs.column(folder, "eval_return")) == {12}  # Longer than the game's own 8.
    counts = [row["env_steps"] for row in runs.rows(folder)]
    assert counts == sorted(counts)
    assert ("simulator_calls" in runs.rows(folder)[-1]) == (
        name in ("hiw", "alphazero", "particles")
    )


@slow_but("tabular")
def test_a_run_under_a_budget_resumes_exactly(tmp_path, name):
    settings = by_budget(name, 60) | {"eval_every_env_steps": 7, "eval_starts": 2}
    program = PROGRAMS[name]
    program.train(tmp_path / "broken", [lambda row: row["env_steps"] >= 28], **settings)
    whole = program.train(tmp_path / "whole", **settings)
    runs.assert_same_run(program.train(tmp_path / "broken", **settings), whole)


@pytest.mark.parametrize("name", DISCRETE)
def test_no_illegal_action_is_ever_played(tmp_path, name):
    settings = on(name, "Chores") | ({"reanalyse_ratio": 0.5} if name == "muzero" else {})
    folder = PROGRAMS[name].train(tmp_path, **settings)
    assert set(runs.column(folder, "episode_length")) == {3}
    assert evaluate.main(evaluate.Config(run=folder, env=settings["env"], episodes=2))
    if name != "particles":
        agent = TrainedAgent(folder, settings["env"])
        env = agent.make_env()
        observation, info = env.reset(seed=0)
        for _ in range(3):
            observation, *_, info = env.step(agent.act(observation, info))


def best_chore_values(gamma):
    """Q(open chores, chore) by value iteration over the legal actions."""
    states = [state for state in itertools.product((0, 1), repeat=3) if any(state)]
    q = {(state, action): 0.0 for state in states for action in range(3) if state[action]}
    for _ in range(3):
        for state, action in q:
            following = tuple(flag * (index != action) for index, flag in enumerate(state))
            future = max((value for (s, _), value in q.items() if s == following), default=0)
            q[state, action] = (action == 3 - sum(state)) + gamma * future
    return q


def test_a_masked_table_reaches_the_values_of_value_iteration():
    settings = on("tabular", "Chores") | {"agent_eps_decay": "const", "discount": 0.9}
    agent = TabularAgent(PROGRAMS["tabular"].config(**settings))
    agent.tables.q[...] = 50  # An illegal action stays so, and would raise every target.
    for _ in range(600):
        agent.advance()
    for (state, action), value in best_chore_values(0.9).items():
        assert agent.tables.q[np.dot(state, [1, 2, 4]), action] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("agent", ["dqn", "dar", "DQN", "DDQN"])
def test_the_true_values_are_a_fixed_point_of_the_masked_targets(agent):
    """The networks are replaced by the table of value iteration, with 50 for illegal actions."""
    true, is_temporl = best_chore_values(0.99), agent.islower()
    copies = 3 if agent == "dar" else 1

    def table(states, **_):
        rows = [[true.get((tuple(s), a), 50) for a in range(3)] for s in np.int64(states).tolist()]
        q = tf.constant(np.tile(rows, copies), tf.float32)
        return q if is_temporl else {"q": q}

    if is_temporl:
        config = PROGRAMS["temporl"].config(agent=agent, **on("temporl", "Chores"))
        learner = QLearner(config, game := temporl_environment.make(config, training=True))
        learner.q.model = learner.q.target = table
    else:
        config = PROGRAMS["doublegum"].config(policy=agent, nstep=1, **on("doublegum", "Chores"))
        learner = Learner(config, game := make_doublegum_game(config))
        learner.method.q.model = learner.method.q.target = table
    play, replay = Playthrough(game, rng := np.random.default_rng(0)), learner.replay
    for _ in range(60):
        if play.over:
            play.start()
            replay.begin_episode(play.frames[-1])
        frame, reward, ended, _, _ = play.step(action := random_policy(play, rng))
        if is_temporl:
            replay.record(
                Decision(action, [action], 1, [reward]), play.frames, ended, True, play.mask
            )
        else:
            replay.record([action], reward, frame, ended, play.over, play.mask)
    batch = unpack(*map(tf.constant, replay.transitions.take(np.arange(60))), mask_size=3)
    targets = (
        learner._target(batch)
        if is_temporl
        else learner.method.targets_and_predictions(batch)["target_Q"]
    )
    pairs = zip(np.int64(batch.observation).tolist(), np.int64(batch.action)[:, 0], strict=True)
    assert targets.numpy() == pytest.approx([true[tuple(s), a] for s, a in pairs], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", FIVE)
def test_the_five_main_agents_learn_a_masked_game_at_their_defaults(tmp_path, name):
    rules = {"max_env_steps": 10_000, "eval_every_env_steps": 10_000}
    folder = train_at_defaults(name, tmp_path, env="tests.strangers:Chores", **rules)
    assert runs.column(folder, "eval_return")[-1] == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", DISCRETE)
def test_the_taxi_runs_with_its_own_mask(tmp_path, name):
    """Only a pick-up or a drop-off that the mask forbids costs 10."""
    settings = {"env": "Taxi-v4", "env_kwargs": {}, "max_episode_steps": 30} | by_budget(name, 90)
    assert min(runs.column(PROGRAMS[name].train(tmp_path, **settings), "episode_return")) >= -30


def test_the_default_supports_cover_a_large_return():
    most = 1e6 / (1 - 0.997)
    hiw, muzero = (PROGRAMS[n].config(**on(n, "Wage", pay=1e6)) for n in ("hiw", "muzero"))
    assert hiw.log_value and np.log1p(most) < hiw.value_classification_max
    transform = value_transform(muzero.log_value)
    assert transform.apply(most) < muzero.cat_max
    assert transform.invert(transform.apply(-most)) == pytest.approx(-most)
    settings = on("uncertainty", "LongWage-v0", pay=7) | {"output": "categorical", "gamma": 1}
    assert PROGRAMS["uncertainty"].config(**settings).cat_max == 7000


def test_clipping_to_the_authors_support_is_reported(tmp_path, capsys):
    PROGRAMS["muzero"].train(tmp_path, cat_min=-0.1, cat_max=0.1, num_training_steps=1)
    assert "clipped to the value support" in capsys.readouterr().err


def test_compare_leaves_out_what_does_not_fit_and_resumes(tmp_path, capsys):
    config = compare.Config(
        env="tests.strangers:Chores",
        env_kwargs={"kind": "table"},
        agents="temporl.tabular,alphazero,doublegum.continuous",
        settings={"alphazero": {"planner": "uct", "budget": 30}},
        max_env_steps=200,
        seeds="0-1",
        out=tmp_path,
    )
    compare.main(config)
    assert "Left out  doublegum.continuous: " in capsys.readouterr().out
    table = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [(row["score"], row["env_steps"], row["game_state"]) for row in table[:2]] == [
        ("3", "200", "no"),
        ("3", "200", "yes"),
    ]
    assert table[2]["agent"] == "Random play" and float(table[2]["score"]) < 3
    compare.main(config)
    assert "0 of 4 runs to train" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agents": "ppo"}, "no agent 'ppo'"),
        ({"settings": {"hiw": {"max_interactions": 5}}}, "cannot give one agent"),
        ({"env": "PongNoFrameskip-v4"}, "own frame skip"),
        ({"env": "Pendulum-v1", "agents": "hiw"}, "none of these agents fits"),
        ({"env": "tests.strangers:FourValues"}, "returns 4 values"),
    ],
)
def test_a_bad_comparison_starts_nothing(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        compare.main(compare.Config(out=tmp_path / "out", **settings))
    assert not list(tmp_path.iterdir())
