"""The rules that a run was measured under, also for folders whose config.json does not say."""

import dataclasses
from typing import Any

import numpy as np

from common.flags.settings import modules_of

REAL_STEPS, SIMULATOR_CALLS = "steps", "simulator calls"
WITH_SEARCH, WITHOUT_SEARCH = "evaluated with search", "evaluated without search"


@dataclasses.dataclass(frozen=True)
class Protocol:
    unit: str  # Of `step`.
    horizon: str  # As a label has it, or "" if it is unknown.
    evaluation: str  # Likewise.

    @property
    def learns(self) -> bool:
        """A planner without a network does not: its episodes are its evaluation."""
        return self.unit != SIMULATOR_CALLS


def read_protocol(record: dict[str, Any], config_class: Any, settings: dict[str, Any]) -> Protocol:
    """Of a config.json, with all its `settings`. The `config_class` is None if it is unknown."""
    if isinstance(stated := record.get("protocol"), dict):
        unit, steps, evaluation = map(stated.get, ("unit", "horizon", "evaluation"))
        horizon = f"horizon {steps}" if steps else ""
        return Protocol(str(unit), horizon, f"evaluated {evaluation}" if evaluation else "")
    # Then it is of 0.2.1, when only a game could come from a module. Nothing may be imported here.
    code = modules_of(config_class, settings) if config_class else {}
    if not config_class or any(code[name] for name in code.keys() - {"env", "env_kwargs"}):
        return Protocol(f"steps of {record['program']}", "", "")
    measures, steps = config_class.measures(settings), settings["max_episode_steps"]
    # The game's own limit may have come sooner, and was not recorded.
    horizon = f"horizon ≤ {steps}" if steps else "the game's own horizon"
    if steps and not measures.caps_training:
        horizon = f"evaluation {horizon}"
    searches = measures.evaluation_searches
    return Protocol(measures.unit, horizon, WITH_SEARCH if searches else WITHOUT_SEARCH)


def complete(columns: dict[str, np.ndarray], unit: str) -> None:
    """Gives counters to the rows that lack them, as far as the other rows tell."""
    real, lengths = columns["env_steps"], columns["episode_length"]
    lacking = np.isnan(real)
    if unit == REAL_STEPS:
        real[lacking] = columns["step"][lacking]
    elif not np.isnan(lengths).all():  # The steps of the episodes that had ended.
        first = np.append(lacking, False).argmin()
        real[:first] = np.nancumsum(lengths[:first])
    if unit == SIMULATOR_CALLS and "simulator_calls" in columns:
        # Rows without env_steps count the calls of their own episode alone.
        columns["simulator_calls"][lacking] = columns["step"][lacking]
    for counter in (real, columns["episodes"]):
        if np.isnan(counter).any() and not np.isnan(counter).all():
            counter[:] = np.where(np.isnan(counter), np.fmax.accumulate(counter), counter)
            np.nan_to_num(counter, copy=False)
