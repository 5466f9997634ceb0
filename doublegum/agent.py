"""The loop of both programs: act, store, and learn after each step."""

from pathlib import Path

import numpy as np

from common.config import reached
from common.envs.playthrough import Playthrough
from common.evaluation.film import film
from common.play import Player, random_policy, summarise
from common.randomness import stream
from common.run.checkpoint import State
from common.run.folder import RunFolder
from common.run.metrics import Row, Window
from doublegum import environment
from doublegum.config import Config, ContinuousConfig
from doublegum.learner import Learner
from doublegum.policies import NetworkPolicy

VIDEO_FPS = 30


class Agent:
    """A `common.run.agent.Agent` whose steps are the game's."""

    def __init__(self, config: Config | ContinuousConfig, folder: RunFolder) -> None:
        self._config, self._folder = config, folder
        game, self._eval_game = environment.make(config), environment.make(config, True)
        self.learner = Learner(config, game)
        noise = config.explore * config.expl_noise if isinstance(config, ContinuousConfig) else 0
        self._behaviour = NetworkPolicy(self.learner.acting.predict, noise)
        self._play = Playthrough(game, stream(config.seed, "reset"))
        self._rng = stream(config.seed, "exploration")
        self._window = Window()
        self.steps = self._episodes = 0
        self._discounted = 0.0

    @property
    def finished(self) -> bool:
        return reached(self.steps, self._config.max_timesteps)

    @property
    def env_steps(self) -> int:
        return self.steps

    def advance(self) -> Row:
        config, play, learner = self._config, self._play, self.learner
        if play.over:
            self._begin_episode()
        learns = self.steps >= config.start_timesteps
        policy = self._behaviour if learns or not config.random_sampling else random_policy
        action = policy(play, self._rng)
        weight = config.discount**play.game.elapsed
        frame, reward, terminated, _, _ = play.step(action)
        self._discounted += weight * reward
        label = action.tolist() if play.game.continuous else [action]
        learner.replay.record(label, reward, frame, terminated, play.over, play.mask)
        self.steps += 1
        if learns and len(learner.replay.transitions):
            for _ in range(config.replay_ratio):
                self._window.add(learner.update())
        row = self._end_episode() if play.over else {}
        return row if self.steps % config.log_freq else row | self._window.take()

    def _begin_episode(self) -> None:
        self._play.start()
        self._discounted = 0.0
        self.learner.replay.begin_episode(self._play.frames[-1])

    def _end_episode(self) -> Row:
        self._episodes += 1
        row = self._play.episode_row() | {
            "episodes": self._episodes,
            "estimation/observed": self._discounted,
        }
        self._begin_episode()
        return row | self.learner.estimate_return(self._play)

    def player(self) -> Player:
        return Player(self._eval_game, NetworkPolicy(self.learner.acting.predict))

    def evaluate(self) -> Row:
        config = self._config
        if config.log_td and len(self.learner.replay.transitions):
            dump = self.learner.dump(stream(config.seed, "dump", self.steps))
            self._folder.write(
                f"td/{self.steps}.npz", lambda path: np.savez(path, allow_pickle=False, **dump)
            )
        if not config.evaluate:
            return {}
        player, rng = self.player(), stream(config.seed, "evaluation", self.steps)
        episodes = [player.play(rng) for _ in range(config.eval_episodes)]
        if config.video and self.steps % config.video_freq == 0:
            game = environment.make_rendered(config)
            for index, episode in enumerate(episodes):
                name = f"videos/{self.steps}/{index}_return{episode.score:.4g}.mp4"
                film(game, [episode], self._folder.path / name, fps=VIDEO_FPS)
            game.close()
        return summarise(episodes)

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self._episodes, self._discounted),
            "learner": self.learner.get_state(),
            "play": self._play.get_state(),
            "stream": self._rng.bit_generator.state,
            "window": self._window.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.steps, self._episodes, self._discounted = state["counters"]
        self.learner.set_state(state["learner"])
        self._play.set_state(state["play"])
        self._rng.bit_generator.state = state["stream"]
        self._window.set_state(state["window"])
