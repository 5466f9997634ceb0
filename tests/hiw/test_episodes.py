"""Whole episodes with an untrained network."""

import functools
import gc
import itertools

import gymnasium as gym
import numpy as np
import pytest

from common.envs.atari import AtariEnv
from common.envs.simulator import make_simulator
from common.inference.export import Exporter
from hiw import recent_steps
from hiw.actor import Actor
from hiw.config import Config
from hiw.environment import make_game
from hiw.network import build_network
from hiw.planning.tree import Node

MAZE = "GE_MazeKeyDoor-v0"
BREAKOUT = "BreakoutNoFrameskip-v4"


@functools.cache
def network(env):
    config = Config(env=env)
    game = make_game(config)
    exporter = Exporter(build_network(config, game.spec, game.num_actions))
    return exporter.layout, exporter.arrays()


def start(env, warm_up=True, **settings):
    """An actor, and a function that makes it take a step."""
    layout, weights = network(env)
    actor = Actor(Config(env=env, **settings), layout)
    return actor, functools.partial(actor.step, weights, warm_up)


def play(step):
    steps = [step()]
    while steps[-1]["experience"] is None:
        steps.append(step())
    return steps


def returns(step, episodes):
    return [play(step)[-1]["experience"]["stats"]["episode_return"] for _ in range(episodes)]


@pytest.mark.parametrize(
    ("low", "high", "features"),
    list(
        itertools.product(
            ["RolloutIW", "IW", "BFS", "CountbasedRolloutIW"],
            [None, "CountbasedRolloutIW", "IW", "BFS"],
            ["dynamic", "BASIC"],
        )
    ),
)
def test_every_combination_keeps_to_its_budget(low, high, features):
    levels = {"high_level_planner": high} if high else {"hierarchical": False}
    for width, cache, guided in [(1, True, True), (2, False, False), (None, True, False)]:
        _, step = start(
            MAZE,
            warm_up=False,
            low_level_planner=low,
            features=features,
            low_level_width=width,
            high_level_width=width,
            cache_subtree=cache,
            guide_plan_network_policy=guided,
            max_episode_steps=6,
            interactions_budget=8,
            max_tree_size=14,
            downsampling_tiles_w=3,
            downsampling_tiles_h=3,
            **levels,
        )
        steps = play(step)
        for stats in (step["stats"] for step in steps):
            assert stats["generated_nodes"] == stats["interactions_per_step"] <= 8
            assert stats["nodes_after_plan"] <= 14
            assert cache or stats["nodes_after_execution"] == 1
        generated = sum(step["stats"]["generated_nodes"] for step in steps)
        assert sum(step["interactions"] for step in steps) == generated + 1  # The root.


def test_search_alone_solves_the_small_maze():
    tiles = {"downsampling_tiles_w": 3, "downsampling_tiles_h": 3}
    _, step = start(MAZE, features="BASIC", interactions_budget=40, **tiles)
    assert returns(step, 3) == [1, 1, 1]


@pytest.mark.parametrize("env", [BREAKOUT, "QbertNoFrameskip-v4"])
def test_any_node_restores_whatever_was_simulated_in_between(env):
    actor, step = start(env)
    step()
    episode, rng = actor.episode, np.random.default_rng(0)
    simulator = make_simulator(make_game(Config(env=env)))
    for _ in range(3):
        for node in rng.permutation(episode.tree.nodes[1:]):
            outcome, _ = simulator.step(node.parent.state.snapshot, node.action, [0])
            assert (outcome.reward, outcome.terminated) == (node.reward, node.terminal)
            assert np.array_equal(outcome.frame, node.state.frames[-1])
        step()


def test_remembered_steps_spare_the_emulator_and_change_no_tree(monkeypatch):
    emulate = AtariEnv.step

    def search(capacity):
        calls, nodes = [], []
        monkeypatch.setattr(recent_steps, "CAPACITY", capacity)
        monkeypatch.setattr(AtariEnv, "step", lambda *args: calls.append(1) or emulate(*args))
        actor, step = start(BREAKOUT)
        for _ in range(12):
            step()
            for node in actor.episode.tree.nodes:
                state = node.state
                nodes.append((node.index, node.reward, state.snapshot, state.frames[-1].tobytes()))
        return len(calls), nodes

    (all_calls, expected), (calls, nodes) = search(0), search(100)
    assert nodes == expected
    assert calls < all_calls


@pytest.mark.parametrize("penalty", [None, 1.0])
@pytest.mark.parametrize("env", [BREAKOUT, "QbertNoFrameskip-v4"])
def test_the_executed_actions_earn_the_logged_return_in_stock_gymnasium(env, penalty):
    actor, step = start(env, max_episode_steps=40, interactions_budget=6, life_loss_penalty=penalty)
    step()
    episode = actor.episode
    stats = play(step)[-1]["experience"]["stats"]
    stock = gym.make(env, frameskip=15)
    stock.reset(seed=1)
    rewards = [stock.step(move.action)[1] for move in episode.moves]
    assert stats["episode_return"] == sum(rewards) > 0
    assert stats["episode_length"] == 40


def test_a_lost_life_ends_a_branch_but_not_the_episode():
    actor, step = start(BREAKOUT, life_loss_penalty=2.0, interactions_budget=3)
    losses = 0
    while step()["experience"] is None:
        for node in actor.episode.tree.nodes[1:]:
            lost = node.state.lives < node.parent.state.lives
            assert node.reward == node.state.score - 2 * lost
            assert not lost or (node.terminal and not node.children)
            losses += lost
        lives = actor.episode.tree.root.state.lives
    assert losses and lives == 1


def test_returns_are_discounted_sums_cut_at_the_cap():
    _, step = start("tests.games:Endless-v0", max_episode_steps=5, discount_factor=0.9)
    experience = play(step)[-1]["experience"]
    assert experience["returns"] == pytest.approx([(1 - 0.9**n) / 0.1 for n in (5, 4, 3, 2, 1)])
    assert experience["targets"].sum(axis=1) == pytest.approx(1)


def test_planning_does_not_use_up_a_games_own_time_limit():
    _, step = start("tests.games:ShortEndless-v0", interactions_budget=50)
    assert returns(step, 2) == [10, 10]


def test_actions_that_start_below_zero_and_a_reused_array():
    _, step = start(
        "tests.games:Line-v0",
        low_level_planner="BFS",
        tree_policy_counts_temp=None,
        hierarchical=False,
        tree_policy_temp=0,
        interactions_budget=200,
    )
    experience = play(step)[-1]["experience"]
    assert experience["stats"]["episode_return"] == 1
    assert experience["frames"].ravel().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("env", "source"),
    [("Coin", "np_random"), ("Coin", "numpy"), ("Coin", "python"), ("NativeCoin", "np_random")],
)
def test_search_does_not_know_the_dice(env, source, capsys):
    _, step = start(
        f"tests.games:{env}-v0",
        env_kwargs={"source": source},
        max_episode_steps=400,
        interactions_budget=2,
        low_level_planner="BFS",
        hierarchical=False,
    )
    assert abs(returns(step, 1)[0]) < 4 * np.sqrt(400)  # Foresight would earn 400.
    assert capsys.readouterr().err.count("stochastic") == 1


def test_dropped_nodes_are_freed_without_the_garbage_collector():
    def count_nodes():
        return sum(type(item) is Node for item in gc.get_objects())

    actor, step = start("GE_MKDL-v0")
    gc.collect()
    gc.disable()
    try:
        before = count_nodes()
        for _ in range(150):
            step()
        # A planner may still name nodes of the step before, until its next initialisation.
        assert count_nodes() - before < len(actor.episode.tree.nodes) + 200
    finally:
        gc.enable()


def trace(warm_up, **settings):
    """The trees and the targets of a short episode."""
    base = {"env": MAZE, "max_episode_steps": 12, "model_dense_units": 32, "scale_pixels": True}
    config = Config(**base | {"downsampling_tiles_w": 6} | settings)
    game = make_game(config)
    exporter = Exporter(build_network(config, game.spec, game.num_actions))
    actor = Actor(config, exporter.layout)
    steps = play(functools.partial(actor.step, exporter.arrays(), warm_up))
    return [s["stats"]["nodes_after_plan"] for s in steps], steps[-1]["experience"][
        "targets"
    ].tolist()


@pytest.mark.parametrize(
    "change",
    [
        {"low_level_planner": "IW"},
        {"use_lives": False},
        {"low_level_width": 2},
        {"high_level_width": None},
        {"downsampling_tiles_h": 5},
        {"downsampling_pix_values": 2},
        {"ignore_cached_nodes": True},
        {"countbasedRIW_temp": 100},
        {"guide_plan_network_policy": False},
        {"use_value": False},
        {"use_value_all_nodes": False},
        {"value_at_expanded_nodes": False},
        {"use_value_at_init": True},
        {"target_policy_temp": 1},
        {"tree_policy_temp": 0},
        {"tree_policy_counts_temp": None},
        {"scale_pixels": False},
        {"zero_heads": True},
        {"log_value": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_planning_flag_has_an_effect(change):
    warm_up = "use_value_at_init" in change
    # In a maze, any new vector of tiles also has a new tile.
    base = {"env": BREAKOUT, "max_episode_steps": 6} if "high_level_width" in change else {}
    if "use_lives" in change:
        base = {"env": BREAKOUT, "preset": "frontier", "interactions_budget": 4}
        base["max_episode_steps"] = 60
    assert trace(warm_up, **base, **change) != trace(warm_up, **base)


def test_an_episode_has_two_levels_unless_the_one_before_earned_something():
    settings = {"max_episode_steps": 12, "interactions_budget": 20, "tree_policy_counts_temp": None}
    _, step = start("tests.games:Line-v0", flat_after_reward=True, **settings)
    ends = [play(step)[-1] for _ in range(12)]
    earned = [end["experience"]["stats"]["episode_return"] > 0 for end in ends]
    is_flat = ["n_abstract_nodes_in_tree" not in end["stats"] for end in ends]
    assert is_flat == [False, *earned[:-1]] and len(set(earned[:-1])) == 2
