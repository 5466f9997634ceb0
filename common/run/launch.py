"""How every training program runs: folder, summary, agent, starting weights, training."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from common.config import AgentConfig, Measures, RunConfig, TwoPlayerConfig, WorkersConfig
from common.envs.game import Game
from common.envs.global_generators import given_back
from common.errors import UsageError
from common.evaluation.opponents import describe_opponent
from common.run import console, runner
from common.run.agent import Agent, Closes, LoadsWeights, Plays
from common.run.folder import TRAINING_OUTPUTS, RunFolder, claim
from common.run.schedule import Callback, Schedule
from common.run.signals import closed_stdout_put_off
from common.run.start_weights import load_start_weights
from common.workers.start import join_cluster


def launch(
    program: str,
    config: RunConfig,
    make_agent: Callable[[RunFolder], Agent],
    schedule: Schedule,
    summary: Sequence[str] = (),
    threads: int = 1,
    *,
    game: Game | None = None,
    outputs: Sequence[str] = (),
    callbacks: Sequence[Callback] = (),
) -> Path:
    """Starts or resumes the run, and returns its folder.

    Args:
      make_agent: should use the folder's `threads`, which a resumed run keeps.
      summary: lines to show at the start, after those on the `game`.
      outputs: the files and folders that the agent itself writes into the run folder.
      callbacks: each is given every row of metrics, and ends the run by returning something true.
    """
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(closed_stdout_put_off())
        cleanup.enter_context(given_back())
        if isinstance(config, WorkersConfig):
            cleanup.enter_context(join_cluster(config.ray_address, config.workers))
        path = cleanup.enter_context(claim(program, config))
        protocol = _protocol(config, schedule, game)
        folder = RunFolder(path, program, config, threads, [*TRAINING_OUTPUTS, *outputs], protocol)
        if game and game.has_two_players:
            summary = [*summary, f"Evaluated {protocol['evaluation']}, from both seats"]
        console.say("\n".join([*(game.summary() if game else ()), *summary, f"Folder    {path}"]))
        for warning in (*config.warnings(), *_warm_up_warnings(config, schedule)):
            console.warn(warning)
        agent = make_agent(folder)
        if isinstance(agent, Closes):
            cleanup.callback(agent.close)
        if isinstance(config, AgentConfig):
            if (config.max_env_steps or config.eval_every_env_steps) and not isinstance(
                agent, Plays
            ):
                raise UsageError(f"{program} does not count real steps; use its own length")
            if config.load_model and not folder.has_begun:
                if not isinstance(agent, LoadsWeights):
                    raise UsageError("this agent has no weights; drop --load_model")
                shared = {
                    name: getattr(config, name, None) for name in (*config.SAME_AS_START, "torso")
                }
                load_start_weights(config.load_model, agent.load_weights, program=program, **shared)
        runner.train(agent, folder, schedule, config, callbacks)
    return path


def _protocol(config: RunConfig, schedule: Schedule, game: Game | None) -> dict[str, object]:
    """What a plot has to know before it puts this run beside another."""
    measures, is_shared = Measures(schedule.unit), False
    if isinstance(config, AgentConfig):
        measures, is_shared = config.measures(vars(config)), bool(config.eval_every_env_steps)
    searches = measures.can_search if is_shared else measures.evaluation_searches
    evaluation = "with search" if searches else "without search"
    if isinstance(config, TwoPlayerConfig) and config.players == 2:
        evaluation += f", against {describe_opponent(config.opponent, config.opponent_rollouts)}"
    return {
        "unit": measures.unit,
        "horizon": game.step_limit if game else None,
        "evaluation": evaluation,
    }


def _warm_up_warnings(config: RunConfig, schedule: Schedule) -> list[str]:
    lengths = [schedule.length if schedule.unit == "steps" else None]
    lengths.append(config.max_env_steps if isinstance(config, AgentConfig) else None)
    return [
        f"nothing will be learnt: the run has {length:,} steps, and learning begins after "
        f"{schedule.warm_up:,}; make it longer, or shorten the warm-up"
        for length in sorted(filter(None, lengths))[:1]
        if length <= schedule.warm_up
    ]
