"""Targets, replay, the loss and the networks."""

import functools
import math

import numpy as np
import pytest
import scipy.spatial
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.errors import RunError, UsageError
from common.learning.support import Support
from common.play import Player
from common.search.search import Search
from muzero import environment
from muzero.config import Config
from muzero.learner import Learner
from muzero.losses import Batch, losses, similarity, unroll
from muzero.main import main
from muzero.model import Inputs, LearntModel
from muzero.replay import Replay, Trajectory
from muzero.self_play import SelfPlay
from muzero.sum_tree import SumTree
from muzero.transform import signed_hyperbolic, signed_parabolic
from tests import runs

SPEC = ObservationSpec((2,), np.dtype("f4"))
BREAKOUT = {"env": "BreakoutNoFrameskip-v4", "buffer_capacity": 2000, "batch_size": 2}


def trajectory(rewards, values, terminated, name=0, spec=SPEC):
    size = len(values)
    frames = np.zeros((size, *spec.frame_shape), spec.dtype)
    frames.reshape(size, -1)[:, :2] = [(name, i) for i in range(size)]
    rest = (
        np.arange(size) % 2,
        np.array([0.0, *rewards]),
        np.full((size, 4), 0.25),
        np.array(values, float),
    )
    return Trajectory(frames, *rest, terminated)


def make_replay(**settings):
    return Replay(Config(**{"batch_size": 1, "priority_alpha": 1} | settings), SPEC, 4)


def test_the_transform_and_its_encoding():
    assert signed_hyperbolic(np.array([0.0, 3, -8, 99])) == pytest.approx([0, 1.003, -2.008, 9.099])
    x = np.float32([-5e4, -3, -0.01, 0, 1e-4, 0.7, 422])
    assert (
        np.abs(signed_parabolic(signed_hyperbolic(x).astype("f4")) - x) <= 1e-5 * (1 + np.abs(x))
    ).all()
    weights = Support(-2, 2, 5).encode(signed_hyperbolic(np.array([3.0, 0, 1e6, -1e6])))
    assert weights[0] == pytest.approx([0, 0, 0, 0.997, 0.003], abs=1e-6)
    assert weights[1:].tolist() == np.eye(5)[[2, 4, 0]].tolist()


@pytest.mark.parametrize(
    ("last", "terminated", "z"),
    [(0, True, [9.5, 3.5, 3, 0, 0, 0]), (40, False, [9.5, 13.5, 23, 40])],
)
def test_targets_and_positions_out_of_bounds(last, terminated, z):
    replay = make_replay(gamma=0.5, env_rollout_length=2, model_rollout_length=5)
    replay.add(trajectory([1, 2, 3], [10, 20, 30, last], terminated))
    assert replay.get_state()["priorities"] == pytest.approx(
        [*np.abs(np.subtract([10, 20, 30], z[:3])), 0], abs=1e-5
    )
    sample = replay.sample(2000, np.random.default_rng(0), None)
    firsts = np.flatnonzero(sample.entries[:, 0] == 0)
    row, known = firsts[0], sample.is_known[firsts[0]]
    assert sample.values[row][known].tolist() == z
    assert sample.rewards[row][known].tolist() == [0, 1, 2, 3, 0, 0][: len(z)]
    assert sample.has_policy[row].tolist() == [True] * 3 + [not terminated] + [False] * 2
    assert sample.actions[row, 1:4].tolist() == [1, 0, 1] and set(sample.actions[firsts, 4]) == {
        0,
        1,
        2,
        3,
    }
    judged = replay.sample(
        2000, np.random.default_rng(0), lambda inputs: 100.0 * inputs.frames[:, 1]
    )
    assert judged.values[row, :2].tolist() == [2 + 200 / 4, 3.5 + (not terminated) * 300 / 4]


def test_draws_follow_the_priorities():
    replay = make_replay()
    replay.add(trajectory([0] * 4, [0] * 5, True))
    replay.prioritise(np.arange(4), np.array([1.0, -2, 3, 4]))
    sample = replay.sample(40_000, np.random.default_rng(0), None)
    assert np.bincount(sample.entries[:, 0]) / 40_000 == pytest.approx(
        [0.1, 0.2, 0.3, 0.4], abs=0.01
    )
    assert sample.weights == pytest.approx(1 / (1 + sample.entries[:, 0]), abs=1e-5)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20).filter(any))
def test_the_sum_tree_equals_a_search_of_running_sums(weights):
    tree = SumTree(len(weights))
    tree.set(np.arange(len(weights)), np.array(weights, float))
    expected = np.searchsorted(
        np.cumsum(weights), np.random.default_rng(0).random(50) * sum(weights), "right"
    )
    assert tree.draw(50, np.random.default_rng(0)).tolist() == expected.tolist()


@given(st.lists(st.integers(1, 6), min_size=1, max_size=12), st.integers(7, 20))
def test_whole_trajectories_are_evicted_and_no_window_crosses_one(lengths, capacity):
    replay, kept = make_replay(buffer_capacity=capacity), {}
    for name, length in enumerate(lengths):
        replay.add(trajectory([1] * length, [0] * (length + 1), name % 2 == 0, name))
        kept[name] = length
        while sum(kept.values()) + len(kept) > capacity:
            del kept[min(kept)]
        replay.prioritise(np.array([0]), np.array([5.0]))  # Perhaps of an entry that has gone.
        for window in replay.inputs(
            replay.sample(20, np.random.default_rng(name), None).entries
        ).frames:
            owner, start = window[0]
            assert start < kept[owner] and window.tolist() == [
                [owner, min(start + k, kept[owner])] for k in range(6)
            ]
    with pytest.raises(RunError, match="buffer_capacity"):
        replay.add(trajectory([1] * capacity, [0] * (capacity + 1), True))


@pytest.fixture(scope="module")
def atari_small():
    config = Config(num_actors=1, num_simulations=2, **BREAKOUT)
    return config, Learner(config, environment.make(config).spec, 4)


def test_the_replay_rebuilds_what_the_actor_searched_from(atari_small, monkeypatch):
    (config, learner), seen, call = atari_small, [], Search.__call__
    monkeypatch.setattr(Search, "__call__", lambda *args: seen.append(args[2]) or call(*args))
    actor = SelfPlay(config, learner.exporter.layouts, learner.exporter.weights())
    for _ in range(2):  # Two lives.
        seen.clear()
        (*_, (played, episode)), first = (
            actor.collect(learner.exporter.weights(), 1.0, most_moves=1000),
            len(learner.replay),
        )
        learner.replay.add(played)
        rebuilt = learner.replay.inputs(first + np.arange(len(seen)))
        assert played.terminated and not episode and len(seen) == len(played.frames) - 1
        for ours, theirs in zip(rebuilt, zip(*seen, strict=True), strict=True):
            assert np.array_equal(ours, np.concatenate(theirs))


def test_the_acting_model_equals_the_keras_networks(atari_small):
    (_, learner), rng = atari_small, np.random.default_rng(0)
    nets = learner.networks
    for weight in learner.model.trainable_weights:
        weight.assign_add(rng.normal(0, 0.05, weight.shape))
    model = LearntModel(learner.exporter.layouts, learner.exporter.weights())
    inputs = Inputs(
        rng.integers(256, size=(3, 48, 48, 4), dtype="u1"), rng.integers(4, size=(3, 4))
    )
    state = nets.representation([part.astype("f4") for part in inputs])
    x, following = nets.dynamics([state, tf.one_hot([0, 1, 3], 4)])
    assert np.min(following, axis=(1, 2, 3)).tolist() == [0] * 3 and np.max(
        following, axis=(1, 2, 3)
    ) == pytest.approx(1)

    def decode(logits):
        return signed_parabolic(tf.nn.softmax(logits).numpy() @ np.linspace(-10, 10, 101))

    expected = (
        following,
        decode(nets.reward(x)),
        nets.policy(following),
        decode(nets.value(following)),
    )
    found = model.recurrent(model.initial(inputs)[0].copy(), np.array([0, 1, 3]))
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.ravel() == pytest.approx(np.ravel(theirs), abs=2e-3)


def test_the_loss_of_fresh_networks_and_what_consistency_adds():
    config = Config(num_cat=601, batch_size=4, priority_alpha=0, consistency_weight=2)
    learner = Learner(config, SPEC, 4)
    learner.replay.add(trajectory([1] * 400, [0] * 401, False))
    sample = learner.replay.sample(4, np.random.default_rng(0), None)
    assert sample.has_policy.all()
    batch = Batch(*(tf.constant(x, tf.float32) for x in learner.make_batch(sample)[:-1]))
    plain = 3 * math.log(601) + 2 * math.log(4)
    assert losses(learner.networks, batch, Config())[0]["loss"].numpy() == pytest.approx(plain)
    nets, rng = learner.networks, np.random.default_rng(1)
    batch = batch._replace(
        frames=tf.constant(rng.normal(size=batch.frames.shape), tf.float32),
        is_real=tf.constant(np.arange(5)[:, None] < [5, 3, 1, 0], tf.float32),
    )
    real = [nets.representation([f, h]) for f, h in zip(batch.frames, batch.history, strict=True)]
    states = real[:1]
    for action in batch.actions:
        states.append(nets.dynamics([states[-1], action])[1])
    project, predict = (functools.partial(net, training=True) for net in nets.consistency)
    ours, theirs = predict(project(np.concatenate(states[1:]))), project(np.concatenate(real[1:]))
    cosines = [1 - scipy.spatial.distance.cosine(u, v) for u, v in zip(ours, theirs, strict=True)]
    term = -np.dot(cosines, np.ravel(batch.is_real)) / 4
    terms, _ = losses(nets, batch, config)
    assert abs(term) > 0.01 and terms["consistency_loss"].numpy() == pytest.approx(term, abs=1e-5)
    assert terms["loss"].numpy() == pytest.approx(plain + 2 * term / 5)
    imagined, seen = tf.unstack(tf.random.stateless_uniform((2, 8, 64), (0, 0)))
    with tf.GradientTape() as tape:
        tape.watch([imagined, seen])
        cosines = similarity(learner.networks, imagined, seen)
    assert [g is None for g in tape.gradient(cosines, [imagined, seen])] == [False, True]
    assert 0 < np.abs(cosines).max() <= 1


def test_the_gradient_is_halved_at_every_link_but_the_first():
    theta = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        _, states = unroll(lambda pair: (pair[0], pair[0]), 1 * theta, [None] * 5)
        loss = states[0] + sum(states[1:]) / 5
    assert tape.gradient(loss, theta).numpy() == pytest.approx(
        1 + sum(0.5**k for k in range(5)) / 5
    )


@pytest.mark.slow
def test_the_authors_network_builds_searches_and_takes_an_update():
    # A batch of one would take minutes: without AVX-512, oneDNN has a very slow path for it.
    config = Config(preset="atari", min_buffer_length=1, model_rollout_length=1, **BREAKOUT)
    spec = environment.make(config).spec
    learner = Learner(config, spec, 4)
    assert [net.count_params() for net in learner.networks[:5]] == [
        7_982_976,
        2_961_664,
        858_937,
        170_596,
        858_937,
    ]
    learner.replay.add(trajectory([1] * 3, [0] * 4, True, spec=spec))
    assert learner.update(1)["r_loss"] == pytest.approx(math.log(601))
    model = LearntModel(learner.exporter.layouts, learner.exporter.weights())
    result = Search(num_simulations=3)(
        model.functions, learner.replay.inputs(np.array([1])), np.random.default_rng(0)
    )
    assert result.edges["visits"][0, 0].sum() == 3 and result.value != 0


def test_values_bootstrap_at_a_time_limit_and_the_ratio_holds(tmp_path):
    settings = {
        "gamma": 0.9,
        "batch_size": 16,
        "num_simulations": 3,
        "state_units": 4,
        "hidden_units": 8,
    }
    schedule = {
        "num_training_steps": 600,
        "eval_every": 300,
        "replay_ratio": 2,
        "learning_rate": 0.02,
    }
    main(
        Config(
            env="tests.games:Constant-v0",
            run_dir=tmp_path,
            reanalyse_ratio=0.25,
            **settings | schedule,
        )
    )
    assert runs.column(tmp_path, "value")[-1] == pytest.approx(10, abs=0.3)
    assert runs.column(tmp_path, "updates_per_step")[-1] == 2
    assert runs.column(tmp_path, "temperature") == [1] * 29 + [0.5] * 15 + [0.25] * 16
    assert (tmp_path / "best.weights.h5").exists()


def test_the_game_chooses_the_preset_and_a_replay_must_fit(tmp_path):
    assert (Config().preset, Config(env="PongNoFrameskip-v4").preset) == ("small", "atari_small")
    with pytest.raises(UsageError, match=r"GB.*lower --buffer_capacity"):
        main(Config(preset="atari", buffer_capacity=1e9, run_dir=tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("search", ["puct", "gumbel"])
def test_the_pole_is_balanced(tmp_path, search):
    assert max(runs.column(main(Config(search=search, run_dir=tmp_path)), "eval_return")) >= 475


def test_games_of_breakout_begin_differently():
    player = Player(environment.make(Config(**BREAKOUT)), lambda *_: 3, ends_at_lost_life=True)
    assert player.evaluate(6, np.random.default_rng(0))["eval_return_std"] > 0
