import subprocess
import sys

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.temporl_table import PAPER, score
from common.errors import UsageError
from temporl import grids
from temporl.skips import sub_skip_returns
from temporl.tables import Tables, play_episode, update
from temporl.tabular import Config, main
from temporl.tabular_agent import TabularAgent, epsilon
from tests import runs

RNG = np.random.default_rng(0)
RIGHT, DOWN = 2, 3


def skip_return(grid, values, state, action, length):
    """The discounted return of a skip followed by optimal play, and where it ends."""
    total = 0.0
    for k in range(length):
        state, reward, terminated, _ = grids.step(grid, state, action, 1, RNG)
        total += 0.99**k * reward
        if terminated:
            return total, None
    return total + 0.99**length * values[state], state


def value_iteration(grid):
    values = np.zeros(60)
    for _ in range(40):
        values = np.array(
            [max(skip_return(grid, values, s, a, 1)[0] for a in range(4)) for s in range(60)]
        )
    return values


@pytest.mark.parametrize(
    ("name", "steps", "decisions"),
    [
        ("lava", 15, [15, 9, 5, 5, 4, 4, 3]),
        ("lava2", 13, [13, 7, 5, 5, 4, 4, 3]),
        ("lava3", 20, [20, 11, 9, 6, 5, 5, 5]),
    ],
)
def test_shortest_paths_and_their_fewest_decisions(name, steps, decisions):
    grid = grids.make_grid(name, 100)
    values = value_iteration(grid)
    assert values[0] == pytest.approx(0.99 ** (steps - 1))
    for longest, expected in zip((1, 2, 3, 4, 5, 7, 9), decisions, strict=True):
        reached, count = {0}, 0
        while None not in reached:
            options = [
                (s, *skip_return(grid, values, s, a, j))
                for s in reached
                for a in range(4)
                for j in range(1, longest + 1)
            ]
            reached, count = {end for s, q, end in options if q > values[s] - 1e-9}, count + 1
        assert count == expected


def test_the_skip_table_converges_to_its_fixed_point():
    agent = TabularAgent(Config(agent_eps_decay="const", agent_eps=0.7, learning_rate=1))
    for _ in range(30_000):
        agent.advance()
    q, skip = agent.tables[:2]
    down = [0.868746] * 3 + [0.851458, 0.834514, 0.826169, 0.817907]
    assert skip[0, DOWN] == pytest.approx(down, abs=1e-6)
    assert skip[0, RIGHT] == pytest.approx([0.868746] + [-0.99] * 6, abs=1e-6)
    assert q[0] == pytest.approx(skip[0, :, 0])
    assert max(np.abs(q).max(), np.abs(skip).max()) <= 1


def test_sub_skip_returns_by_hand():
    rewards = np.array([1.0, 2.0, 4.0])
    assert [sub_skip_returns(rewards[:m], 0.5).tolist() for m in (1, 2, 3)] == [
        [1],
        [2, 2],
        [3, 4, 4],
    ]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.floats(-1, 1)), min_size=1, max_size=5), st.booleans()
)
def test_q_gets_the_plain_update_whatever_the_skip(moves, terminated):
    tables, plain = Tables(np.zeros((4, 2)), np.zeros((4, 2, 5)), 0.9, 0.5), np.zeros((4, 2))
    states, rewards = np.array([0] + [s for s, _ in moves]), np.array([r for _, r in moves])
    for m in range(1, len(moves) + 1):
        ends = terminated and m == len(moves)
        update(tables, states[: m + 1], 1, rewards[:m], ends)
        target = rewards[m - 1] + (0 if ends else 0.9 * plain[states[m]].max())
        plain[states[m - 1], 1] += 0.5 * (target - plain[states[m - 1], 1])
    assert tables.q == pytest.approx(plain)


def test_with_skips_of_one_step_sq_is_q():
    q, sq = TabularAgent(Config(agent="q")), TabularAgent(Config(agent="sq", max_skips=1))
    for _ in range(300):
        row = sq.advance()
        assert row == q.advance() and row["episode_decisions"] == row["episode_length"]
    assert np.array_equal(q.tables.q, sq.tables.q)


def test_a_grid_played_as_a_users_game_gives_the_same_tables():
    grid = grids.make_grid("lava2", 30)

    class AsGame:
        continuous, last_info = False, {}

        state = steps = 0

        def step(self, action):
            self.steps += 1
            self.state, *rest = grids.step(grid, self.state, action, self.steps, RNG)
            return np.eye(60)[self.state], *rest, {}

    results = []
    for play, make in ((play_episode, lambda: grid), (play_episode.py_func, AsGame)):
        tables, rng = (
            Tables(np.zeros((60, 4)), np.zeros((60, 4, 3)), 0.99, 0.5),
            np.random.default_rng(1),
        )
        for _ in range(50):
            play(tables, make(), np.zeros(31, np.int64), 0.5, True, rng)
        results.append(tables.skip)
    assert np.array_equal(*results) and results[0].any()


def test_a_time_limit_is_not_an_ending():
    agent = TabularAgent(
        Config(env="tests.games:Constant-v0", discount=0.9, agent_eps_decay="const")
    )
    for _ in range(400):
        agent.advance()
    assert agent.tables.q == pytest.approx(10) and agent.tables.skip[..., :5] == pytest.approx(10)


@pytest.mark.parametrize(("name", "reward"), [("lava", 1), ("LAVA_ng", 0), ("lava_perc", 0.85)])
def test_what_the_goal_pays(name, reward):
    assert grids.step(grids.make_grid(name, 100), 19, 1, 15, RNG)[:3] == (
        9,
        pytest.approx(reward),
        True,
    )


def test_a_slip_is_one_of_the_other_three_moves():
    grid = grids.make_grid("lava", 100, stochasticity=0.3)
    ends = [grids.step(grid, 44, RIGHT, 1, RNG)[0] for _ in range(10_000)]
    shares = [ends.count(state) / len(ends) for state in (45, 43, 34, 54)]
    assert shares == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.015)


@pytest.mark.parametrize(
    ("decay", "expected"),
    [("linear", [0.5, 0.25, 0, 0]), ("log", [0.5, 0.5e-6**0.5, 1e-6, 1e-6]), ("const", [0.5] * 4)],
)
def test_epsilon_schedules(decay, expected):
    config = Config(agent_eps=0.5, agent_eps_decay=decay)
    assert [epsilon(config, episode, 11) for episode in (0, 5, 10, 11)] == pytest.approx(expected)


@pytest.mark.parametrize(("decay", "longest"), [("linear", 1), ("linear", 7), ("const", 7)])
def test_cells_of_the_papers_table(decay, longest):
    reward = np.mean([score(decay, longest, seed)[0] for seed in range(3)])
    assert reward == pytest.approx(PAPER[decay][0][longest - 1], abs=0.04)


def test_a_stopped_run_resumes_and_a_continued_one_keeps_its_schedule(tmp_path, monkeypatch):
    settings = {"episodes": 50, "eval_eps": 10, "stochasticity": 0.1}
    whole = main(Config(run_dir=tmp_path / "whole", **settings))
    assert runs.column(whole, "step")[:3] == [1, 1, 2] and len(runs.rows(whole, "eval_return")) == 6
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        runs.interrupt_every(patch, TabularAgent, 20)
        main(Config(run_dir=tmp_path / "broken", **settings))
    runs.assert_same_run(main(Config(run_dir=tmp_path / "broken", **settings)), whole)

    seen = []
    monkeypatch.setattr("temporl.tabular_agent.epsilon", lambda *args: seen.append(args[2]) or 0.0)
    main(Config(run_dir=whole, **settings | {"episodes": 60}))
    assert seen == [50] * 10


def test_the_tables_load_in_keras_and_start_another_run(tmp_path):
    first = main(
        Config(run_dir=tmp_path / "a", episodes=2000, agent_eps_decay="log", no_render=True)
    )
    model = keras.Model()
    q, _ = (model.add_weight(shape, "zeros", "float64") for shape in ((60, 4), (60, 4, 7)))
    model.built = True
    model.load_weights(first / "model.weights.h5")
    assert 0.7 < q.numpy()[0].max() <= 0.868746
    second = main(Config(run_dir=tmp_path / "b", episodes=2, agent_eps=0, load_model=first))
    assert runs.column(second, "episode_return") == [1, 1, 1]
    with pytest.raises(UsageError, match="do not fit"):
        main(Config(run_dir=tmp_path / "c" / "d", max_skips=3, load_model=first))
    assert not (tmp_path / "c").exists()


def test_it_learns_a_gymnasium_game_without_tensorflow(tmp_path):
    settings = {"env": "FrozenLake-v1", "env_kwargs": {"is_slippery": False}, "episodes": 600}
    settings["run_dir"] = str(tmp_path)
    code = f"import sys, temporl.tabular as t; t.main(t.Config(**{settings})); "
    code += "sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=runs.ROOT).returncode == 0
    assert runs.column(tmp_path, "eval_return")[-1] == 1


@pytest.mark.parametrize(
    ("env", "message"), [("lava4", "unknown grid"), ("CartPole-v1", "Discrete obs")]
)
def test_games_that_fit_no_table_are_refused(env, message):
    with pytest.raises(UsageError, match=message):
        TabularAgent(Config(env=env))
