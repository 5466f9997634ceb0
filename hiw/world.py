"""A game as a planning domain: a new node is one simulator step, and the network's view of it."""

import functools
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from common.envs.game import Game, Outcome
from common.envs.playthrough import last_numbers, legal_actions
from common.envs.simulator import Snapshot, make_simulator
from common.envs.snapshots import draws_no_noise
from common.errors import RunError
from common.inference.evaluator import Evaluator, Outputs
from common.inference.layout import Layout
from common.learning.distributions import expectation, softmax
from common.run import console
from hiw.config import Config
from hiw.environment import make_game
from hiw.features import Tiles, basic_atoms, dynamic_atoms, own_features
from hiw.planning.tree import Node, Sight
from hiw.recent_steps import RecentSteps

_NO_NUMBERS: Mapping[str, float] = {}


class GameState(NamedTuple):
    snapshot: Snapshot
    frames: tuple[np.ndarray, ...]  # The observation, oldest first; shared with the parent.
    score: float  # The game's own reward for the step that led here.
    over: bool  # The paper treats the step cap as an end of the game.
    lives: int
    screen: Any  # Atari's colour screen, kept only for videos.
    legal: Sequence[int]  # The actions that may be played here.
    numbers: Mapping[str, float]  # From the game's `info`, if it is over.


class World:
    def __init__(self, config: Config, layout: Layout) -> None:
        self._config = config
        self._support = config.support
        game = make_game(config)
        self.network = Evaluator(layout, game.spec.history)
        self.num_actions = game.num_actions
        self._spec, self._all_actions = game.spec, range(game.num_actions)
        # Where a simulated step is as good as a real one, the simulator is the only game. On
        # Atari it is not: a snapshot leaves out a little of the emulator, which can change a step.
        self._is_exact = draws_no_noise(game.env) and not game.is_atari
        self._real = game if self._is_exact else make_game(config)
        self._simulator = make_simulator(game)
        self._tiles = Tiles(
            game,
            config.downsampling_tiles_h,
            config.downsampling_tiles_w,
            config.downsampling_pix_values,
        )
        self.own_features = own_features(config)
        self._uniform = [1 / self.num_actions] * self.num_actions
        self._is_filmed = config.render and game.is_atari
        self._warned = False
        self._recent = None
        if game.is_atari and not (self._is_filmed or self.own_features):  # Those read the emulator.
            self._recent = RecentSteps(functools.partial(self._simulator.step, noise=()))

    def reset(self, seed: int, guided: bool, two_levels: bool) -> Node:
        """Starts an episode. Unless it is `guided`, its nodes have a uniform policy."""
        self._seed, self._guided, self._two_levels = seed, guided, two_levels
        for features in self.own_features.values():
            features.set_state([])
        outcome = self._real.reset(seed)
        return self._real_node(outcome, None)

    def actions(self, node: Node) -> Sequence[int]:
        return node.state.legal

    def successor(self, node: Node, action: int, index: int) -> Node:
        start = node.state.snapshot
        if self._recent:
            outcome, snapshot = self._recent.step(start, node.state.frames[-1], action)
        else:
            outcome, snapshot = self._simulator.step(start, action, (self._seed, index))
        return self._make_node(self._simulator.game, outcome, snapshot, node.state)

    def execute(self, root: Node, action: int) -> Node:
        """Plays an action for real. Returns the root's child, unless the game did otherwise."""
        child = root.children[action]
        if self._is_exact:
            return child
        outcome = self._real.step(action)
        planned = child.state
        same_result = (outcome.reward, _ends(outcome)) == (planned.score, planned.over)
        same_result = same_result and self._legal(outcome) == planned.legal
        if is_atari := self._real.is_atari:  # There, a few stray pixels are no cause to plan anew.
            same_result = same_result and outcome.info["lives"] == planned.lives
        else:
            same_result = same_result and np.array_equal(outcome.frame, planned.frames[-1])
        if same_result:
            return child
        if not (self._warned or is_atari):
            self._warned = True
            console.warn(
                f"{self._config.env} is stochastic, and width-based search plans as if it were "
                "not; the tree is dropped whenever the game does not follow it"
            )
        return self._real_node(outcome, root.state)

    def advise(self, nodes: Sequence[Node]) -> None:
        """Gives the frontier planner's nodes their policy and value.

        It waits for many, because each emulator step drives the weights out of the CPU's cache.
        """
        for node in nodes if self._guided else ():
            if not node.terminal and not self._evaluate(node)["policy"].any():
                node.policy = ()  # An untrained network has no advice to give.

    def _real_node(self, outcome: Outcome, earlier: GameState | None) -> Node:
        node = self._make_node(self._real, outcome, self._simulator.capture(self._real), earlier)
        if self._config.plans_ahead:
            self.advise([node])
        return node

    def _make_node(
        self, game: Game, outcome: Outcome, snapshot: Snapshot, earlier: GameState | None
    ) -> Node:
        """Of the `outcome` that `game` has just given."""
        frame = outcome.frame
        frames = (*earlier.frames[1:], frame) if earlier else self._spec.first_stack(frame)
        screen = game.env.render() if self._is_filmed else None
        lives = outcome.info.get("lives", 0)
        over, legal = _ends(outcome), self._legal(outcome)
        numbers = last_numbers(self._real, outcome.info) if over else _NO_NUMBERS
        state = GameState(snapshot, frames, outcome.reward, over, lives, screen, legal, numbers)
        node = Node(state, state.score, state.over)
        if self._config.life_loss_penalty is not None and earlier and lives < earlier.lives:
            node.reward -= self._config.life_loss_penalty
            node.terminal = True
        if self._config.plans_ahead:
            self._show_to_frontier(node, outcome, earlier)
        elif not state.over:  # Or nothing would read them.
            self._describe(node, game, outcome)
        return node

    def _legal(self, outcome: Outcome) -> Sequence[int]:
        mask = None if _ends(outcome) else legal_actions(self._real, outcome.info, is_over=False)
        return self._all_actions if mask is None or mask.all() else np.flatnonzero(mask).tolist()

    def _show_to_frontier(self, node: Node, outcome: Outcome, earlier: GameState | None) -> None:
        lost_life = self._config.use_lives and earlier and node.state.lives < earlier.lives
        look = zlib.crc32(outcome.frame.tobytes())  # Python's hashes differ between processes.
        is_whole = self._spec.history == 1
        node.sight = Sight(self._tiles.numbers(outcome), look, is_whole, bool(lost_life))

    def _describe(self, node: Node, game: Game, outcome: Outcome) -> None:
        """Gives the node its policy, its value and its features."""
        hidden, own = self._evaluate(node)["hidden"], self.own_features
        if low := own.get("low_level_features"):
            node.features = low.atoms(game)
        elif self._config.features == "BASIC":
            node.features = basic_atoms(outcome.info)
        else:
            node.features = dynamic_atoms(hidden)
        if self._two_levels:
            high = own.get("high_level_features")
            node.abstract = high.atoms(game) if high else self._tiles.atoms(outcome)

    def _evaluate(self, node: Node) -> Outputs:
        """Gives the node its policy and its value. Returns all the network's outputs."""
        outputs = self.network(node.state.frames)
        if (legal := node.state.legal) is not self._all_actions:
            logits = np.full(self.num_actions, -np.inf)
            logits[legal] = outputs["policy"][legal] if self._guided else 0.0
            node.policy = softmax(logits, 1.0).tolist()
        elif self._guided:
            node.policy = softmax(outputs["policy"], 1.0).tolist()
        else:
            node.policy = self._uniform
        if self._support is not None:
            node.value = expectation(outputs["value"], self._support.points)
        elif self._config.compute_value:
            node.value = outputs["value"].item()
        if self._config.log_value:
            node.value = math.copysign(math.expm1(min(abs(node.value), 700.0)), node.value)
        if not math.isfinite(node.value + node.policy[0]):
            raise RunError("the network's output is NaN or infinite")
        return outputs


def _ends(outcome: Outcome) -> bool:
    return outcome.terminated or outcome.truncated
