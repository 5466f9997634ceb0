import importlib.util
import math

import imageio_ffmpeg
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.errors import UsageError
from common.qlearning.transitions import Batch, unpack
from doublegum import continuous, environment, gumbel, noise
from doublegum.actor_critic import NoisyActorCritic
from doublegum.config import Config, ContinuousConfig
from doublegum.learner import Learner
from doublegum.main import main
from doublegum.networks import build_networks
from doublegum.q_learning import QLearning
from doublegum.replay import Replay
from doublegum.spectral import SpectralDense
from tests import runs

BETA = math.sqrt(3) / math.pi
SMALL_NETS = {"actor": (32,), "critic": (32,), "actor_groups": 4, "critic_groups": 4}


def method(config):
    kind = QLearning if isinstance(config, Config) else NoisyActorCritic
    return kind(config, build_networks(config, environment.make(config)))


def soft_value(q, sigma):
    return gumbel.soft_value(tf.constant([q], tf.float32), tf.constant([sigma])).numpy()[0]


def random_batch(size, terminated=0.0):
    state, following = tf.random.stateless_normal((2, 16, size), (0, 0))
    ones = tf.ones(16)
    return Batch(state, ones[:, None], 2 * ones, following, terminated * ones, 3 * ones)


def test_the_soft_value_is_the_mean_of_a_gumbel_maximum_less_eulers_constant():
    noisy = np.array([1, 2]) + np.random.default_rng(0).gumbel(0, BETA, (400_000, 2))
    assert soft_value([1, 2], 1.0) == pytest.approx(
        BETA * math.log(np.exp(np.array([1, 2]) / BETA).sum())
    )
    assert soft_value([1, 2], 1.0) == pytest.approx(
        noisy.max(1).mean() - np.euler_gamma * BETA, abs=0.005
    )
    assert np.diff(noisy).std() == pytest.approx(1, abs=0.005)
    assert soft_value([5, 5, 5], 1.0) == pytest.approx(5 + BETA * math.log(3))
    assert soft_value([1000, 999], 1e-5) == 1000


def test_the_loss_and_its_gradients():
    q, sigma = tf.constant([1.0]), tf.constant([2.0])
    with tf.GradientTape() as tape:
        tape.watch([q, sigma])
        loss = gumbel.likelihood_loss(q, sigma, tf.zeros(1))
    assert loss.numpy() == pytest.approx(2 * (math.log(2) + 1 / 8))
    assert np.ravel(tape.gradient(loss, [q, sigma])) == pytest.approx([1 / 2, 1 - 1 / 4])


def test_each_state_learns_the_mean_and_the_spread_of_its_reward():
    config = Config(network=(16,), network_lr=0.003, batch_size=128, replay_size=4000)
    learner, rng = Learner(config, environment.make(config)), np.random.default_rng(0)
    states = np.eye(4, dtype=np.float32)[:2]
    for state, mean, deviation in zip(states, (1, -2), (0.5, 2), strict=True):
        for reward in rng.normal(mean, deviation, 2000):
            learner.replay.begin_episode(state)
            learner.replay.record([0], reward, state, terminated=True, last=True)
    for _ in range(600):
        learner.update()
    outputs = learner.model(states)
    assert outputs["q"].numpy()[:, 0] == pytest.approx([1, -2], abs=0.3)
    assert gumbel.to_sigma(outputs["spread"]).numpy()[:, 0] == pytest.approx([0.5, 2], rel=0.2)


def test_fixed_points_of_a_state_that_loops():
    q = (1 + 0.99 * BETA * math.log(2)) / 0.01
    assert (
        1 + 0.99 * soft_value([q, q], 1.0) == pytest.approx(q) == pytest.approx(137.833, abs=1e-3)
    )
    outputs = tf.constant([[90.1, math.log(math.e - 1)]])  # Its sigma is 1.
    assert 1 + 0.99 * gumbel.GumbelHead(-0.1).value(outputs).numpy() == pytest.approx(90.1)


@pytest.mark.parametrize(
    ("policy", "count"), [("DQN", 67_586), ("DuelingDDQN", 199_424), ("DoubleGum", 199_680)]
)
def test_fresh_networks(policy, count):
    model = method(Config(policy=policy)).q.model
    outputs, kernel = model(np.zeros((1, 4))), model.get_weights()[0]
    assert model.count_params() == count and not outputs["q"].numpy().any()
    assert kernel @ kernel.T == pytest.approx(2 * np.eye(4), abs=1e-5)
    if "spread" in outputs:
        assert gumbel.to_sigma(outputs["spread"]).numpy() == pytest.approx(math.log(2) + 1e-5)


def test_discrete_targets_are_ordered_and_a_target_net_trails():
    methods = [
        method(Config(policy=p, network=(8,))) for p in ("DuellingDDQN", "DuellingDQN", "DoubleGum")
    ]

    def targets(terminated=0.0):
        return [
            m.targets_and_predictions(random_batch(4, terminated))["target_Q"].numpy()
            for m in methods
        ]

    double, plain, soft = targets()
    assert double == pytest.approx(plain) and (plain <= soft).all() and (plain < soft).any()
    assert np.ravel(targets(1.0)) == pytest.approx(2)
    q = methods[0].q
    start = q.model.get_weights()[0]
    q.model.weights[0].assign(-start)
    assert (targets()[0] <= plain).all() and (targets()[0] < plain).any()
    for _ in range(3):
        q.move_target(0.1)
    assert q.target.get_weights()[0] + start == pytest.approx(0.9**3 * 2 * start, abs=1e-6)


def test_continuous_targets():
    batch, quiet = random_batch(3), tf.zeros((2, 16, 1))

    def target(**settings):
        found = method(ContinuousConfig(**SMALL_NETS, **settings))
        return found.targets_and_predictions(batch, quiet)["target_Q"].numpy(), found

    (ddpg, _), (optimist, found) = target(policy="DDPG"), target(c=0.5)
    sigma = gumbel.to_sigma(found.update.target_outputs(batch.next_observation)[:, 1]).numpy()
    assert optimist == pytest.approx(ddpg + 0.5 * 0.99**3 * sigma, abs=1e-5)
    assert target(policy="TD3", ensemble=1)[0] == pytest.approx(ddpg)
    ranks = [target(policy="TD3", ensemble=3, pessimism=rank)[0] for rank in range(3)]
    assert (np.diff(ranks, axis=0) > 0).all()


@given(
    st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=5),
    st.integers(1, 5),
    st.integers(1, 9),
)
def test_n_step_records_stop_at_episode_ends(episodes, n, capacity):
    replay, expected = Replay(ObservationSpec((2,), np.dtype("f4")), capacity, n, 0.5, 1), []
    for episode, (length, terminates) in enumerate(episodes):
        replay.begin_episode(np.float32([episode, 0]))
        for t in range(length):
            last = t + 1 == length
            replay.record([t], t + 1, np.float32([episode, t + 1]), last and terminates, last)
            end = min(t + n, length)
            total = sum(0.5 ** (k - t) * (k + 1) for k in range(t, end))
            expected.append(
                ([episode, t], [t], total, [episode, end], terminates and end == length, end - t)
            )
    batch = unpack(*replay.transitions.take(np.arange(len(replay.transitions))))
    assert sorted(zip(*(part.tolist() for part in batch[:6]), strict=True)) == expected[-capacity:]


def test_normalisation():
    layer, x = SpectralDense(5, u_seed=0), tf.ones((1, 7))
    layer(x)
    before = layer.u.numpy()
    layer(x)
    assert (layer.u.numpy() == before).all()
    for _ in range(100):
        layer(x, training=True)
    assert np.linalg.norm(layer.kernel, 2) == pytest.approx(1, abs=1e-3)
    norm = method(Config(policy="DQN", network=(32,), network_groups=4)).q.model.layers[3]
    groups = norm(tf.random.stateless_normal((6, 32), (0, 0), 3, 2)).numpy().reshape(-1, 8)
    assert groups.mean(1) == pytest.approx(0, abs=1e-5) and groups.var(1) == pytest.approx(
        1, abs=1e-3
    )


def test_a_time_limit_is_no_ending_and_the_schedule_is_kept(tmp_path, monkeypatch):
    update, count = Learner.update, []
    monkeypatch.setattr(Learner, "update", lambda self: count.append(1) or update(self))
    settings = {"discount": 0.9, "tau": 0.2, "network_lr": 0.01, "network": (8,), "batch_size": 16}
    lengths = {"start_timesteps": 50, "max_timesteps": 600, "replay_ratio": 2, "nstep": 3}
    main(
        Config(
            env="tests.games:Constant-v0", policy="DDQN", run_dir=tmp_path, **settings, **lengths
        )
    )
    assert len(count) == 2 * 550
    assert runs.column(tmp_path, "estimation/online_expected")[-1] == pytest.approx(10, abs=0.1)
    assert runs.column(tmp_path, "estimation/observed")[-1] == pytest.approx((1 - 0.9**5) / 0.1)


@pytest.mark.parametrize("policy", ["DoubleGum", pytest.param("FinerTD3", marks=pytest.mark.slow)])
def test_an_action_within_lopsided_bounds_is_found(tmp_path, policy):
    settings = {"start_timesteps": 200, "max_timesteps": 1200, "eval_freq": 600, "batch_size": 64}
    rates = {"actor_lr": 0.001, "critic_lr": 0.003, "discount": 0.0}
    config = ContinuousConfig(
        env="tests.games:Aim-v0", policy=policy, run_dir=tmp_path, **settings | rates | SMALL_NETS
    )
    first, _, last = runs.column(continuous.main(config), "eval_return")
    assert first < -1 and last > -0.5


def test_dumps_videos_and_the_noise_figure(tmp_path):
    settings = {"start_timesteps": 20, "max_timesteps": 60, "eval_freq": 30, "eval_episodes": 1}
    main(Config(network=(8,), batch_size=8, log_td=True, video=True, run_dir=tmp_path, **settings))
    (video,) = tmp_path.glob("videos/0/*.mp4")
    assert (
        imageio_ffmpeg.count_frames_and_secs(video)[0]
        == runs.column(tmp_path, "eval_episode_steps")[0] + 1
    )
    dump = dict(np.load(tmp_path / "td" / "60.npz"))
    assert {key: value.shape for key, value in dump.items()} == dict.fromkeys(
        ("target_Q", "online_Q", "online_std", "terminated"), (10_000,)
    )
    # Logistic errors of the right sigma: each loss is then known.
    rng = np.random.default_rng(0)
    sigma = rng.uniform(0.1, 3, 10_000).astype("f4")
    dump |= {
        "online_std": sigma,
        "target_Q": dump["online_Q"] + rng.logistic(0, sigma * BETA).astype("f4"),
    }
    np.savez(tmp_path / "td" / "60.npz", **dump)
    losses = noise.main(noise.Config(run=tmp_path, out=tmp_path / "noise.png"))
    logistic, normal, shared = (values[-1] for values in losses.values())
    assert logistic == pytest.approx(math.log(BETA) + 2, abs=0.03)
    assert normal == pytest.approx(math.log(2 * math.pi * math.e) / 2, abs=0.03)
    assert logistic < normal < shared and (tmp_path / "noise.png").exists()


def test_figures_alone_leave_no_folder(tmp_path, capsys):
    main(
        Config(
            env="tests.games:LimitedLine-v0",
            get_stats=True,
            get_random=True,
            run_dir=tmp_path / "run",
        )
    )
    assert capsys.readouterr().out.splitlines() == [
        "'tests.games:LimitedLine-v0': '(obs 1, act 3)'",
        "tests.games:LimitedLine-v0: 0",
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pessimism": 2}, "below --ensemble"),
        ({"actor": (20,)}, "cannot split"),
        ({"env": "CartPole-v1"}, "needs a Box"),
    ],
)
def test_impossible_settings(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        continuous.main(ContinuousConfig(run_dir=tmp_path, **settings))


def test_a_mujoco_task_runs_or_names_its_extra(tmp_path):
    settings = {"start_timesteps": 20, "max_timesteps": 30, "eval_episodes": 1}
    config = ContinuousConfig(env="Hopper-v5", run_dir=tmp_path, **settings | SMALL_NETS)
    if importlib.util.find_spec("mujoco"):
        assert runs.column(continuous.main(config), "eval_return")
    else:
        with pytest.raises(UsageError, match="EXTRAS=mujoco"):
            continuous.main(config)


@pytest.mark.slow
@pytest.mark.parametrize(("env", "solved"), [("CartPole-v1", 475), ("Acrobot-v1", -100)])
def test_the_classic_tasks_are_solved(tmp_path, env, solved):
    folder = main(Config(env=env, max_timesteps=40_000, run_dir=tmp_path))
    assert max(runs.column(folder, "eval_return")) >= solved
