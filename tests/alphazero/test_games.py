"""The games, against figures found by dynamic programming from their descriptions."""

import collections
import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alphazero import environment
from alphazero.baselines.returns.config import Config as ExplorationConfig
from alphazero.config import Config
from alphazero.games.race import FAST, PIT, Race
from alphazero.games.taxi import LAYOUTS, Taxi, read_layout
from common.errors import UsageError
from common.play import Player


class Dice:
    """Stands in for a generator, and shows the given numbers in turn."""

    def __init__(self, *numbers):
        self.random = iter(numbers).__next__


def transitions(env, state, action, sides, draws=1):
    """The exact outcomes of a game whose chances are multiples of 1 / sides."""
    found = collections.Counter()
    for numbers in itertools.product((np.arange(sides) + 0.5) / sides, repeat=draws):
        env.np_random = Dice(*map(float, numbers))
        found[env.move(state, action)] += sides**-draws
    return found


def optimal_q(env, sides, draws=1, gamma=1.0):
    outcomes = functools.cache(functools.partial(transitions, env, sides=sides, draws=draws))

    @functools.cache
    def q(state, steps):
        return [
            sum(
                p * (r + (gamma * max(q(new, steps - 1)) if steps > 1 and not ends else 0))
                for (new, r, ends), p in outcomes(state, action).items()
            )
            for action in range(env.action_space.n)
        ]

    return q


def make(name, horizon=50, **settings):
    return environment.make(Config(env=name, max_episode_steps=horizon, **settings))


def play(game, action, episodes=1):
    rng = np.random.default_rng(0)
    return [Player(game, lambda *_: action).play(rng) for _ in range(episodes)]


@pytest.mark.parametrize(
    ("grid", "value"), [("grid", 0.73370), ("grid2", 0.83130), ("grid3", 0.86997)]
)
def test_the_taxis_optimal_value(grid, value):
    env = Taxi(grid)
    assert max(optimal_q(env, 20, gamma=0.99)(env.start(), 90)) == pytest.approx(value, abs=1e-5)


def test_the_easy_taxi_pays_for_each_pick_up():
    env = make("TaxiEasy", grid="SFFFG").env
    env.reset(seed=0)
    env.np_random = Dice(*[0.5] * 5)
    assert [env.step(action)[1:3] for action in (2, 3, 3, 3, 3)] == [
        (-1, False),
        (1, False),
        (3, False),
        (15, False),
        (0, True),
    ]
    assert env.observe(env.state) == pytest.approx([0.8, 0.2, 0.4, 0.6, 0.8, 1, 1, 1])


def test_the_optima_of_the_river_and_the_chain():
    q = optimal_q(make("RiverSwim").env, 10)
    assert [(max(q(1, h)) + max(q(2, h))) / 2 for h in (10, 20, 50)] == pytest.approx(
        [0.146629, 0.651150, 2.591509], abs=1e-6
    )
    assert optimal_q(make("Chain").env, 60, draws=2)(0, 10) == pytest.approx([26.703514, 25.026714])


def test_fixed_policies():
    river = make("RiverSwim-continuous", 20, chain_dim=7, fail_prob=0.1)
    assert np.mean([e.score for e in play(river, 1, 1000)]) == pytest.approx(9.64, abs=0.3)
    assert np.mean([e.score for e in play(make("Cliff", 30), 1, 1500)]) == pytest.approx(
        -2.56, abs=0.15
    )
    assert play(make("Cliff", 6, env_kwargs={"noise": 0}), 1)[0].rewards == [-0.2, -0.2, -1] * 2
    for process in ("arma", "gbm", "vasicek"):
        assert play(make("Trading", 30, env_kwargs={"process": process}), 1)[0].score == 15


def test_the_quickest_race_without_noise():
    env = Race(20, scale_reward=True, noise=0)
    env.reset(seed=0)

    @functools.cache
    def best(lap, wear):
        moves = [env.move((lap, wear), action) for action in range(3)]
        return max(r + (0 if ends else best(new[0], round(new[1], 6))) for new, r, ends in moves)

    plan = sum(env.step(PIT if lap in (5, 10, 15) else FAST)[1] for lap in range(1, 21))
    assert best(0, 0.0) == pytest.approx(plan) == pytest.approx(20 - 12.6152)
    assert env.step(FAST)[1:3] == (0, True)


def test_a_traders_snapshot_holds_no_future():
    env = make("Trading").env
    env.reset(seed=0)
    start, prices = env.snapshot(), set()
    for _ in range(3):
        env.restore(start)
        env.step(2)
        prices.add(env.state.price)
    assert len(prices) == 3


def test_the_exploration_games():
    def explored(name, seed=0):
        return environment.make(ExplorationConfig(env=name, seed=seed)).env

    chain = explored("Chain-25")
    assert chain.correct == explored("Chain-25").correct != explored("Chain-25", seed=1).correct
    assert sorted(optimal_q(chain, 1, gamma=0.9)(3, 50)) == pytest.approx([0, 0.9**21])
    assert explored("ChainOrdered-4").correct == [1] * 4
    assert optimal_q(explored("Toy"), 1, gamma=0.995)(0, 2) == pytest.approx([2.98, 1.995])


def test_wrappers():
    (plain,), (paid,), (scaled,) = (
        play(make(f"CartPole-v1{letters}"), 0) for letters in ("", "r", "s")
    )
    assert paid.rewards == [0.005] * (len(plain.rewards) - 1) + [-1]
    assert scaled.score == pytest.approx(plain.score / 250)
    assert play(make("MountainCar-vr", 300), 0)[0].rewards == [-0.005] * 300  # Past its own limit.
    raw, standard = (make(name).reset(0).frame for name in ("CartPole-v1", "CartPole-v1n"))
    assert standard == pytest.approx(raw / [4.8, 10, 4.8, 10] * 3**0.5, abs=0.03)


def test_a_map_as_an_editor_saves_it(tmp_path):
    path = tmp_path / "my map.txt"
    path.write_bytes(
        ("\r\n" + LAYOUTS["grid"].lower().replace("/", " \r\n") + "\r\n\r\n").encode("utf-8-sig")
    )
    assert Config(env="Taxi", grid=path).resolved().grid == LAYOUTS["grid"]


@given(st.text("SFG#./x \n", max_size=14))
def test_any_map_is_playable_or_a_usage_error(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "map.txt").write_text("SFF" + text)
    try:
        layout = read_layout(str(path))
    except UsageError as error:
        assert "map" in str(error)
    else:
        assert play(make("Taxi", 5, grid=layout), 3)[0].actions
