"""Starting a run from the weights of another."""

import warnings
from collections.abc import Callable
from pathlib import Path

from common.errors import UsageError, describe
from common.run.checkpoint import check_weights_file
from common.run.folder import WEIGHTS_FILE
from common.run.record import read_record


def weights_file(source: str) -> Path:
    """What --load_model names: a run folder's latest weights, or a weights file within one."""
    path = Path(source).expanduser()
    return path if path.name.endswith(".weights.h5") else path / WEIGHTS_FILE


def load_start_weights(source: str, load: Callable[[Path], object], **expected: str | None) -> None:
    """Calls `load` on the weights of a run folder whose config.json has the `expected` values."""
    weights = weights_file(source)
    found = read_record(weights.parent, remedy="give --load_model a run folder of this program")
    for name, value in expected.items():
        if found.get(name) != value:
            raise UsageError(f"--load_model={source} has the {name} {found.get(name)}, not {value}")
    try:
        check_weights_file(weights)
        with warnings.catch_warnings(action="ignore"):  # Keras warns before it fails.
            load(weights)
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(
            f"the weights in --load_model={source} do not fit this game and these flags "
            f"({describe(error)[:160]})"
        ) from None
