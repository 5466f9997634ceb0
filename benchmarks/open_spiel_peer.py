"""Prints the simulations a second of OpenSpiel's Python MCTS in self-play, with its own resnet.

It imports nothing of this project, so the peers may live in another virtual environment.
"""

import importlib
import json
import sys
import time
import types

import numpy as np

SECONDS = 10.0
_ALGORITHMS = "open_spiel.python.algorithms"


def measure(name: str, width: int, depth: int, simulations: int) -> float:
    jax, pyspiel = map(importlib.import_module, ("jax", "pyspiel"))
    mcts, evaluator, linen = (
        importlib.import_module(f"{_ALGORITHMS}.{module}")
        for module in ("mcts", "alpha_zero.evaluator", "alpha_zero.model_linen")
    )
    game, rng = pyspiel.load_game(name), np.random.RandomState(0)
    planes, *board = game.observation_tensor_shape()
    shape, actions = (*board, planes), game.num_distinct_actions()
    model = linen.Model.build_model("resnet", shape, actions, width, depth, 1e-4, 1e-3, None)
    compiled = jax.jit(model.inference)  # As it is shipped, uncompiled, it is far slower.
    network = types.SimpleNamespace(inference=lambda *x: tuple(map(np.asarray, compiled(*x))))
    bot = mcts.MCTSBot(
        game,
        2.0,
        simulations,
        evaluator.AlphaZeroEvaluator(game, network),  # It remembers positions too.
        solve=False,
        random_state=rng,
        dirichlet_noise=(0.25, 1.0),
        child_selection_fn=mcts.SearchNode.puct_value,
    )
    state = game.new_initial_state()
    bot.mcts_search(state)  # Compiles.
    began, moves = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS:
        children = bot.mcts_search(state).children
        visits = np.array([child.explore_count for child in children])
        state.apply_action(children[rng.choice(len(visits), p=visits / visits.sum())].action)
        state, moves = game.new_initial_state() if state.is_terminal() else state, moves + 1
    return moves * simulations / seconds


if __name__ == "__main__":
    print(measure(*json.loads(sys.argv[1])))
