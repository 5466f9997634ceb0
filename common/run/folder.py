"""The run folder: one writer, one set of settings, and files that are replaced whole."""

import contextlib
import dataclasses
import errno
import importlib.metadata
import json
import os
import platform
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock

from common.config import BaseConfig, settings_of
from common.errors import RunError, UsageError
from common.run import checkpoint, console

FORMAT_VERSION = 1
CHECKPOINTS_KEPT = 2
CONFIG_FILE = "config.json"
METRICS_FILE = "metrics.jsonl"
WEIGHTS_FILE = "model.weights.h5"
BEST_WEIGHTS_FILE = "best.weights.h5"
_LIBRARIES = ("tensorflow", "keras", "numpy", "gymnasium", "ale-py", "h5py")
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
_TRAINING_OUTPUTS = (METRICS_FILE, WEIGHTS_FILE, "checkpoints")


@contextlib.contextmanager
def claim(program: str, config: BaseConfig) -> Iterator[Path]:
    """Makes the folder that `config` names, or a new one, and keeps other processes out of it."""
    path = Path(config.run_dir).expanduser() if config.run_dir else _new_name(program, config)
    made = [folder for folder in (path, *path.parents) if not os.path.lexists(folder)]
    lock = filelock.FileLock(path / ".lock", blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise UsageError(
            f"another process is running in {path}; stop it or choose another --run_dir"
        ) from None
    except OSError as error:
        raise UsageError(
            f"cannot write to {path}: {error.strerror}; choose another --run_dir"
        ) from None
    try:
        yield path
    finally:
        if not (path / CONFIG_FILE).exists():  # The run was refused, or stopped, before it began.
            with contextlib.suppress(OSError):
                (path / ".lock").unlink()
                for folder in made:
                    folder.rmdir()
        lock.release()


@contextlib.contextmanager
def disk_faults_reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_FAULTS:
            raise
        raise RunError(
            f"cannot write to {folder}: {os.strerror(error.errno)}; "
            "mend that, then run the same command again"
        ) from error


def read_record(folder: Path, remedy: str = "name a run folder") -> dict[str, Any]:
    """A run's config.json."""
    try:
        record = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8-sig"))
        _, version, _ = (record[key] for key in ("program", "format_version", "threads"))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise UsageError(f"{folder / CONFIG_FILE} does not describe a run; {remedy}") from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{folder} has format {version}; open it with a newer release")
    return record


def _new_name(program: str, config: BaseConfig) -> Path:
    parts = [program.removesuffix(".main"), getattr(config, "env", ""), f"s{config.seed}"]
    label = re.sub(r"[^\w-]+", "-", "_".join(filter(None, parts)), flags=re.ASCII)[:100]
    return Path("runs") / f"{label}_{time.strftime('%Y%m%d-%H%M%S')}_{secrets.token_hex(3)}"


class RunFolder:
    """A claimed folder that holds a new run, or an earlier one with the same settings."""

    def __init__(
        self,
        path: Path,
        program: str,
        config: BaseConfig,
        threads: int,
        outputs: Sequence[str] = _TRAINING_OUTPUTS,
    ) -> None:
        self.path = path
        self._config_file = path / CONFIG_FILE
        self._checkpoints = path / "checkpoints"
        self._record = {
            "program": program,
            "format_version": FORMAT_VERSION,
            **dataclasses.asdict(config),
            "threads": threads,
            "versions": {
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in _LIBRARIES},
            },
        }
        del self._record["run_dir"]  # The folder may move.
        if self._config_file.exists():
            self._record["threads"] = self._check_earlier_run(config)["threads"]
        elif in_the_way := [name for name in outputs if (path / name).exists()]:
            raise UsageError(
                f"{path} holds {in_the_way[0]} but no config.json; choose another --run_dir"
            )

    @property
    def threads(self) -> int:
        """TensorFlow's thread count. It affects rounding, so a resumed run keeps it."""
        return self._record["threads"]

    @property
    def has_begun(self) -> bool:
        return bool(self._list_checkpoints())

    def write_config(self, finished: bool = True) -> None:
        text = json.dumps(self._record | {"finished": finished}, indent=2) + "\n"
        self.write(CONFIG_FILE, lambda aside: aside.write_text(text, encoding="utf-8"))

    def load(self) -> checkpoint.State | None:
        """The newest checkpoint that is whole, or None if the run has not begun."""
        damaged: list[Path] = []
        for path in reversed(self._list_checkpoints()):
            try:
                state = checkpoint.read(path)
            except checkpoint.DamagedCheckpoint:
                damaged.append(path)
                continue
            for bad in damaged:
                console.warn(f"checkpoint {bad} is damaged; falling back to {path.name}")
                bad.replace(bad.with_suffix(".damaged"))
            return state
        metrics = self.path / METRICS_FILE
        if damaged or (metrics.exists() and metrics.stat().st_size):
            raise RunError(
                f"every checkpoint in {self._checkpoints} is damaged or missing; "
                "restore one, or choose another --run_dir to start again"
            )
        return None

    def save(self, state: checkpoint.State) -> None:
        earlier = self._list_checkpoints()
        number = int(earlier[-1].stem) + 1 if earlier else 0
        self.write(f"checkpoints/{number:06d}.h5", lambda aside: checkpoint.write(aside, state))
        for old in earlier[: 1 - CHECKPOINTS_KEPT]:
            old.unlink()

    def write(self, name: str, write: Callable[[Path], object]) -> None:
        """Replaces the file `name` by what `write` puts at the path that it is given."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        aside = self.path / (".partial" + "".join(path.suffixes))  # Keras insists on the ending.
        try:  # Aside and renamed, so that a kill leaves the old file or the new one.
            write(aside)
            with aside.open("r+b") as file:
                os.fsync(file.fileno())
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)

    def _list_checkpoints(self) -> list[Path]:
        numbered = [path for path in self._checkpoints.glob("*.h5") if path.stem.isdecimal()]
        return sorted(numbered, key=lambda path: int(path.stem))

    def _check_earlier_run(self, config: BaseConfig) -> dict[str, Any]:
        earlier = read_record(self.path, remedy="choose another --run_dir")
        if (program := earlier["program"]) != self._record["program"]:
            raise UsageError(f"{self.path} holds a run of {program}; choose another --run_dir")
        changes = [
            f"--{name}={json.dumps(was)} (now {json.dumps(self._record[name])})"
            for name, setting in settings_of(type(config)).items()
            # A setting newer than the run has the default, which is the old behaviour.
            if not setting.may_change
            and json.dumps(was := earlier.get(name, setting.default), sort_keys=True)
            != json.dumps(self._record[name], sort_keys=True)
        ]
        if changes:
            raise UsageError(
                f"{self.path} was started with {', '.join(changes)}; "
                "repeat those settings to resume it, or choose another --run_dir"
            )
        return earlier
