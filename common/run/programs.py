"""The installed training programs. A run folder's word is only ever looked up among these."""

import importlib
import importlib.metadata
from typing import Any

GROUP = "reference_rl.programs"


def installed() -> importlib.metadata.EntryPoints:
    """Each is named as its program's module, and loads a `common.play.Playback`."""
    return importlib.metadata.entry_points(group=GROUP)


def config_class(program: str) -> Any:
    return importlib.import_module(program).Config
