"""The unrolled loss (Eq. 1 of the paper), and EfficientZero's consistency term."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from muzero.config import Config
from muzero.networks import Networks


class Batch(NamedTuple):
    """The unroll step is the first axis. A masked target is all zeros, and so has no loss."""

    frames: Any  # [1 or K + 1, B, ...] the inputs of step 0, and for consistency of all steps.
    history: Any  # [1 or K + 1, B, H]
    actions: Any  # [K, B, A] one-hot.
    rewards: Any  # [K, B, atoms]
    values: Any  # [K + 1, B, atoms]
    policies: Any  # [K + 1, B, A]
    is_real: Any  # [K, B] 1 where the step lies within its trajectory.
    weights: Any  # [B]
    signs: Any = None  # With two players, [K, B, 3]: the other moves, the game ends, or the mover.


def unroll(
    dynamics: Callable[[list], list], state: tf.Tensor, actions: list[tf.Tensor]
) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """Applies the dynamics function g for K steps (Schrittwieser et al. 2020, Appendix G).

    From s^1 on, half of g's gradient reaches the state that it reads.

    Args:
      dynamics: maps [s, a] to [x, s'], where the next state s' is x scaled to [0, 1].
      state: [B, ...] s^0.
      actions: K one-hot actions, each [B, A].

    Returns:
      x^1..x^K, from which rewards are predicted, and s^0..s^K. Each is [B, ...].
    """
    advanced, states = [], [state]
    for action in actions:
        x, following = dynamics([state, action])
        advanced.append(x)
        states.append(following)
        state = (following + tf.stop_gradient(following)) / 2
    return advanced, states


def losses(networks: Networks, batch: Batch, config: Config) -> tuple[dict, tf.Tensor]:
    """MuZero's loss (Schrittwieser et al. 2020, Eq. 1) without its L2 term, in training mode.

    It is l^p + c l^v at step 0, plus the mean of l^p + c l^v + l^r over the K unrolled steps, where
    each l is a cross-entropy and c is `value_loss_weight`. Rows count by their importance weights.
    With two players, each unrolled step adds the cross-entropy of who moves next.

    Returns:
      The scalar "loss", with each unweighted term summed over the steps; and the [B, atoms] value
      logits of step 0.
    """
    h, g, reward, policy, value = (functools.partial(net, training=True) for net in networks[:5])
    frames, steps = tf.cast(batch.frames, tf.float32), config.model_rollout_length
    first = h([frames[0], batch.history[0]])
    advanced, states = unroll(g, first, tf.unstack(batch.actions))
    every = tf.concat(states, axis=0)  # Each head then runs once.
    value_logits = value(every)
    terms = {  # [steps, B]
        "pi_loss": _cross_entropy(batch.policies, policy(every)),
        "v_loss": _cross_entropy(batch.values, value_logits),
        "r_loss": _cross_entropy(batch.rewards, reward(tf.concat(advanced, axis=0))),
    }
    each = terms["pi_loss"] + config.value_loss_weight * terms["v_loss"]
    unrolled = [each[1:], terms["r_loss"]]
    if networks.sign is not None:
        logits = networks.sign(tf.concat(advanced, axis=0), training=True)
        terms["sign_loss"] = _cross_entropy(batch.signs, logits)
        unrolled.append(terms["sign_loss"])
    if config.consistency_weight:
        seen = h([_merge(frames[1:]), _merge(batch.history[1:])])
        cosines = similarity(networks, tf.concat(states[1:], axis=0), seen)
        terms["consistency_loss"] = -batch.is_real * tf.reshape(cosines, [steps, -1])
        unrolled.append(config.consistency_weight * terms["consistency_loss"])
    later = tf.reduce_sum(tf.stack(unrolled), axis=0)  # TensorFlow would reorder a chain of sums.
    summary = {name: tf.reduce_mean(tf.reduce_sum(term, axis=0)) for name, term in terms.items()}
    summary["loss"] = tf.reduce_mean(batch.weights * (each[0] + tf.reduce_mean(later, axis=0)))
    return summary, value_logits[: first.shape[0]]


def similarity(networks: Networks, imagined: tf.Tensor, seen: tf.Tensor) -> tf.Tensor:
    """[B] cos(predict(project(imagined)), project(seen)), as in EfficientZero (Ye et al. 2021).

    Args:
      imagined: [B, ...] the states that the dynamics function reached.
      seen: [B, ...] the representations of the real observations. They get no gradient.
    """
    projector, predictor = networks.consistency
    predicted = predictor(projector(imagined, training=True), training=True)
    target = tf.stop_gradient(projector(seen, training=True))
    units = [tf.math.l2_normalize(x, axis=1, epsilon=1e-10) for x in (predicted, target)]
    return tf.reduce_sum(units[0] * units[1], axis=1)


def _cross_entropy(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """[steps, B], from [steps, B, n] probabilities and [steps * B, n] logits."""
    return -tf.reduce_sum(targets * tf.reshape(tf.nn.log_softmax(logits), targets.shape), axis=2)


def _merge(steps: tf.Tensor) -> tf.Tensor:
    return tf.reshape(steps, [-1, *steps.shape[2:]])
