"""Records what mctx finds in a random table model, so that the tests need no JAX.

EXTRAS=bench run_scripts/env.sh python -m tests.muzero.record_mctx
"""

import functools
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("mctx_trees.npz")
CASES = ("siblings", "bounds", "gumbel4", "gumbel6")
STATES, ACTIONS, SIMULATIONS, GAMMA = 64, 6, 50, 0.9


def main():
    import jax
    import mctx

    jax.config.update("jax_enable_x64", True)
    rng, shape = np.random.default_rng(0), (STATES, ACTIONS)
    record = {
        "following": rng.integers(STATES, size=shape),
        "reward": rng.uniform(-1, 1, shape),
        "value": rng.uniform(-1, 1, STATES),
        "logits": rng.normal(size=shape),
    }
    following, reward, value, logits = map(jax.numpy.asarray, record.values())
    record["mask"] = rng.random(shape) < 0.5
    record["mask"][np.arange(STATES), rng.integers(ACTIONS, size=STATES)] = True

    def recurrent(params, key, action, state):
        new, discount = following[state, action], jax.numpy.full(STATES, GAMMA)
        output = mctx.RecurrentFnOutput(
            reward=reward[state, action],
            discount=discount,
            prior_logits=logits[new],
            value=value[new],
        )
        return output, new

    puct = functools.partial(mctx.muzero_policy, dirichlet_fraction=0.0)
    gumbel = functools.partial(mctx.gumbel_muzero_policy, gumbel_scale=0.0)
    bounds = functools.partial(mctx.qtransform_by_min_max, min_value=-10, max_value=10)
    policies = (
        puct,
        functools.partial(puct, qtransform=bounds),
        functools.partial(gumbel, max_num_considered_actions=4),
        functools.partial(gumbel, max_num_considered_actions=6),
    )
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=np.arange(STATES))
    for case, policy in zip(CASES, policies, strict=True):
        for name, illegal in ((case, None), (f"{case}_masked", ~record["mask"])):
            found = policy(
                None, jax.random.key(0), root, recurrent, SIMULATIONS, invalid_actions=illegal
            )
            summary = found.search_tree.summary()
            record |= {
                f"{name}.children": np.maximum(found.search_tree.children_index, 0).astype("i1"),
                f"{name}.visits": summary.visit_counts,
                f"{name}.q": summary.qvalues,
                f"{name}.value": summary.value,
                f"{name}.action": found.action,
                f"{name}.policy": found.action_weights,
            }
    np.savez_compressed(RECORD, version=mctx.__version__, **record)


if __name__ == "__main__":
    main()
