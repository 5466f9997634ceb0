"""What a pool of workers is, wherever they run.

A pool hosts one object in each worker and calls its methods. Calls to one worker run in order,
and results are asked for by worker, so what the caller sees never depends on timing.
"""

from collections.abc import Callable
from typing import Any, Protocol

from common.errors import RunError, describe_with_place
from common.inference.layout import Weights

Factory = Callable[[int], Any]  # Makes the object of the worker with this index. Must pickle.


class Pool(Protocol):
    def submit(self, worker: int, method: str, weights: Weights | None, *args: Any) -> None:
        """Calls `method(weights, *args)`, or `method(*args)` without weights. Does not wait."""

    def result(self, worker: int) -> Any:
        """The result of the worker's oldest call that has not been asked for."""

    def close(self) -> None: ...


class Host:
    """The worker's side. A failure comes back as a value, since not every exception pickles."""

    BUILD = "<build>"

    def call(self, method: str, *args: Any) -> tuple[Any, str | None]:
        try:
            if method != self.BUILD:
                return getattr(self._hosted, method)(*args), None
            factory, index = args
            self._hosted: Any = factory(index)
        except RunError as error:
            return None, str(error)
        except Exception as error:
            return None, describe_with_place(error)
        return None, None


def unwrap(worker: int, reply: tuple[Any, str | None]) -> Any:
    result, failure = reply
    if failure is not None:
        raise RunError(f"worker {worker} failed: {failure}")
    return result
