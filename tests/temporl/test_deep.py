import dataclasses
import importlib.util
import signal

import cv2
import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.envs.playthrough import Playthrough
from common.errors import RunError, UsageError
from common.qlearning import targets
from common.qlearning.transitions import Batch, unpack
from temporl import continuous, environment
from temporl.agent import Agent, Plan
from temporl.config import Config, ContinuousConfig
from temporl.losses import huber_loss, squared_loss
from temporl.main import main
from temporl.networks import build_q_networks
from temporl.q_learning import QLearner
from temporl.replay import Decision, Replay
from tests import runs


def make_agent(**settings):
    config = Config(**settings)
    game, eval_game = (environment.make(config, training) for training in (True, False))
    return Agent(
        QLearner(config, game), game, eval_game, Plan(seed=0, steps=10**9, eval_episodes=1)
    )


def contents(buffer):
    """Every record, as (s, a, R, s', d, m) of plain lists."""
    if not (size := len(buffer)):
        return []
    batch = unpack(buffer._frames.observations(buffer.references[:size].T), buffer.values[:size])
    return sorted(zip(*(part.tolist() for part in batch[:6]), strict=True))


@given(
    st.sampled_from(["steps", "sub_skips", "whole_skips"]),
    st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=4), min_size=1, max_size=6),
    st.integers(1, 12),
    st.integers(1, 4),
)
def test_records_equal_those_of_a_list_that_copies_observations(
    records, episodes, capacity, history
):
    spec = ObservationSpec((2,), np.dtype(np.float32), history)
    replay, one_step, skips = Replay(records, spec, capacity, 0.5, max_skip=5), [], []
    for episode, lengths in enumerate(episodes):
        stacks = [spec.first_stack(np.float32([episode, 0]))]
        replay.begin_episode(stacks[0][-1])

        def record(start, end, terminated, label, stacks=stacks):
            total = sum(0.5 ** (t - start) * (t + 1) for t in range(start, end))
            first, last = (np.concatenate(stacks[t]).tolist() for t in (start, end))
            return first, [label], total, last, terminated, end - start

        for label, length in enumerate(lengths):
            decision, start = Decision(0, [label], length), len(stacks) - 1
            for t in range(start + 1, start + length + 1):
                stacks.append((*stacks[-1][1:], np.float32([episode, t])))
                decision.rewards.append(t)
                ends = t == sum(lengths) and episode % 2 == 0
                replay.record(decision, stacks[-1], ends, last=t == start + length)
                if records != "whole_skips":
                    one_step.append(record(t - 1, t, ends, label))
                elif t == start + length:
                    one_step.append(record(start, t, ends, label))
                if records == "sub_skips":
                    skips += [record(i, t, ends, label) for i in range(start, t)]
                assert contents(replay.transitions) == sorted(one_step[-capacity:])
                assert contents(replay.skips) == sorted(skips[-capacity:])


@pytest.mark.parametrize("compile_", [lambda f: f, tf.function], ids=["eager", "graph"])
def test_true_values_are_their_own_target_at_any_skip(compile_):
    length, value = tf.range(1.0, 8.0), tf.fill([7], 10.0)  # Reward 1 for ever, at gamma 0.9.
    batch = Batch(None, None, (1 - 0.9**length) / 0.1, None, tf.zeros(7), length)
    assert compile_(targets.td_target)(batch, value, 0.9).numpy() == pytest.approx(10)
    ended = batch._replace(terminated=tf.ones(7))
    assert compile_(targets.td_target)(ended, value, 0.9).numpy() == pytest.approx(batch.reward)


def test_double_q_and_the_losses_by_hand():
    assert targets.double_q_value(tf.constant([[1.0, 2.0]]), tf.constant([[9.0, 4.0]])) == 4
    error = tf.constant([0.5, -3.0])
    assert huber_loss(error) == (0.125 + 2.5) / 2
    assert squared_loss(error) == (0.25 + 9) / 2


@pytest.mark.parametrize(
    ("agent", "shape", "q", "skip", "shared"),
    [
        ("dqn", (2,), 2853, 0, 0),
        ("tdqn", (2,), 2853, 3330, 2853 + 3330 - 3483),
        ("t-dqn", (2,), 2853, 3330, 0),
        ("tqn", (2,), 2853, 3260, 0),
        ("tdqn", (84, 84, 4), 1_684_128 + 513 * 3, 77_984 + 1_611_284 + 513 * 10, 77_984),
    ],
)
def test_parameter_counts(agent, shape, q, skip, shared):
    networks = build_q_networks(agent, shape, 3, 10, (50, 50), 1, np.random.default_rng(0))
    sizes = {k: {id(w): np.prod(w.shape) for w in net.weights} for k, net in networks.items()}
    both = sizes["q"].keys() & sizes.get("skip", {}).keys()
    assert sum(sizes["q"].values()) == q and sum(sizes.get("skip", {}).values()) == skip
    assert sum(sizes["q"][key] for key in both) == shared
    kernel, bias = networks["q"].get_weights()[2:4]
    bound = np.prod(kernel.shape[:-1]) ** -0.5
    assert (
        0.8 * bound < np.abs(bias).max() <= bound and 0.95 * bound < np.abs(kernel).max() <= bound
    )


@pytest.mark.parametrize(
    ("agent", "changed"), [("t-dqn", [False] * 6), ("tdqn", [True] * 4 + [False] * 2)]
)
def test_what_a_skip_update_changes_in_q(agent, changed):
    learner = make_agent(agent=agent).learner
    before = learner.q.model.get_weights()
    assert all(map(np.array_equal, before, learner.q.target.get_weights(), strict=True))
    state, ones = tf.random.stateless_normal((8, 2), (0, 0)), tf.ones(8)
    learner.fit_skip(Batch(state, ones[:, None], ones, state, 0 * ones, 3 * ones))
    after = learner.q.model.get_weights()
    assert [not np.array_equal(a, b) for a, b in zip(before, after, strict=True)] == changed


def test_with_skips_of_one_step_decisions_equal_steps():
    agent = make_agent(skip_net_max_skips=1, learning_starts=999)
    row = [agent.advance() for _ in range(200)][-1]
    assert row["episode_decisions"] == row["episode_length"] == 200


@pytest.mark.parametrize(
    ("settings", "lengths"),
    [({}, [1, 2, 3]), ({"dar_base": 2}, [2, 3, 5]), ({"dar_A": 0, "dar_B": 9}, [1, 10])],
)
def test_dar_explores_every_action_at_every_length(settings, lengths):
    learner = make_agent(agent="dar", skip_net_max_skips=3, epsilon_start=1, **settings).learner
    rng = np.random.default_rng(0)
    decisions = {
        (h.label[0], h.action, h.length)
        for h in (learner.decider.decide((), rng, 0) for _ in range(300))
    }
    assert len(decisions) == 3 * len(lengths)
    assert {decision[1:] for decision in decisions} == {(a, n) for a in range(3) for n in lengths}


@pytest.mark.parametrize(
    "agent", ["dqn", "dar", "tdqn", pytest.param("tqn", marks=pytest.mark.slow)]
)
def test_reward_one_for_ever_is_worth_its_geometric_series_despite_a_time_limit(agent):
    settings = {"discount": 0.8, "tau": 0.1, "learning_rate": 0.003, "epsilon_start": 1}
    trainee = make_agent(
        agent=agent, env="tests.games:Constant-v0", skip_net_max_skips=3, **settings
    )
    for _ in range(1500):
        trainee.advance()
    state = (np.ones(1, np.float32),)
    assert trainee.learner.decider.acting.predict("q", state) == pytest.approx(5, abs=0.1)
    if agent.startswith("t"):
        assert trainee.learner.decider.acting.predict("skip", state, 1) == pytest.approx(5, abs=0.1)


def test_the_atari_schedule():
    assert Config(env="pong").epsilon(100_000) == pytest.approx(0.505)
    agent, updates, copies = make_agent(agent="dqn", preset="atari"), [], []
    agent.learner.update = lambda: updates.append(agent.steps) or {}
    agent.learner.q.move_target = lambda tau: copies.append((agent.steps, tau))
    for _ in range(11_000):
        agent.advance()
    assert updates == list(range(10_004, 11_001, 4)) and copies == [(10_500, 1), (11_000, 1)]


def test_the_dense_mountain_car():
    game = environment.make(Config(), training=True)
    game.reset(0)
    outcome = game.step(2)
    assert (*outcome.frame, outcome.reward) == pytest.approx(
        (-0.491860, 0.003231, -0.099186), abs=1e-6
    )
    total = outcome.reward
    while not outcome.terminated:
        outcome = game.step(2 if outcome.frame[1] >= 0 else 0)
        total += outcome.reward
    assert (game.elapsed, total) == (32, pytest.approx(6.735027))


def test_the_sparse_car_is_limited_by_the_flag_alone():
    assert environment.make(Config(sparse=True, env_max_steps=700), training=True).step_limit == 700


@pytest.mark.parametrize(
    ("env", "settings", "skip", "sticky"),
    [
        ("ms_pacman", {}, 4, (0.25, 0)),
        ("space_invaders", {}, 3, (0.25, 0)),
        ("freeway", {"no_frame_skip": True}, 1, (0.25, 0)),
        ("ALE/Breakout-v5", {}, 4, (0.25, 0.25)),
        ("PongNoFrameskip-v4", {"image_size": 84}, 4, (0, 0)),
    ],
)
def test_atari_frames_are_skipped_once(env, settings, skip, sticky):
    for training, stickiness in zip((True, False), sticky, strict=True):
        game = environment.make(Config(env=env, **settings), training)
        game.reset(0)
        before = game.env._ale.getEpisodeFrameNumber()
        for _ in range(10):
            game.step(0)
        assert game.env._ale.getEpisodeFrameNumber() - before == 10 * skip
        assert game.describe().endswith(f"stickiness {stickiness}")
        assert game.spec.shape == (*[settings.get("image_size", 42)] * 2, 4)


def test_the_frame_by_frame_pipeline_equals_one_built_on_stock_gymnasium():
    game = environment.make(Config(env="PongNoFrameskip-v4", no_frame_skip=True), training=True)
    stock = gym.make("PongNoFrameskip-v4", obs_type="grayscale")
    stock.reset(seed=0)
    screens = [stock.step(action)[0] for action in (1, 2)]
    assert not game.spec.first_stack(game.reset(0).frame)[2].any()
    for action in [2, 3] * 40:
        screens.append(stock.step(action)[0])
        expected = cv2.resize(np.maximum(*screens[-2:]), (42, 42), interpolation=cv2.INTER_AREA)
        assert np.array_equal(game.step(action).frame[..., 0], expected)


def test_an_action_sticks_for_a_quarter_of_the_frames():
    game = environment.make(Config(env="pong", no_frame_skip=True), training=True)
    game.reset(0)
    stuck = 0
    for _ in range(2000):
        before = game.env._held
        game.step(3 if before == game.env._actions[2] else 2)
        stuck += game.env._held == before
    assert stuck / 2000 == pytest.approx(0.25, abs=0.03)


def test_a_lost_life_ends_learning_but_not_the_game():
    game = environment.make(Config(env="breakout"), training=False)
    play, endings = Playthrough(game, np.random.default_rng(0), ends_at_lost_life=True), 0
    while not (endings and play.over):
        if play.needs_start:
            play.start()
        endings += play.step(0).terminated  # The pipeline serves each ball.
    assert endings == 5


SMALL = {"training_steps": 260, "env_max_steps": 70, "eval_after_n_steps": 100, "batch_size": 4}
ATARI = SMALL | {
    "env": "breakout",
    "learning_starts": 200,
    "target_update_freq": 20,
    "buffer_size": 50,
}
PENDULUM = {
    "max_timesteps": 130,
    "start_timesteps": 90,
    "eval_freq": 60,
    "eval_episodes": 1,
    "batch_size": 4,
}


@pytest.mark.parametrize(
    ("train", "config"),
    [
        (main, Config(agent="dar", env="tests.games:ShowsDict-v0", **SMALL)),
        pytest.param(main, Config(agent="tdqn", **ATARI), marks=pytest.mark.slow),
        (continuous.main, ContinuousConfig(agent="TempoRLDDPG", **PENDULUM)),
        pytest.param(
            continuous.main, ContinuousConfig(agent="FiGARDDPG", **PENDULUM), marks=pytest.mark.slow
        ),
    ],
    ids=["dar", "atari", "temporl-ddpg", "figar"],
)
def test_a_run_resumes_exactly_in_the_middle_of_a_skip(tmp_path, monkeypatch, train, config):
    whole = train(dataclasses.replace(config, run_dir=tmp_path / "whole"))
    config = dataclasses.replace(config, run_dir=tmp_path / "broken")
    advance, decisions = Agent.advance, []

    def stop_within_a_skip(agent):
        row, decisions[:] = advance(agent), [agent.get_state()["hold"]]
        if decisions[0] and agent.steps >= (220 if train is main else 100):
            signal.raise_signal(signal.SIGTERM)
        return row

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Agent, "advance", stop_within_a_skip)
        train(config)
    assert 0 < len(decisions[0]["rewards"]) < decisions[0]["length"]
    runs.assert_same_run(train(config), whole)
    assert runs.column(whole, "step")[-1] == (260 if train is main else 130)


@pytest.mark.slow
def test_a_continued_run_equals_a_longer_one_and_can_start_another(tmp_path):
    settings = SMALL | {"env": "tests.games:Line-v0", "agent": "t-dqn", "batch_size": 32}
    whole = main(Config(run_dir=tmp_path / "whole", **settings | {"training_steps": 1500}))
    main(Config(run_dir=tmp_path / "parts", **settings))
    parts = main(Config(run_dir=tmp_path / "parts", **settings | {"training_steps": 1500}))
    runs.assert_same_run(parts, whole)
    frozen = settings | {"load_model": whole, "learning_starts": 999, "episodes": 2}
    second = main(Config(run_dir=tmp_path / "second", **frozen))
    assert runs.weights(second) == runs.weights(whole)
    assert len(runs.rows(second, "episode_return")) == 2
    with pytest.raises(UsageError, match="has the agent t-dqn, not dqn"):
        main(Config(run_dir=tmp_path / "third", **frozen | {"agent": "dqn"}))
    assert not (tmp_path / "third").exists()


def test_evaluation_leaves_training_alone_and_the_seed_does_not(tmp_path):
    changes = [{}, {"eval_after_n_steps": 7}, {"seed": 1}]
    folders = [
        main(Config(run_dir=tmp_path / str(i), agent="dqn", **SMALL | c))
        for i, c in enumerate(changes)
    ]
    first, evaluated, reseeded = map(runs.weights, folders)
    assert first == evaluated != reseeded


def test_divergence_is_named(tmp_path):
    with pytest.raises(RunError, match=r"at step \d+: .* is (NaN|infinite)"):
        main(Config(run_dir=tmp_path, learning_rate=1e30, **SMALL))


@pytest.mark.parametrize("agent", ["DDPG", "TempoRLDDPG", "FiGARDDPG"])
def test_ddpg_finds_an_action_within_lopsided_bounds(tmp_path, agent):
    settings = {"max_timesteps": 700, "start_timesteps": 400, "batch_size": 32, "eval_freq": 700}
    config = ContinuousConfig(
        env="tests.games:Aim-v0", agent=agent, discount=0, learning_rate=3e-4, **settings
    )
    first, last = runs.rows(
        continuous.main(dataclasses.replace(config, run_dir=tmp_path)), "eval_return"
    )
    assert first["step"] == 0 and first["eval_return"] < -1.5 and last["eval_return"] > -0.8
    assert (last["avg_num_decs_per_eval_ep"] == 5) or agent != "DDPG"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "Pendulum-v1"}, "continuous actions"),
        ({"env": "pong", "agent": "tqn"}, "for images"),
        ({"env": "pongg"}, "did you mean PongNoFrameskip-v4"),
        ({"image_size": 84}, "for Atari"),
        ({"batch_size": 99, "buffer_size": 50}, "larger than"),
        ({"agent": "dar", "dar_A": 0}, "give both"),
        ({"env": "pong", "sparse": True}, "--env=mountain"),
    ],
)
def test_impossible_settings_are_refused_before_training(tmp_path, settings, message):
    with pytest.raises(UsageError, match=message):
        main(Config(run_dir=tmp_path / "run", **settings))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("env", "kwargs", "message"),
    [("CartPole-v1", {}, "discrete actions"), ("tests.games:Aim-v0", {"bound": np.inf}, "bounded")],
)
def test_ddpg_refuses_other_actions(env, kwargs, message):
    with pytest.raises(UsageError, match=message):
        continuous.main(ContinuousConfig(env=env, env_kwargs=kwargs))


def test_the_lander_runs_or_names_its_extra(tmp_path):
    settings = {"env": "moon", "agent": "dqn", "run_dir": tmp_path, **SMALL}
    if importlib.util.find_spec("Box2D"):
        assert runs.rows(main(Config(**settings)), "episode_return")
    else:
        with pytest.raises(UsageError, match="box2d"):
            main(Config(**settings))


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["DDPG", "TempoRLDDPG", "FiGARDDPG"])
def test_the_pendulum_is_swung_up(tmp_path, agent):
    folder = continuous.main(ContinuousConfig(agent=agent, run_dir=tmp_path))
    assert max(runs.column(folder, "eval_return")) > -250


def test_evaluation_games_of_breakout_begin_differently():
    game, pictures = environment.make(Config(env="breakout"), training=False), set()
    for seed in range(6):
        game.reset(seed)
        pictures.add([game.step(0) for _ in range(12)][-1].frame.tobytes())
    assert len(pictures) > 1
