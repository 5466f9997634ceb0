"""Keeps a small run of a program, for later versions to open: python -m tests.freeze_fixture NAME

Make one when a program is first released, and never make it again.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from tests.programs import PROGRAMS

# Its networks have one size, which untrained copies and moments let the archive shrink from.
SMALLER = {"ddpg": {"agent": "DDPG", "start_timesteps": 50}}


def freeze(name):
    with tempfile.TemporaryDirectory() as parent:
        folder = PROGRAMS[name].train(
            Path(parent, name), use_tensorboard=False, **SMALLER.get(name, {})
        )
        for older in sorted(folder.glob("checkpoints/*"))[:-1]:
            older.unlink()
        with tarfile.open(
            Path(__file__).with_name("fixtures") / f"{name}.tar.xz", "x:xz"
        ) as archive:
            archive.add(folder, name)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        freeze(name)
