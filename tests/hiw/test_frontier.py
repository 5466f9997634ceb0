"""--preset=frontier as a whole: lessons, resuming, films and the benchmark."""

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest

from benchmarks import frontier as benchmark
from common import evaluate
from common.envs.atari import AtariEnv
from common.errors import UsageError
from hiw import frontier_episode
from hiw.agent import Agent
from hiw.config import Config
from hiw.environment import check_game, make_game
from hiw.main import main
from tests import runs
from tests.runs import assert_same_run, column

SMALL = {"batch_size": 4, "replay_min_transitions": 4, "model_dense_units": 16}
FRONTIER = SMALL | {"preset": "frontier", "interactions_budget": 8, "eval_episodes": 0}
BREAKOUT = {"env": "BreakoutNoFrameskip-v4", "max_episode_steps": 30, "max_interactions": 400}


class PaidSteps(gym.Env):
    """Thirty steps in a fixed random graph, whose edges hold coins. Each state looks unique."""

    action_space, observation_space = gym.spaces.Discrete(4), gym.spaces.Box(-9, 9, (24,))

    def __init__(self, starts=1):
        self._starts = starts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._time, self._place = 0, int(self.np_random.integers(self._starts))
        return self._observe(), {}

    def step(self, action):
        rng = np.random.default_rng([self._time, self._place, action, 1])
        self._time, self._place = self._time + 1, int(rng.integers(10_000))
        return self._observe(), float(rng.integers(10)), self._time == 30, False, {}

    def _observe(self):
        return np.random.default_rng([self._time, self._place]).normal(size=24).astype(np.float32)


gym.register("PaidSteps-v0", PaidSteps, max_episode_steps=30)
PAID_STEPS = {"env": f"{__name__}:PaidSteps-v0", "model_dense_units": 64, "learning_rate": 0.005}
PAID_STEPS |= {"batch_size": 16, "interactions_budget": 4, "max_interactions": 550}


@pytest.fixture(autouse=True)
def short_lessons(monkeypatch):
    monkeypatch.setattr(frontier_episode, "LESSON_STEPS", 5)


def train(folder, **settings):
    return main(Config(run_dir=folder, **FRONTIER | settings))


def first_episode(**settings):
    """The agent, its episode, and after each step the replay's size and the running score."""
    config = Config(**FRONTIER | {"learn": False} | settings)
    agent, history = Agent(config, make_game(config), lead=0), []
    row = agent.advance()
    episode = agent.actor.episode
    while "episode_return" not in row:
        history.append((len(agent.learner.replay), agent.running_score))
        row = agent.advance()
    agent.close()
    return agent, episode, history


def test_lessons_put_the_episode_into_the_replay_as_it_was_played():
    agent, episode, history = first_episode(**BREAKOUT | {"interactions_budget": 20})
    game, actions = make_game(Config(**BREAKOUT)), [move.action for move in episode.moves]
    frames, rewards = [game.reset(episode.start.seed).frame] * 4, []
    for action in actions:
        outcome = game.step(action)
        frames.append(outcome.frame)
        rewards.append(outcome.reward)
    sizes, scores = zip(*history, strict=True)
    assert len(set(sizes)) > 2 and sum(rewards) > 0
    assert list(scores) == np.cumsum(rewards)[:-1].tolist() and agent.running_score is None

    class InOrder:
        def choice(self, count, size, replace):
            return np.arange(count)

    observations, targets, returns = agent.learner.replay.sample(30, InOrder())
    steps = range(min(np.flatnonzero(rewards)[-1] + 1 + 5, 30))  # Five idle ones at most.
    np.testing.assert_array_equal(observations, [np.dstack(frames[t : t + 4]) for t in steps])
    exact = np.array([np.dot(rewards[t:], 0.97 ** np.arange(30 - t)) for t in steps])
    # The last lesson is given with the whole rest of the episode in sight.
    np.testing.assert_allclose(returns[20:], np.log1p(exact[20:]), atol=1e-6)
    assert (returns[:20] > 0).all()
    assert targets[exact > 0].argmax(axis=1).tolist() == actions[: (exact > 0).sum()]


@pytest.mark.parametrize(
    ("settings", "period"),
    [
        (BREAKOUT | {"max_tree_size": 60, "replay_capacity": 20}, 19),
        (PAID_STEPS | {"max_interactions": 300}, 23),
        ({"env": "FrozenLake-v1", "max_interactions": 500}, 19),
        pytest.param(
            {"env": "CartPole-v1", "max_episode_steps": 15, "max_interactions": 400, "workers": 2},
            23,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["atari", "rehearsal", "stochastic", "workers"],
)
def test_a_run_resumes_exactly(tmp_path, monkeypatch, settings, period):
    reference, stops = train(tmp_path / "whole", **settings), 0
    runs.interrupt_every(monkeypatch, Agent, period)
    while True:
        try:
            train(tmp_path / "cut", **settings)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 2
    assert_same_run(tmp_path / "cut", reference)


def test_the_network_learns_the_best_episode_and_later_ones_improve_on_it(tmp_path):
    folder = train(tmp_path, **PAID_STEPS)
    scores = column(folder, "episode_return")
    assert len(scores) == 5 and max(scores[:2]) <= scores[2] <= scores[3] <= scores[4]
    assert scores[4] > max(scores[:2])
    assert column(folder, "recalled_return") == np.maximum.accumulate(scores)[1:4].tolist()

    def played(search):
        config = evaluate.Config(run=str(folder), env=PAID_STEPS["env"], episodes=1, search=search)
        return evaluate.main(config)[0].score

    assert played(search=False) == scores[4] <= played(search=True)


@pytest.mark.parametrize(
    "change", [{"learn": False}, {"explore_every": 1}, {"env_kwargs": {"starts": 10_000}}]
)
def test_no_route_is_followed_unless_it_is_learnt_and_can_be_played_again(tmp_path, change):
    folder = train(tmp_path, **PAID_STEPS | change | {"max_interactions": 300})
    assert len(column(folder, "episode_return")) == 3
    assert not column(folder, "recalled_return") + column(folder, "usual_return")


def test_an_episode_without_a_reward_teaches_little_and_no_action():
    settings = {"env": "GE_MKDXL-v0", "max_episode_steps": 12}
    agent, episode, _ = first_episode(**settings)
    _, targets, returns = agent.learner.replay.sample(5, np.random.default_rng(0))
    assert (len(episode.moves), len(agent.learner.replay)) == (12, 5)
    assert np.allclose(targets, 0.2) and not returns.any()


def test_the_film_has_a_frame_for_each_step(tmp_path):
    settings = {"env": "GE_MazeKeyDoor-v2", "max_episode_steps": 9, "max_interactions": 1}
    folder = train(tmp_path, **settings, render=True)
    frames, _ = imageio_ffmpeg.count_frames_and_secs(folder / "videos" / "episode000001.mp4")
    assert [frames] == column(folder, "episode_length")


@pytest.mark.parametrize(
    "change", [{"hierarchical": True}, {"features": "BASIC"}, {"life_loss_penalty": 1}]
)
def test_settings_that_it_cannot_obey_are_refused(change):
    with pytest.raises(UsageError, match=f"needs --{next(iter(change))}="):
        Config(preset="frontier", **change)


def test_the_benchmark_replays_scores_and_goes_on_where_it_stopped(tmp_path):
    path, settings = tmp_path / "results.csv", SMALL | {"interactions_budget": 8}
    run = benchmark.Run("Qbert", "no learning", benchmark.SEEDS[0], 1)
    for length in (1, 1, 400):
        benchmark.complete(path, run._replace(length=length), **settings, max_episode_steps=40)
    results = benchmark.read(path)[run[:3]]
    assert [result.episode for result in results] == [1, 2]
    assert all(result.score == result.logged_score > 0 for result in results)
    assert "| Beaten, of 1 |  | 0 | 0 |" in benchmark.tables(benchmark.read(path))


def test_the_score_is_the_real_games_even_if_snapshots_are_not_whole(monkeypatch):
    def restore_and_slip(env, snapshot, restore=AtariEnv.restore):
        restore(env, snapshot)
        if env._ale.getEpisodeFrameNumber() > 400:  # After the checks at the start.
            env._ale.act(env._actions[3])

    monkeypatch.setattr(AtariEnv, "restore", restore_and_slip)
    config = Config(**FRONTIER, env="MsPacmanNoFrameskip-v4", max_episode_steps=60, learn=False)
    agent = Agent(config, check_game(config), lead=0)
    row, episode = agent.advance(), agent.actor.episode
    while "episode_return" not in row:
        row = agent.advance()
    agent.close()
    score, _ = benchmark.replay(config.env, 0, [move.action for move in episode.moves])
    assert row["episode_return"] == score > 0


@pytest.mark.slow
def test_the_network_shortens_the_way_through_the_large_maze(tmp_path, monkeypatch):
    monkeypatch.undo()

    def late_steps(learn):
        config = Config(
            preset="frontier", max_interactions=50_000, learn=learn, run_dir=tmp_path / str(learn)
        )
        folder = main(config)
        assert column(folder, "episode_return")[-5:] == [1] * 5
        return np.mean(column(folder, "episode_length")[-5:])

    assert late_steps(learn=True) < min(late_steps(learn=False), 60)
