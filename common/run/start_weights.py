"""Starting a run from the weights of another."""

from collections.abc import Callable
from pathlib import Path

from common.errors import UsageError, describe
from common.run.folder import WEIGHTS_FILE, read_record


def load_start_weights(source: str, load: Callable[[Path], object], **expected: str) -> None:
    """Calls `load` on the weights of a run folder whose config.json has the `expected` values."""
    folder = Path(source).expanduser()
    folder = folder.parent if folder.name == WEIGHTS_FILE else folder
    found = read_record(folder, remedy="give --load_model a run folder of this program")
    for name, value in expected.items():
        if found.get(name) != value:
            raise UsageError(f"--load_model={source} has the {name} {found.get(name)}, not {value}")
    try:
        load(folder / WEIGHTS_FILE)
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(
            f"the weights in --load_model={source} do not fit this game and these flags "
            f"({describe(error)[:160]})"
        ) from None
