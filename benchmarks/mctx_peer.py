"""Prints mctx's simulations a second, and its mean root value, with the model of an npz file.

It imports nothing of this project, so the peers may live in another virtual environment.
"""

import functools
import importlib
import sys
import time
from typing import Any

import numpy as np

SECONDS = 2.0
EPSILON = 0.001


def measure(path: str) -> tuple[float, float]:
    jax, mctx = map(importlib.import_module, ("jax", "mctx"))
    jnp, saved = jax.numpy, dict(np.load(path))
    simulations, actions = int(saved["simulations"]), len(saved["policy3"])

    def mlp(name: str, x: Any) -> Any:
        x = x @ saved[f"{name}0"] + saved[f"{name}1"]
        return jax.nn.elu(x) @ saved[f"{name}2"] + saved[f"{name}3"] if f"{name}2" in saved else x

    def scale(x: Any) -> Any:
        x = x - x.min(axis=1, keepdims=True)
        return x / jnp.maximum(x.max(axis=1, keepdims=True), 1e-5)

    def decode(logits: Any) -> Any:
        y = jax.nn.softmax(logits) @ saved["atoms"]
        c = jnp.abs(y) + 1 + EPSILON
        return jnp.sign(y) * ((2 * c / (1 + jnp.sqrt(1 + 4 * EPSILON * c))) ** 2 - 1)

    def predict(state: Any) -> dict[str, Any]:
        return {"prior_logits": mlp("policy", state), "value": decode(mlp("value", state))}

    def recurrent(_: Any, key: Any, action: Any, state: Any) -> tuple:
        x = mlp("dynamics", jnp.concatenate([state, jax.nn.one_hot(action, actions)], axis=1))
        reward, state = decode(mlp("reward", x)), scale(x)
        discount = jnp.full_like(reward, saved["gamma"])
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, **predict(state)), state

    @jax.jit
    def search(observations: Any) -> Any:
        state = scale(mlp("representation", observations))
        root = mctx.RootFnOutput(embedding=state, **predict(state))
        policy = functools.partial(mctx.muzero_policy, dirichlet_fraction=0.0)
        found = policy(None, jax.random.key(0), root, recurrent, simulations)
        return found.action, found.search_tree.summary().value

    values = np.asarray(search(saved["observations"])[1])  # Compiles.
    began, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS:
        count += simulations * len(np.asarray(search(saved["observations"])[0]))
    return count / seconds, float(values.mean())


if __name__ == "__main__":
    print(*measure(sys.argv[1]))
