"""Plays the learnt policy alone, without search."""

import time

import numpy as np

from common.distributions import softmax
from common.envs.game import EVALUATION_STEP_CAP, Game
from common.nets.evaluator import Evaluator
from common.randomness import draw_seed, draw_weighted
from common.run.metrics import Row


def evaluate(
    game: Game, network: Evaluator, episodes: int, temperature: float, rng: np.random.Generator
) -> Row:
    began = time.perf_counter()
    results = [_play(game, network, temperature, rng) for _ in range(episodes)]
    mean_return, mean_steps, share_capped = np.mean(results, axis=0).tolist()
    return {
        "eval_return": mean_return,
        "eval_episode_steps": mean_steps,
        "eval_capped": share_capped,
        "time_eval": time.perf_counter() - began,
    }


def _play(
    game: Game, network: Evaluator, temperature: float, rng: np.random.Generator
) -> tuple[float, int, bool]:
    outcome = game.reset(draw_seed(rng))
    frames, total = game.spec.first_stack(outcome.frame), 0.0
    while not (
        outcome.terminated
        or outcome.truncated
        or game.elapsed == (game.step_limit or EVALUATION_STEP_CAP)
    ):
        policy = softmax(network(frames)["policy"], temperature)
        outcome = game.step(draw_weighted(policy.tolist(), rng))
        frames = (*frames[1:], outcome.frame)
        total += outcome.reward
    return total, game.elapsed, not outcome.terminated
