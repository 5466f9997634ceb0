import functools

import numpy as np
import pytest
import tensorflow as tf

from common.envs.observations import ObservationSpec
from hiw.config import Config
from hiw.learner import Learner
from hiw.losses import Batch, losses
from hiw.main import main
from hiw.network import build_network
from tests.runs import column, rows

VECTOR = ObservationSpec((2,), np.dtype(np.float32))


def test_the_network_has_the_authors_number_of_parameters():
    model = build_network(Config(), ObservationSpec((84, 84, 3), np.dtype(np.uint8)), 5)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 754_370


@pytest.mark.parametrize("compile_", [lambda f: f, tf.function], ids=["eager", "graph"])
@pytest.mark.parametrize(
    ("settings", "size", "value_loss"),
    [
        ({}, 301, np.log(301)),
        ({"use_value_classification": False}, 1, (1 + 9) / 4),
        ({"compute_value": False, "use_value": False}, 1, 0),
    ],
)
def test_the_loss_of_zero_outputs(compile_, settings, size, value_loss):
    config, returns = Config(value_factor=0.5, **settings), np.float32([1, -3])
    batch = Batch(None, tf.eye(2, 4), returns, Config().support.encode(returns))
    outputs = {"policy": tf.zeros((2, 4)), "value": tf.zeros((2, size))}
    terms = compile_(lambda weight: losses(outputs, batch, [weight], config))(
        tf.Variable([3.0, 4.0])
    )
    assert terms["loss"].numpy() == pytest.approx(np.log(4) + 0.5 * value_loss + 0.001 * 25 / 2)
    if config.compute_value:
        assert terms["td_error"].numpy() == pytest.approx(2, abs=1e-4)


def filled_learner(**settings):
    learner = Learner(Config(batch_size=2, model_dense_units=8, **settings), VECTOR, 2, lead=0)
    learner.add_episode(np.eye(2, dtype=np.float32), np.eye(2), np.array([1.0, -1.0]))
    return learner


def update(learner):
    learner.start_update()
    return learner.finish_update()


def test_l2_leaves_out_the_moving_statistics_which_an_update_moves():
    learner = filled_learner()
    before = [weight.numpy() for weight in learner.model.non_trainable_weights]
    expected = sum(np.square(w.numpy()).sum() for w in learner.model.trainable_weights) / 2
    assert update(learner)["regularization_loss"] == pytest.approx(expected)
    for old, weight in zip(before, learner.model.non_trainable_weights, strict=True):
        assert not np.array_equal(old, weight.numpy())


def test_the_gradient_is_clipped_to_its_global_norm():
    learner = filled_learner(max_grad_norm=1e-3, learning_rate=1.0)
    before = [weight.numpy() for weight in learner.model.trainable_weights]
    assert update(learner)["global_gradients_norm"] > 0.1
    change = [
        w.numpy() - old for old, w in zip(before, learner.model.trainable_weights, strict=True)
    ]
    # So small a gradient is divided by epsilon alone.
    assert tf.linalg.global_norm(change).numpy() == pytest.approx(1e-3 / 0.1, rel=0.01)


def test_clipped_value_targets_warn_once(capsys):
    learner = filled_learner(value_classification_max=0.5)
    learner.add_episode(np.eye(2, dtype=np.float32), np.eye(2), np.array([7.0, 7.0]))
    assert capsys.readouterr().err.count("clipped") == 1


def test_the_policy_alone_learns_a_users_game(tmp_path):
    settings = {"max_interactions": 4000, "eval_every_interactions": 4000, "max_episode_steps": 12}
    main(
        Config(
            env="tests.games:Line-v0",
            preset="pi_iw",
            learning_rate=0.01,
            run_dir=tmp_path,
            **settings,
        )
    )
    evaluation = rows(tmp_path, "eval_return")[-1]
    assert (evaluation["eval_return"], evaluation["eval_episode_steps"]) == (1, 4)


@pytest.mark.slow
def test_the_defaults_reach_the_authors_level_on_breakout(tmp_path):
    main(Config(env="BreakoutNoFrameskip-v4", max_interactions=150_000, run_dir=tmp_path))
    assert np.mean(column(tmp_path, "episode_return")[-15:]) > 4  # Theirs: 4.5 and 7.3.


@pytest.mark.parametrize(
    "change",
    [
        {"optimizer": "adam"},
        {"learning_rate": 0.1},
        {"rmsprop_decay": 0.5},
        {"rmsprop_epsilon": 1},
        {"regularization_factor": 1},
        {"value_factor": 0},
        {"use_batch_renorm": False},
        {"use_batch_normalization": False},
        {"log_value": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_learning_flag_has_an_effect(change):
    assert weights_after_an_update(**change) != weights_after_an_update()


@functools.cache
def weights_after_an_update(**settings):
    learner = filled_learner(**settings)
    update(learner)
    return [weight.numpy().tolist() for weight in learner.model.trainable_weights]


@pytest.mark.slow
def test_the_fast_preset_learns_the_shortest_way_through_a_maze(tmp_path):
    tiles = {"downsampling_tiles_w": 3, "downsampling_tiles_h": 3}
    main(
        Config(
            preset="fast",
            env="GE_MazeKeyDoor-v2",
            max_interactions=25_000,
            run_dir=tmp_path,
            **tiles,
        )
    )
    assert column(tmp_path, "episode_return")[-10:] == [1] * 10
    assert np.mean(column(tmp_path, "episode_length")[-10:]) < 26  # The shortest has 21 steps.
