"""The rows of the table. Small inputs go through the Python API, and large ones are commands."""

import functools
from collections.abc import Iterator
from typing import Any

from benchmarks.parts import Planning, Plotting, Searching, SelfPlaying, Solving
from benchmarks.references import bare_emulator, bare_loop, fastest_peer
from benchmarks.replays import Replaying
from benchmarks.training import Lasting, Training

Settings = dict[str, Any]
ENDLESS = 10**8
WARM_UP = 300


def pair(
    program: str, variants: list[Settings], small: Settings, large: Settings, **more: Any
) -> Iterator[Training]:
    """Each variant on both inputs. The first one's large run is resumed and evaluated too."""
    for index, variant in enumerate(variants):
        yield Training(program, variant | small, api=True, **more)
        yield Training(program, variant | large, api=False, resumes=index == 0, **more)


def values(name: str, text: str) -> list[Settings]:
    return [{name: value} for value in text.split()]


def hiw() -> Iterator[Any]:
    common: Settings = {"hidden": {}, "marker": "loss", "reference": bare_emulator}
    for game in ("Breakout", "MontezumaRevenge"):
        for workers in (1, 2):
            shown = {"env": f"{game}NoFrameskip-v4", "workers": workers}
            resumes = (game, workers) == ("Breakout", 1)
            yield Training("hiw.main", shown, api=False, seconds=15, resumes=resumes, **common)
    small, large = {"env": "GE_MazeKeyDoorL-v0"}, {"env": "SeaquestNoFrameskip-v4"}
    common["hidden"] = {"max_episode_steps": 35}
    presets = values("preset", "fast pi_hiw pi_iw_plus pi_iw atari")
    yield from pair("hiw.main", presets, small, large, **common)
    yield from (Solving("4_1"), Solving("8_2"))


def alphazero() -> Iterator[Any]:
    learns: Settings = {"hidden": {"n_ep": ENDLESS}, "marker": "loss", "reference": bare_emulator}
    yield Training("alphazero.main", {"env": "CartPole-v1"}, api=False, seconds=45, **learns)
    yield from pair(
        "alphazero.main",
        values("planner", "alphazero alphazero_dpw"),
        {"max_ep_len": 20},
        {"max_ep_len": 20, "n_mcts": 250},
        **learns,
    )
    yield SelfPlaying("ConnectFour-v0", "connect_four")
    yield SelfPlaying("TicTacToe-v0", "tic_tac_toe")
    loop = functools.partial(bare_loop, "CartPole-v1")
    for planner in ("uct", "dpw", "open_loop", "particle1", "particle2", "particle3", "ensemble"):
        shown, hidden = {"planner": planner, "budget": 1000}, {"eval_episodes": ENDLESS}
        yield Training("alphazero.main", shown, hidden, False, "episode_return", 2, loop)
        yield Planning(planner, 100_000)
    for name, small, large, hidden, marker in (
        ("trpo", "RiverSwim", "Acrobot-v1", {"max_timesteps": ENDLESS}, "episode_return"),
        ("gpomdp", "RiverSwim", "Acrobot-v1", {"n_epochs": ENDLESS}, "episode_return"),
        ("uncertainty", "Chain-10", "Acrobot-v1", {"t_max": ENDLESS, "max_ep": ENDLESS}, "loss"),
    ):
        program, inputs = f"alphazero.baselines.{name}", ({"env": small}, {"env": large})
        yield from pair(program, [{}], *inputs, hidden=hidden, marker=marker)


def dqn_peer(game: str, widths: list[int] | None, epsilon: float, **options: Any) -> Any:
    options |= {"learning_starts": WARM_UP, "buffer_size": 50_000}
    options |= {"exploration_initial_eps": epsilon, "exploration_final_eps": epsilon}
    options["policy_kwargs"] = {"net_arch": widths} if widths else {}
    return functools.cache(lambda: fastest_peer("DQN", game, options))


def temporl() -> Iterator[Training]:
    hidden = {"learning_starts": WARM_UP, "eval_n_episodes": 0, "epsilon_start": 0.2}
    hidden |= {"epsilon_end": 0.2, "env_max_steps": 200}
    every_step = {"train_freq": 1, "target_update_interval": 1, "tau": 0.01}
    every_4 = {"train_freq": 4, "target_update_interval": 500, "tau": 1.0, "batch_size": 32}
    car, pole, pong = "MountainCar-v0", "CartPole-v1", "PongNoFrameskip-v4"
    wide = {"env": pole, "hidden_units": "256,256", "batch_size": 256}
    inputs: list[tuple[Settings, Any, str]] = [
        ({"env": car}, dqn_peer(car, [50, 50], 0.2, batch_size=64, **every_step), "t-dqn tqn dar"),
        ({"env": car, "preset": "atari"}, dqn_peer(car, [50, 50], 0.2, **every_4), ""),
        (wide, dqn_peer(pole, [256, 256], 0.2, batch_size=256, **every_step), ""),
        ({"env": pong, "image_size": 84}, dqn_peer(pong, None, 0.2, **every_4), "t-dqn dar"),
    ]
    for index, (game, peer, others) in enumerate(inputs):
        for agent in values("agent", f"dqn tdqn {others}"):
            resumes = index == 3 and agent["agent"] == "tdqn"
            yield Training(
                "temporl.main", agent | game, hidden, index < 2, "loss", 3, peer, resumes
            )
    yield from pair(
        "temporl.tabular",
        values("agent", "sq q"),
        {"env": "lava2"},
        {"env": "Taxi-v4"},
        hidden={"episodes": ENDLESS, "no_render": True},
        marker="episode_return",
        seconds=1,
    )
    yield from pair(
        "temporl.continuous",
        values("agent", "TempoRLDDPG FiGARDDPG DDPG"),
        {"batch_size": 32},
        {"batch_size": 256},
        hidden={"start_timesteps": 100, "eval_episodes": 0},
        marker="critic_loss",
        seconds=2,
    )


def muzero() -> Iterator[Any]:
    yield from (Searching(trees, *units) for units in ((8, 16), (64, 64)) for trees in (1, 32, 512))
    yield from pair(
        "muzero.main",
        values("search", "puct gumbel"),
        {"env": "Acrobot-v1"},
        {"env": "QbertNoFrameskip-v4", "min_buffer_length": 100},
        hidden={"max_steps": 200},
        marker="loss",
    )


def doublegum() -> Iterator[Training]:
    hidden = {"start_timesteps": WARM_UP, "evaluate": False, "log_freq": 50}
    pole = "CartPole-v1"
    every_step = {"train_freq": 1, "target_update_interval": 1, "tau": 0.005, "batch_size": 256}
    peer = dqn_peer(pole, [256, 256], 0.0, **every_step)
    yield Training("doublegum.main", {"policy": "DQN"}, hidden, False, "network/loss", 10, peer)
    yield from pair(
        "doublegum.main",
        values("policy", "DoubleGum DQN DDQN DuellingDQN DuellingDDQN"),
        {"env": "MountainCar-v0", "network": "64,64", "batch_size": 32},
        {"env": "Acrobot-v1"},
        hidden=hidden,
        marker="network/loss",
        seconds=2,
    )
    options = {"learning_starts": WARM_UP, "policy_delay": 1, "batch_size": 256}
    same_net = options | {"policy_kwargs": {"net_arch": [256, 256]}}
    peer = functools.cache(lambda: fastest_peer("TD3", "Pendulum-v1", same_net))
    plain, marker = {"policy": "TD3", "actor_groups": 0, "critic_groups": 0}, "critic/critic_loss"
    yield Training("doublegum.continuous", plain, hidden, False, marker, 3, peer)
    yield from pair(
        "doublegum.continuous",
        values("policy", "DoubleGum DDPG TD3 FinerTD3"),
        {"actor": "64,64", "critic": "64,64", "batch_size": 32},
        {"env": "MountainCarContinuous-v0"},
        hidden=hidden,
        marker=marker,
        seconds=2,
    )


def growth() -> Iterator[Any]:
    """The usual size of a replay, or of a run, and ten times that."""
    replays = {"hiw": 10_000, "tdqn": 50_000, "muzero": 250_000, "doublegum": 100_000}
    for agent, records in replays.items():
        yield from (Replaying(agent, records), Replaying(agent, 10 * records))
    yield Replaying("dar", 50_000)
    car = {"env": "mountain", "preset": "atari", "eval_n_episodes": 0, "learning_starts": WARM_UP}
    car |= {"epsilon_start": 0.2, "epsilon_end": 0.2}  # So that every step is like the first.
    for program, settings, flag, length in (
        ("temporl.tabular", {"env": "lava2", "no_render": True}, "episodes", 10_000),
        ("temporl.main", car, "training_steps", 20_000),
    ):
        yield from (Lasting(program, settings, flag, times * length) for times in (1, 10))


def all_cases() -> list[Any]:
    plots = [Plotting(3, 1000), Plotting(100, 100_000)]
    return [*hiw(), *alphazero(), *temporl(), *muzero(), *doublegum(), *plots, *growth()]
