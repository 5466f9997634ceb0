"""Starting a run from the weights of another."""

import json
from collections.abc import Callable
from pathlib import Path

from common.errors import UsageError, describe
from common.run.folder import WEIGHTS_FILE


def load_start_weights(source: str, load: Callable[[Path], object], **expected: str) -> None:
    """Calls `load` on the weights of a run folder whose config.json has the `expected` values."""
    folder = Path(source).expanduser()
    folder = folder.parent if folder.name == WEIGHTS_FILE else folder
    try:
        record = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
        found = {name: record[name] for name in expected}
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(f"--load_model={source} is not a run folder of this program") from None
    for name, value in expected.items():
        if found[name] != value:
            raise UsageError(f"--load_model={source} has the {name} {found[name]}, not {value}")
    try:
        load(folder / WEIGHTS_FILE)
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(
            f"the weights in --load_model={source} do not fit this game and these flags "
            f"({describe(error)[:160]})"
        ) from None
