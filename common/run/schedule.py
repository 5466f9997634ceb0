"""When a run is evaluated and saved, and how its progress is counted."""

import dataclasses
from collections.abc import Callable

# Is given each row of metrics. If it returns something true, the run is saved and ends.
Callback = Callable[[dict[str, float]], object]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    """The numbers are in the unit of the agent's attribute `counted`, which is called `unit`."""

    unit: str
    length: int | None  # None if only --max_env_steps ends the run.
    counted: str = "steps"
    warm_up: int = 0  # Nothing is learnt within this many real steps.
    save_every: int | None = None
    eval_every: int | None = None
    eval_offset: int = 0  # Evaluations fall on the steps offset + k * eval_every.
    eval_at_start: bool = False
    evaluates_itself: bool = False  # Within `advance`, so that the runner only adds the last one.
    plays_whole_episodes: bool = False  # One advance is many real steps.

    @property
    def evaluates(self) -> bool:
        return self.eval_every is not None or self.evaluates_itself

    def is_evaluation_due(self, before: int, after: int) -> bool:
        return crossed(self.eval_every, before - self.eval_offset, after - self.eval_offset)


def crossed(period: int | None, before: int, after: int) -> bool:
    """Whether a multiple of `period` was passed: one advance can be many steps."""
    return period is not None and after // period > before // period
