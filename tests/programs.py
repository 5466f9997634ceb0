"""Every training program, with settings under which it learns a little in a moment."""

import dataclasses
import importlib

GAME = "tests.games:Awkward-v0"
BOX, TABLE = ({"env_kwargs": {"kind": kind}} for kind in ("box", "table"))


@dataclasses.dataclass(frozen=True)
class Program:
    module: str
    length_flag: str
    length: int
    settings: dict

    def config(self, folder=None, **more):
        given = {"env": GAME, "run_dir": folder, self.length_flag: self.length}
        return importlib.import_module(self.module).Config(**given | self.settings | more)

    def train(self, folder, callbacks=(), **more):
        return importlib.import_module(self.module).main(self.config(folder, **more), callbacks)


_GUMBEL = {
    "start_timesteps": 10,
    "batch_size": 4,
    "eval_freq": 20,
    "eval_episodes": 2,
    "log_freq": 7,
    "nstep": 2,
}
PROGRAMS = {
    "hiw": Program(
        "hiw.main",
        "max_interactions",
        200,
        {
            "batch_size": 4,
            "replay_min_transitions": 4,
            "model_dense_units": 8,
            "interactions_budget": 5,
            "eval_every_interactions": 70,
        },
    ),
    "alphazero": Program(
        "alphazero.main",
        "n_ep",
        9,
        {"n_mcts": 5, "n_hidden_units": 8, "batch_size": 4, "eval_freq": 4, "eval_episodes": 2},
    ),
    "particles": Program(
        "alphazero.main",
        "n_ep",
        4,
        {"planner": "particle3", "budget": 12, "eval_freq": 1, "eval_episodes": 3},
    ),
    "trpo": Program(
        "alphazero.baselines.trpo",
        "max_timesteps",
        280,
        {"timesteps_per_batch": 70, "checkpoint_freq": 2, "eval_episodes": 2},
    ),
    "gpomdp": Program(
        "alphazero.baselines.gpomdp",
        "n_epochs",
        5,
        {"batch_size": 3, "eval_frequency": 2, "eval_episodes": 2},
    ),
    "uncertainty": Program(
        "alphazero.baselines.uncertainty",
        "t_max",
        60,
        {
            "n_hidden": 8,
            "p_dropout": 0.9,
            "n_ep_collect": 2,
            "batch_size": 4,
            "min_replay_size": 10,
            "replay_frac": 0.3,
            "prioritized_frac": 0.5,
            "store_copy_freq": 3,
            "evaluate_freq": 3,
        },
    ),
    "temporl": Program(
        "temporl.main",
        "training_steps",
        60,
        {"hidden_units": (8,), "batch_size": 4, "skip_net_max_skips": 3, "eval_after_n_steps": 20},
    ),
    "tabular": Program("temporl.tabular", "episodes", 30, TABLE | {"eval_eps": 10, "max_skips": 3}),
    "ddpg": Program(
        "temporl.continuous",
        "max_timesteps",
        40,
        BOX
        | {
            "start_timesteps": 10,
            "batch_size": 4,
            "max_skip": 3,
            "eval_freq": 20,
            "eval_episodes": 2,
        },
    ),
    "muzero": Program(
        "muzero.main",
        "num_training_steps",
        30,
        {
            "state_units": 4,
            "hidden_units": 8,
            "batch_size": 4,
            "num_simulations": 4,
            "model_rollout_length": 2,
            "env_rollout_length": 3,
            "num_actors": 2,
            "eval_every": 10,
            "num_evals": 2,
        },
    ),
    "doublegum": Program("doublegum.main", "max_timesteps", 60, _GUMBEL | {"network": (8,)}),
    "td3": Program(
        "doublegum.continuous",
        "max_timesteps",
        60,
        _GUMBEL
        | BOX
        | {"policy": "TD3", "actor": (8,), "critic": (8,), "actor_groups": 0, "critic_groups": 0},
    ),
}
