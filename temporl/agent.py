"""The loop of every deep agent: choose an action and a skip length, and learn after each step."""

import dataclasses
from pathlib import Path

from common.config import reached
from common.envs.game import Game
from common.envs.playthrough import Playthrough
from common.play import Player, mean_last_info, summarise
from common.randomness import stream
from common.run.checkpoint import State
from common.run.metrics import Row, Window
from temporl.learner import Learner
from temporl.policies import SkippingPolicy
from temporl.replay import Decision


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    """How long to train, and how to evaluate."""

    seed: int
    steps: int | None
    eval_episodes: int
    episodes: int | None = None
    ends_at_lost_life: bool = False
    same_eval_starts: bool = False


class Agent:
    """A `common.run.agent.Agent` whose steps are the game's. An episode is a whole game."""

    def __init__(self, learner: Learner, game: Game, eval_game: Game, plan: Plan) -> None:
        self.learner, self._eval_game, self._plan = learner, eval_game, plan
        self._play = Playthrough(game, stream(plan.seed, "reset"), plan.ends_at_lost_life)
        self._rng = stream(plan.seed, "exploration")
        self._window = Window()
        self._decision: Decision | None = None
        self.steps = self._episodes = self._episode_decisions = 0

    @property
    def finished(self) -> bool:
        return reached(self.steps, self._plan.steps) or reached(self._episodes, self._plan.episodes)

    @property
    def env_steps(self) -> int:
        return self.steps

    def advance(self) -> Row:
        play, learner = self._play, self.learner
        if play.needs_start:
            self._decision, self._episode_decisions = (
                None,
                0 if play.over else self._episode_decisions,
            )
            play.start()
            learner.replay.begin_episode(play.frames[-1])
        if (decision := self._decision) is None:
            decision = learner.decider.decide(play.frames, self._rng, self.steps, play.mask)
            self._episode_decisions += 1
        outcome = play.step(decision.action)
        decision.rewards.append(outcome.reward)
        is_last = (
            play.needs_start
            or len(decision.rewards) == decision.length
            or not play.allows(decision.action)
        )
        self._decision = None if is_last else decision
        learner.replay.record(decision, play.frames, outcome.terminated, is_last, play.mask)
        self.steps += 1
        self._window.add(learner.learn(self.steps))
        if not play.over:
            return {}
        self._episodes += 1
        return play.episode_row() | {
            "episodes": self._episodes,
            "episode_decisions": self._episode_decisions,
            **self._window.take(),
        }

    def player(self) -> Player:
        policy = SkippingPolicy.of(self.learner.decider)
        return Player(self._eval_game, policy, self._plan.ends_at_lost_life)

    def evaluate(self) -> Row:
        plan, player = self._plan, self.player()
        index = 0 if plan.same_eval_starts else self.steps
        starts, rng = (stream(plan.seed, name, index) for name in ("eval reset", "eval policy"))
        episodes = [player.play(rng, starts) for _ in range(plan.eval_episodes)]
        row = summarise(episodes)
        assert isinstance(player.policy, SkippingPolicy)
        return mean_last_info(episodes) | {
            "eval_return": row["eval_return"],
            "std_rew_per_eval_ep": row["eval_return_std"],
            "avg_num_steps_per_eval_ep": row["eval_episode_steps"],
            "avg_num_decs_per_eval_ep": player.policy.decisions / plan.eval_episodes,
            "eval_capped": row["eval_capped"],
            "eval_eps": plan.eval_episodes,
            "training_eps": self._episodes,
        }

    def save_weights(self, path: Path) -> None:
        self.learner.model.save_weights(path)

    def load_weights(self, path: Path) -> None:
        self.learner.load_weights(path)

    def get_state(self) -> State:
        return {
            "counters": (self.steps, self._episodes, self._episode_decisions),
            "learner": self.learner.get_state(),
            "play": self._play.get_state(),
            "hold": self._decision and dataclasses.asdict(self._decision),
            "stream": self._rng.bit_generator.state,
            "window": self._window.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.steps, self._episodes, self._episode_decisions = state["counters"]
        self.learner.set_state(state["learner"])
        self._play.set_state(state["play"])
        self._decision = state["hold"] and Decision(**state["hold"])
        self._rng.bit_generator.state = state["stream"]
        self._window.set_state(state["window"])
