"""The rules that a run was measured under, also for folders whose config.json does not say."""

import dataclasses
from typing import Any

import numpy as np

REAL_STEPS = "steps"
WITH_SEARCH, WITHOUT_SEARCH = "evaluated with search", "evaluated without search"

# Where config.json has no protocol: the unit of `step`, and the setting that capped an episode.
_UNRECORDED = {
    "hiw.main": ("interactions", "max_episode_steps"),
    "alphazero.main": ("traces", "max_ep_len"),
    "alphazero.baselines.trpo": (REAL_STEPS, "horizon"),
    "alphazero.baselines.gpomdp": (REAL_STEPS, "horizon"),
    "alphazero.baselines.uncertainty": (REAL_STEPS, "max_ep_len"),
    "temporl.main": (REAL_STEPS, "env_max_steps"),
    "temporl.tabular": ("episodes", "env_max_steps"),
    "temporl.continuous": (REAL_STEPS, ""),
    "muzero.main": ("learner steps", "max_steps"),
    "doublegum.main": (REAL_STEPS, ""),
    "doublegum.continuous": (REAL_STEPS, ""),
}


@dataclasses.dataclass(frozen=True)
class Protocol:
    unit: str  # Of `step`.
    horizon: str  # As a label has it, or "" if it is unknown.
    evaluation: str  # Likewise.
    learns: bool  # A planner without a network does not: its episodes are its evaluation.


def take_protocol(record: dict[str, Any]) -> Protocol:
    """Reads a config.json, and removes from it the older setting that the horizon stands for."""
    program = str(record["program"])
    is_alphazero = program == "alphazero.main"
    learns = not is_alphazero or str(record.get("planner", "alphazero")).startswith("alphazero")
    if isinstance(stated := record.get("protocol"), dict):
        unit, steps, evaluation = map(stated.get, ("unit", "horizon", "evaluation"))
        horizon = f"horizon {steps}" if steps else ""
        return Protocol(str(unit), horizon, f"evaluated {evaluation}" if evaluation else "", learns)
    if program not in _UNRECORDED:
        return Protocol(f"steps of {program}", "", "", learns)
    unit, cap = _UNRECORDED[program]
    # The game's own limit may have come sooner, and was not recorded.
    horizon = f"horizon ≤ {steps}" if (steps := record.pop(cap, None)) else "the game's own horizon"
    if steps and program == "muzero.main":
        horizon = f"evaluation {horizon}"
    searches = program == "muzero.main" or (is_alphazero and record.get("eval_search", True))
    if not learns:
        unit, searches = "simulator calls", True
    return Protocol(unit, horizon, WITH_SEARCH if searches else WITHOUT_SEARCH, learns)


def complete(columns: dict[str, np.ndarray], unit: str) -> None:
    """Gives counters to the rows that lack them, as far as the other rows tell."""
    real, lengths = columns["env_steps"], columns["episode_length"]
    lacking = np.isnan(real)
    if unit == REAL_STEPS:
        real[lacking] = columns["step"][lacking]
    elif not np.isnan(lengths).all():  # The steps of the episodes that had ended.
        first = np.append(lacking, False).argmin()
        real[:first] = np.nancumsum(lengths[:first])
    if unit == "simulator calls" and "simulator_calls" in columns:
        # Rows without env_steps count the calls of their own episode alone.
        columns["simulator_calls"][lacking] = columns["step"][lacking]
    for counter in (real, columns["episodes"]):
        if np.isnan(counter).any() and not np.isnan(counter).all():
            counter[:] = np.where(np.isnan(counter), np.fmax.accumulate(counter), counter)
            np.nan_to_num(counter, copy=False)
