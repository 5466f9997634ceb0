"""The run folder: one writer, one set of settings, and files that are replaced whole."""

import contextlib
import errno
import importlib.metadata
import json
import math
import os
import platform
import re
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from common.config import BaseConfig, lengths_of
from common.errors import RunError, UsageError
from common.flags.settings import modules_of, recorded_settings, settings_of
from common.run import checkpoint, console
from common.run.record import CONFIG_FILE, FORMAT_VERSION, ORIGIN_FILE, Record, origin, read_record

CHECKPOINTS_KEPT = 2
METRICS_FILE = "metrics.jsonl"
UNREADABLE_FILE = "metrics.unreadable.txt"
TENSORBOARD_FOLDER = "tensorboard"
WEIGHTS_FILE = "model.weights.h5"
BEST_WEIGHTS_FILE = "best.weights.h5"
_LIBRARIES = ("tensorflow", "keras", "numpy", "gymnasium", "ale-py", "h5py")
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS)
_LOCK_FILE = ".lock"
_CHECKPOINT_NAME = re.compile(r"(\d{6}|[1-9]\d{6,})\.h5", re.ASCII)
TRAINING_OUTPUTS = (
    *(METRICS_FILE, UNREADABLE_FILE, WEIGHTS_FILE, BEST_WEIGHTS_FILE),
    *(TENSORBOARD_FOLDER, "checkpoints"),
)


@contextlib.contextmanager
def claim(program: str, config: BaseConfig) -> Iterator[Path]:
    """Makes the folder that `config` names, or a new one, and keeps other processes out of it."""
    path = Path(config.run_dir).expanduser() if config.run_dir else _new_name(program, config)
    made = [folder for folder in (path, *path.parents) if not os.path.lexists(folder)]
    lock = None
    try:
        lock = _lock(path)
        yield path
    finally:
        if not os.path.lexists(path / CONFIG_FILE):  # It was refused, or stopped, before it began.
            with contextlib.suppress(OSError):
                if lock is not None or made:
                    (path / _LOCK_FILE).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()
        if lock is not None:
            lock.release()


def _lock(folder: Path) -> filelock.BaseFileLock:
    lock: filelock.BaseFileLock = filelock.FileLock(folder / _LOCK_FILE, blocking=False)
    remedy = "stop it or choose another --run_dir"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            # A file that names its process serves as the lock. A dead one's is taken over.
            (folder / _LOCK_FILE).unlink(missing_ok=True)
            lock = filelock.SoftFileLock(folder / f"{_LOCK_FILE}.pid")
            remedy = f"stop it, or delete {lock.lock_file} if it was killed on another machine"
            lock.acquire(timeout=0.5)
    except filelock.Timeout:
        raise UsageError(f"another process is running in {folder}; {remedy}") from None
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}; choose another --run_dir"
        ) from None
    return lock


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
        outputs: Sequence[str] = TRAINING_OUTPUTS,
        protocol: Mapping[str, object] | None = None,
    ) -> None:
        self.path = path
        self._config_file = path / CONFIG_FILE
        self._checkpoints = path / "checkpoints"
        settings = {name: getattr(config, name) for name in settings_of(type(config))}
        self._modules = set().union(*modules_of(type(config), settings).values())
        self.needs_nothing_more = False  # Once its checkpoint has reached the length asked for.
        self._record: Record = {
            "program": program,
            "format_version": FORMAT_VERSION,
            **settings,
            "protocol": protocol,
            "threads": threads,
            "versions": {
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in _LIBRARIES},
            },
        }
        del self._record["run_dir"]  # The folder may move.
        if os.path.lexists(self._config_file):
            self._adopt_earlier_run(config)
        elif in_the_way := [name for name in outputs if _holds_something(path / name)]:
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

    def write_config(self, finished: bool = True, **progress: int) -> None:
        self._record |= {"finished": finished, **progress}
        text = json.dumps(self._record, indent=2) + "\n"
        self.write(CONFIG_FILE, lambda aside: aside.write_text(text, encoding="utf-8"))
        if self._modules:
            self.write(
                ORIGIN_FILE, lambda aside: aside.write_text(origin(self.path, self._modules))
            )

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
        if damaged:
            raise RunError(
                f"every checkpoint in {self._checkpoints} is damaged; "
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
        aside = path.with_name(".partial" + "".join(path.suffixes))  # Keras insists on the ending.
        aside.unlink(missing_ok=True)  # It could be a link to someone's file.
        try:  # Aside and renamed, so that a kill leaves the old file or the new one.
            write(aside)
            with aside.open("r+b") as file:
                os.fsync(file.fileno())
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)

    def _list_checkpoints(self) -> list[Path]:
        numbered = [p for p in self._checkpoints.glob("*.h5") if _CHECKPOINT_NAME.fullmatch(p.name)]
        return sorted(numbered, key=lambda path: int(path.stem))

    def _adopt_earlier_run(self, config: BaseConfig) -> None:
        record = read_record(self.path, remedy="choose another --run_dir")
        if (program := record["program"]) != self._record["program"]:
            raise UsageError(f"{self.path} holds a run of {program}; choose another --run_dir")
        earlier = recorded_settings(type(config), record)
        changes = [
            f"--{name}={json.dumps(earlier[name])} (now {json.dumps(self._record[name])})"
            for name in settings_of(type(config))
            if not config.may_change(name) and earlier[name] != self._record[name]
        ]
        if changes:
            raise UsageError(
                f"{self.path} was started with {', '.join(changes)}; "
                "leave those flags out to resume it, or choose another --run_dir"
            )
        trained = (WEIGHTS_FILE, BEST_WEIGHTS_FILE, METRICS_FILE)
        if not self.has_begun and any(_holds_something(self.path / name) for name in trained):
            raise UsageError(
                f"{self.path} has no checkpoint to resume from; to go on from its weights, choose "
                f"another --run_dir and add --load_model={shlex.quote(str(self.path))}"
            )
        self._record["threads"] = record["threads"]
        self.needs_nothing_more = bool(record.get("finished")) or is_shorter(config, earlier)


def is_shorter(config: BaseConfig, earlier: Record) -> bool:
    """Whether it asks for a shorter run than the `earlier` settings did."""
    pairs = ((length, earlier[name]) for name, length in lengths_of(config).items())
    return any((now or math.inf) < (then or math.inf) for now, then in pairs)


def _holds_something(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists() and path.stat().st_size > 0
