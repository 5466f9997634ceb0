"""Plays many games against itself in lockstep. Needs no TensorFlow."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alphazero import environment
from alphazero.board.rules import Rules
from alphazero.config import Config
from common.envs.playthrough import Playthrough
from common.inference.layout import Layout, Weights
from common.randomness import stream
from common.run.metrics import Row


class Move(NamedTuple):
    """What self-play reports to the learner about one move."""

    calls: int  # Of the simulator, since the report before.
    targets: list[tuple] | None  # If it ended the game, the (frame, z, pi) of each position.
    episode: Row


class Turn(NamedTuple):
    frame: np.ndarray
    policy: np.ndarray  # [A] the search's.
    player: int
    reward: float  # The mover's.
    value: float = 0.0  # The search's Q of its best move.


def results(turns: Sequence[Turn], gamma: float, td_lambda: float = 1.0) -> list[float]:
    """The value target z of each turn: what its mover gains from there on, less the other's gain.

    z_t = r_t + gamma z_(t+1) if the same player moves next, and otherwise r_t - gamma z_(t+1).
    A `td_lambda` below 1 gives the rest of each z_t's weight to the search's value of that turn.
    """
    targets, z, following = [], 0.0, None
    for turn in reversed(turns):
        z = turn.reward + gamma * (z if turn.player == following else -z)
        z += (1 - td_lambda) * (turn.value - z)
        targets.append(z)
        following = turn.player
    return targets[::-1]


class SelfPlay:
    """The games of one worker."""

    def __init__(self, config: Config, layout: Layout, worker: int) -> None:
        self._config, self._rules = config, Rules(config, layout)
        self._plays = [
            Playthrough(environment.make(config), stream(config.seed, "reset", index))
            for index in range(worker, max(config.num_actors, config.workers), config.workers)
        ]
        self._turns: list[list[Turn]] = [[] for _ in self._plays]
        self._rng = stream(config.seed, "search", worker)

    def collect(self, weights: Weights, temperature: float, most_moves: int = 1) -> list[Move]:
        """Moves in every game until one ends, at most `most_moves` times."""
        self._rules.network.load(weights)
        moves = self._move(temperature)
        while (most_moves := most_moves - 1) and not any(move.targets for move in moves):
            moves += self._move(temperature)
        return moves

    def _move(self, temperature: float) -> list[Move]:
        config, plays, rules = self._config, self._plays, self._rules
        for play, turns in zip(plays, self._turns, strict=True):
            if play.over:
                play.start()
                turns.clear()
        rules.calls = 0
        found = rules.search(plays, self._rng, temperature)
        actions = found.self_play_actions([len(p.actions) < config.opening_moves for p in plays])
        moves: list[Move] = []
        for b, (play, turns) in enumerate(zip(plays, self._turns, strict=True)):
            frame, player, pi = play.frames[-1], play.player, found.policy[b]
            value = found.edges["q"][b, 0, pi.argmax()]
            turns.append(Turn(frame, pi, player, play.step(actions[b]).reward, value))
            moves.append(self._report(play, turns, calls=0 if moves else rules.calls))
        return moves

    def _report(self, play: Playthrough, turns: list[Turn], calls: int) -> Move:
        if not play.over:
            return Move(calls, None, {})
        pairs = zip(turns, results(turns, self._config.gamma, self._config.td_lambda), strict=True)
        return Move(calls, [(turn.frame, z, turn.policy) for turn, z in pairs], play.episode_row())

    def get_state(self) -> dict[str, Any]:
        return {
            "plays": [play.get_state() for play in self._plays],
            "turns": [list(map(np.array, zip(*turns, strict=True))) for turns in self._turns],
            "stream": self._rng.bit_generator.state,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        for play, saved in zip(self._plays, state["plays"], strict=True):
            play.set_state(saved)
        self._turns = [list(map(Turn._make, zip(*each, strict=True))) for each in state["turns"]]
        self._rng.bit_generator.state = state["stream"]

    def close(self) -> None:
        for play in self._plays:
            play.game.close()
