"""Every flag of every training program changes what a run leaves behind."""

import contextlib
import functools
import io
import json
import tempfile
import typing
from pathlib import Path

import pytest

from common.flags.settings import flags_of
from tests import runs
from tests.hiw import test_episodes, test_learning
from tests.programs import PROGRAMS

# These have tests of their own: in the drill, in test_ray.py, and in their papers' folders.
ELSEWHERE = {"run_dir", "env", "env_kwargs", "workers", "ray_address", "load_model"}
ELSEWHERE |= {"use_sampler", "get_random", "torso", "low_level_features", "high_level_features"}
ELSEWHERE |= {"use_lives"}
IN_HIW_TESTS = {
    next(iter(change))
    for test in (
        test_episodes.test_a_planning_flag_has_an_effect,
        test_learning.test_a_learning_flag_has_an_effect,
    )
    for change in test.pytestmark[0].args[1]
}
ATARI = {"env": "BreakoutNoFrameskip-v4"}
POLE = {"env": "CartPole-v1", "env_kwargs": {}}
MAZE = {"env": "GE_MazeKeyDoor-v2", "max_episode_steps": 10, "interactions_budget": 20}
UCT = {
    "planner": "particle1",
    "budget": 40,
    "n_ep": 1,
    "gamma": 0.9,
    **POLE,
    "max_episode_steps": 30,
}
GAMES = {
    "grid": ("grid3", {"env": "TaxiEasy"}),
    "chain_dim": (1, {"env": "RiverSwim-continuous"}),
    "fail_prob": (1, {"env": "RiverSwim-continuous", "chain_dim": 1}),
    "scale_reward": (None, {"env": "RaceStrategy"}),
}
GRADIENT_GAMES = {
    flag: (new, more | {"max_episode_steps": 10}) for flag, (new, more) in GAMES.items()
}
TEMPORL_ATARI = ATARI | {"training_steps": 8, "max_episode_steps": 8, "learning_starts": 4}
MUZERO_ATARI = ATARI | {"num_training_steps": 1, "min_buffer_length": 1, "max_episode_steps": 3}
BOARD = {"env": "TicTacToe-v0", "env_kwargs": {}, "max_episode_steps": None, "num_actors": 2}
TWO_PLAYERS = {
    "opponent": (None, BOARD | {"opponent_rollouts": 20}),
    "opponent_rollouts": (1, BOARD | {"opponent": "uct", "opponent_rollouts": 50}),
    "opening_moves": (0, BOARD),
    "use_symmetries": (None, BOARD),
}
SELF_PLAY = "search num_actors dirichlet_alpha dirichlet_fraction updates_per_game td_lambda"
GUMBEL = {"replay_size": (8, {}), "video_freq": (20, {"video": True})}

# The new value, where `another` would not do; and the settings under which it matters.
SHARED = {
    "max_episode_steps": (3, {}),
    "max_env_steps": (7, {}),
    "eval_every_env_steps": (9, {}),
    "eval_starts": (2, {"eval_every_env_steps": 9}),
    "optimizer": ("adamax", {}),
}
SPECIAL = {
    "hiw": {
        "preset": ("pi_iw", {}),
        "atari_frameskip": (4, ATARI | {"max_episode_steps": 5, "max_interactions": 40}),
        "save_every_interactions": (50, {}),
        "render": (None, MAZE),
        "render_fps": (2, MAZE | {"render": True}),
        "features": (None, MAZE),
        "high_level_planner": (None, MAZE | {"downsampling_tiles_w": 8}),
        "downsampling_tiles_w": (8, MAZE),
        "max_tree_size": (3, {}),
        "RIW_ensure_same_init": (
            None,
            MAZE | {"interactions_budget": 100, "max_interactions": 900},
        ),
        "compute_value": (None, {"use_value": False}),
        "replay_capacity": (5, {}),
        "replay_min_transitions": (20, {}),
        "max_grad_norm": (0.01, {}),
        "life_loss_penalty": (1, ATARI | {"max_episode_steps": 25, "max_interactions": 40}),
        "eval_temp": (100, {"eval_episodes": 5}),
    },
    "alphazero": GAMES
    | TWO_PLAYERS
    | dict.fromkeys(SELF_PLAY.split(), (None, BOARD))
    | {"lr_halving_updates": (1, BOARD)}
    | dict.fromkeys(("variance", "alpha", "budget_scheduler", "budget"), (None, UCT))
    | {
        "depth_based_bias": (None, {"gamma": 0.9}),
        "min_budget": (35, UCT | {"budget_scheduler": True}),
        "particles": (3, UCT | {"planner": "ensemble"}),
        "search_depth": (1, {}),
        "data_size": (5, {}),
        "bootstrap_last_state_value": (None, POLE | {"max_episode_steps": 4}),
    },
    "trpo": GRADIENT_GAMES,
    "gpomdp": GRADIENT_GAMES,
    "uncertainty": {
        flag: (new, more | {"max_episode_steps": 10}) for flag, (new, more) in GAMES.items()
    }
    | {flag: (None, {"output": "categorical"}) for flag in ("n_bins", "cat_min", "cat_max")}
    | {flag: (None, {"uncer": "vi"}) for flag in ("prior_type", "sigma_prior", "k")}
    | {flag: (1, {"policy": "egreedy", "max_ep": 12}) for flag in ("e_init", "e_final")}
    | {flag: (1e-4, {"clip_gradients": True}) for flag in ("clip_value", "clip_global")}
    | {
        "max_ep": (3, {}),
        "uncer": ("vi", {}),
        "n_mix": (None, {"output": "mog"}),
        "kl_mode": (None, {"uncer": "vi", "prior_type": "gaussian"}),
        "anneal_frac": (1, {"policy": "egreedy", "e_init": 1, "max_ep": 12}),
        "lambda_": (None, {"output": "deterministic"}),
        "n_rep_target": (None, {"loss": "sample"}),
        "off_policy_on_mean": (None, {"off_policy": True}),
        "double_dqn": (None, {"off_policy": True, "lr": 0.1}),
        "replay_size": (20, {}),
        "min_replay_size": (50, {}),
        "decay_lr": ("linear", {}),
        "decay_rate": (None, {"decay_lr": "inverse"}),
        "clip_gradients": (None, {"clip_value": 1e-4}),
        "visualize": (None, {"env": "Chain-3", "t_max": 4}),
    },
    "temporl": {
        "preset": ("atari", {}),
        "sparse": (None, {"env": "mountain", "max_episode_steps": 20}),
        "no_frame_skip": (None, TEMPORL_ATARI),
        "image_size": (84, TEMPORL_ATARI),
        "episodes": (2, {}),
        "eval_n_episodes": (3, {}),
        "dar_base": (3, {"agent": "dar"}),
        "dar_A": (2, {"agent": "dar", "dar_A": 0, "dar_B": 1}),
        "dar_B": (2, {"agent": "dar", "dar_A": 0, "dar_B": 1}),
        "loss": ("huber", {}),
        "learning_rate": (0.1, {}),
        "buffer_size": (8, {}),
        "grad_clip": (1e-4, {}),
        "learning_starts": (20, {}),
        "train_freq": (2, {}),
        "target_update_freq": (5, {}),
        "tau": (0.5, {}),
        "epsilon_start": (1, {}),
        "epsilon_end": (1, {"epsilon_steps": 10}),
        "epsilon_steps": (10, {"epsilon_end": 1}),
    },
    "tabular": {
        "stochasticity": (None, {"env": "lava", "env_kwargs": {}}),
        "no_render": (None, {"env": "lava", "env_kwargs": {}}),
    },
    "ddpg": {"buffer_size": (8, {})},
    "muzero": TWO_PLAYERS
    | {
        "gumbel_scale": (None, {"search": "gumbel"}),
        "preset": ("small", MUZERO_ATARI),
        "obs_shape": ((32, 32, 1), MUZERO_ATARI),
        "frame_skip": (None, MUZERO_ATARI),
        "known_bounds": ((-100, 100), {}),
        "max_considered": (2, {"search": "gumbel"}),
        "buffer_capacity": (12, {}),
        "min_buffer_length": (30, {}),
        "grad_clip": (0.01, {}),
        "eval_max_steps": (2, {}),
        "update_temperature_every": (100, {}),
    },
    "doublegum": GUMBEL | {"network_groups": (2, {})},
    "td3": GUMBEL
    | {flag: (2, {}) for flag in ("actor_groups", "critic_groups")}
    | {"policy": ("DDPG", {}), "c": (None, {"policy": "DoubleGum"})},
}


def another(setting, value):
    if setting.choices:
        return setting.choices[setting.choices.index(value) - 1]
    if typing.get_origin(setting.kind) is tuple:
        return tuple(2 * item for item in value)
    return {bool: not value, int: 2 * value or 1, float: value / 2 or 0.5}[setting.kind]


@functools.cache
def traces(name, settings):
    """Records, weights, the names of files, videos, and the number of lines said."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as said:
        PROGRAMS[name].train(folder, **json.loads(settings))
        paths = sorted(Path(folder).rglob("*"))
        return (
            runs.untimed_rows(folder),
            runs.weights(folder),
            [path.name for path in paths if path.parent.name != "tensorboard"],
            [path.read_bytes() for path in paths if path.suffix == ".mp4"],
            sum(" left" not in line for line in said.getvalue().splitlines()),
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flag"),
    [
        (name, flag)
        for name, program in PROGRAMS.items()
        for flag in flags_of(type(program.config()))
        if flag not in ELSEWHERE | (IN_HIW_TESTS if name == "hiw" else set())
        and name != "particles"
    ],
)
def test_a_flag_has_an_effect(name, flag):
    new, context = (SHARED | SPECIAL[name]).get(flag, (None, {}))
    config = PROGRAMS[name].config(**context)
    if new is None:
        new = another(flags_of(type(config))[flag], getattr(config, flag))
    assert traces(name, json.dumps(context | {flag: new})) != traces(name, json.dumps(context))


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_without_a_change_the_traces_are_equal(name):
    assert traces.__wrapped__(name, "{}") == traces(name, "{}")
