import json
import math
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alphazero import environment, replay
from alphazero.config import Config
from alphazero.games.chains import GambleToy
from alphazero.learner import EpochLearner
from alphazero.main import main
from alphazero.minibatches import minibatches
from alphazero.planning import selection, statistics
from alphazero.planning.planner import Options, Root, scheduled_budget
from alphazero.planning.planners import make_planner
from alphazero.planning.standalone import Advisor
from alphazero.policies import SearchPolicy
from common.envs.game import Game
from common.errors import UsageError
from common.play import Player
from examples.own_planner import AlwaysSimulates
from tests import games, runs

WITHOUT_NETWORK = ["uct", "dpw", "open_loop", "particle1", "particle2", "particle3", "ensemble"]


class Ones(gym.Env):
    """Pays `reward` a step, and counts the steps of all its copies."""

    calls = 0
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def __init__(self, length=math.inf, reward=1.0):
        self._length, self._reward = length, reward

    def reset(self, *, seed=None, options=None):
        self._time = 0
        return 0, {}

    def step(self, action):
        Ones.calls, self._time = Ones.calls + 1, self._time + 1
        return 0, self._reward, self._time >= self._length, False, {}

    def snapshot(self):
        return self._time

    def restore(self, state):
        self._time = state


def search(make, planner, horizon, budget=1000, **options):
    env, advisor = make(), Advisor(make, planner, budget, **options)
    observation, Ones.calls = env.reset(seed=0)[0], 0
    return advisor.search(env, observation, horizon), advisor._planner


@pytest.mark.parametrize("planner", WITHOUT_NETWORK)
@pytest.mark.parametrize(("length", "gamma"), [(4, 1.0), (20, 0.5)])
@pytest.mark.parametrize("ends", [True, False], ids=["terminates", "horizon"])
def test_all_ones_and_the_budget(planner, length, gamma, ends):
    root, found = search(
        lambda: Ones(length if ends else math.inf), planner, 50 if ends else length, gamma=gamma
    )
    assert root.q == pytest.approx(sum(gamma**t for t in range(length)), abs=1e-12)
    assert found.world.calls == Ones.calls < 1000 + length * (10 if planner == "ensemble" else 1)
    assert Ones.calls >= 1000 or planner not in ("open_loop", "uct")


def test_counts_follow_the_prior():
    network = lambda frame: (np.float32([0.8, 0.2]), 0.0)  # noqa: E731
    root, _ = search(lambda: Ones(reward=0.0), "alphazero", 50, budget=10, network=network)
    assert root.visits.tolist() == [8, 2]
    for temperature, share in ((1, 0.2), (0.5, 1 / 17), (0.0005, 0), (0, 0)):
        assert root.policy(temperature, np.random.default_rng(0)) == pytest.approx(
            [1 - share, share]
        )


def test_scores_by_hand():
    edge = np.zeros(1, statistics.EDGE)[0]
    for sample in [0.0, 1.0] * 5:
        statistics.record(edge, sample)
    log = math.log(100)
    assert selection.ucb1(edge, 100, 1) == pytest.approx(0.5 + (log / 10) ** 0.5)
    assert selection.ucb_v(edge, 100, 1) == pytest.approx(0.5 + (log / 40) ** 0.5 + 0.3 * log)


def test_the_final_choice_skips_unvisited_actions_and_breaks_ties_at_random():
    root, rng = Root(np.array([3, 0, 3]), np.array([-1.0, 0, -1])), np.random.default_rng(0)
    assert (
        {root.greedy(rng) for _ in range(30)}
        == {root.most_visited(rng) for _ in range(30)}
        == {0, 2}
    )


def test_the_scheduler_and_the_depth_bias():
    assert [scheduled_budget(1000, t, 20, 240) for t in range(6)] == [1000, 750, 562, 421, 316, 240]
    rule = search(Ones, "open_loop", 5, 10, c=2, gamma=0.9, depth_based_bias=True)[1].tree.arrays[3]
    assert (rule["c"], rule["decay"]) == pytest.approx((2 / 0.1, 0.9))


@pytest.mark.parametrize("planner", WITHOUT_NETWORK[1:])
def test_only_a_closed_loop_takes_the_gamble(planner):
    root, _ = search(GambleToy, planner, 2, 40_000, particles=400, alpha=0.9)
    assert root.q[0] == 1
    assert root.q[1] == pytest.approx(2, abs=0.1) if planner == "dpw" else root.q[1] < 0.9


def test_particle1_at_alpha_1_simulates_every_edge_as_the_open_loop_does():
    root, found = search(Ones, "particle1", 6, 600, alpha=1.0)
    assert (found.world.calls, root.visits.sum()) == (600, 100)


def test_a_planner_with_a_rule_of_its_own_needs_no_entry():
    root, found = search(Ones, AlwaysSimulates, 6, 600)
    assert (found.world.calls, root.visits.sum(), root.value) == (600, 100, 6)


def test_a_second_process_compiles_no_search():
    script = """
from numba.core import event
from alphazero.games.chains import GambleToy
from alphazero.planning.standalone import Advisor
from examples.planners_alone import count_to_three

with event.install_recorder("numba:compile") as recorder:
    env = GambleToy()
    for planner in ("dpw", "particle2", "ensemble"):
        Advisor(GambleToy, planner, 20).act(env, env.reset(seed=0)[0], 2)
    count_to_three()
print(len(recorder.buffer))
"""
    outputs = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert "0\n" in outputs


@given(st.integers(0, 99), st.floats(0.1, 1))
def test_widening_keeps_its_bound(seed, alpha):
    tree = search(
        lambda: environment.make(Config(env="Cliff")).env, "dpw", 6, 200, alpha=alpha, seed=seed
    )[1].tree
    for node, state in enumerate(tree.contents):
        for action, children in state.outcomes.items():
            visits = tree.edge_visits[node, action]
            assert len(children) <= math.ceil(visits**alpha) + 1
            assert tree.node_visits[list(children.values())].sum() == visits


@given(st.integers(0, 99), st.sampled_from("123"))
def test_a_particle_has_an_ancestor_in_each_node_above(seed, version):
    _, found = search(
        lambda: environment.make(Config(env="Cliff")).env,
        f"particle{version}",
        6,
        150,
        seed=seed,
    )

    def check(node, above):
        first, count = found.tree.nodes[node][["first", "particles"]]
        own = found.members[first : first + count]
        assert len(own) and set(found.particles["parent"][own]) <= above
        for child in found.tree.edge_children[node]:
            if child >= 0:
                check(child, set(own))

    check(0, {-1})


@pytest.mark.parametrize("planner", [*WITHOUT_NETWORK, "alphazero", "alphazero_dpw"])
@pytest.mark.parametrize("game", [games.Coin, games.NativeCoin])
def test_no_planner_knows_a_fair_coin(planner, game):
    network = (lambda frame: (np.float32([0.5, 0.5]), 0.0)) if "zero" in planner else None
    advisor, env, twin = Advisor(game, planner, 4, network, particles=1), game(), game()
    env.reset(seed=1), twin.reset(seed=1)
    steps = [env.step(advisor.act(env, 0, horizon=1)) for _ in range(200)]
    assert abs(np.mean([step[1] for step in steps])) < 3 / math.sqrt(200)
    assert [step[0] for step in steps] == [
        twin.step(0)[0] for _ in steps
    ]  # Its dice are untouched.


@pytest.mark.parametrize(("env", "warns"), [("CartPole-v1", False), ("Cliff", True)])
def test_the_subtree_is_kept_only_if_the_game_follows_it(env, warns, capsys):
    config = Config(planner="uct", env=env, budget=100, max_ep_len=4)
    policy = SearchPolicy(config, None)
    Player(environment.make(config), policy).play(np.random.default_rng(0))
    tree = policy.planner.tree
    assert capsys.readouterr().err.count("is stochastic") == warns
    assert warns or tree.edge_visits[tree.root].sum() > 100  # The last search made 100 traces.


def test_a_horizon_that_moves_with_the_game_is_searched_to_its_end():
    real, rng = Game("ones", Ones(), None), np.random.default_rng(0)
    planner, frame = make_planner("uct", Game("ones", Ones(), None), Options()), real.reset(0).frame
    for _ in range(3):
        assert planner.search(real, frame, 3, 100, rng).q.tolist() == [3, 3]
        planner.follow(0, *real.step(0)[:2])


@pytest.mark.parametrize(("bootstraps", "value"), [(True, 3 + 7), (False, 3)])
def test_a_node_at_the_horizon_is_worth_its_value_or_nothing(bootstraps, value):
    network = lambda frame: (np.float32([0.5, 0.5]), 7.0)  # noqa: E731
    root, _ = search(
        lambda: Ones(reward=3.0),
        "alphazero",
        1,
        2,
        network=network,
        c=99,
        bootstrap_last_state_value=bootstraps,
    )
    assert root.q.tolist() == [value] * 2


def test_minibatches_and_the_first_step_of_rmsprop():
    rng = np.random.default_rng(0)
    assert [[len(b) for b in minibatches(n, 4, rng)] for n in (3, 8, 11)] == [[3], [4, 4], [4, 7]]
    config = Config(n_hidden_layers=0)
    learner = EpochLearner(config, environment.make(config))
    row = learner.learn([(np.zeros(4), 3.0, np.array([1.0, 0]))], rng)
    assert row["loss"] == pytest.approx(9 + math.log(2))
    (bias,) = (weight for weight in learner.model.get_weights() if weight.shape == (1,))
    assert bias == pytest.approx(0.001 * 6 / math.sqrt(0.9 + 0.1 * 36))  # The gradient is -6.


def test_the_best_episode_replays_and_the_tree_is_drawn(tmp_path):
    settings = {
        "n_ep": 4,
        "max_ep_len": 15,
        "n_hidden_units": 8,
        "eval_freq": 3,
        "eval_episodes": 2,
    }
    main(Config(planner="alphazero_dpw", env="Cliff", run_dir=tmp_path, **settings))
    best = json.loads((tmp_path / "best_episode.json").read_text())["R_best"]
    assert (
        replay.main(replay.Config(run=tmp_path))
        == best
        == max(runs.column(tmp_path, "episode_return"))
    )
    assert len(runs.column(tmp_path, "eval_return")) == 2 + 1  # And the last.
    assert runs.rows(tmp_path)[-1]["step"] == 25 * sum(runs.column(tmp_path, "episode_length"))
    folder = main(
        Config(
            planner="particle2", env="Toy", eval_episodes=1, visualize=True, run_dir=tmp_path / "b"
        )
    )
    assert (folder / "trees" / "evaluation_0.png").stat().st_size > 2000


def test_no_result_depends_on_the_sampler(tmp_path):
    settings = {
        "planner": "ensemble",
        "env": "Cliff",
        "particles": 5,
        "budget": 60,
        "eval_episodes": 2,
        "max_ep_len": 6,
    }
    alone = main(Config(run_dir=tmp_path / "a", **settings))
    shared = main(Config(run_dir=tmp_path / "b", workers=2, use_sampler=True, **settings))
    assert runs.untimed_rows(alone) == runs.untimed_rows(shared)
    assert runs.rows(alone)[-1]["step"] == sum(runs.column(alone, "episode_simulator_calls"))


def test_atari_ram_is_planned_on(tmp_path):
    settings = {"budget": 20, "max_ep_len": 5, "eval_episodes": 1}
    main(Config(planner="dpw", env="BreakoutNoFrameskip-v4", run_dir=tmp_path, **settings))
    assert runs.column(tmp_path, "episode_length") == [5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth_based_bias": True}, "lower --gamma"),
        ({"env": "teaching"}, "left out"),
        ({"env": "RaceStrategy-v1"}, "left out"),
        ({"env": "CartPole-v1p"}, "left out"),
        ({"env": "tests.games:OpenFile-v0"}, "cannot be restored"),
        ({"planner": "uct", "budget_scheduler": True, "max_ep_len": 5}, "above 5"),
    ],
)
def test_impossible_settings(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        main(Config(run_dir=tmp_path / "run", **settings))
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_pole_is_balanced(tmp_path):
    main(Config(env="CartPole-v1r", n_ep=100, seed=1, run_dir=tmp_path))
    lengths = runs.column(tmp_path, "episode_length")
    assert np.mean(lengths[:20]) < 100 and np.mean(lengths[-20:]) > 150
