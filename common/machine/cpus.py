"""How many cores and how much memory this process may use."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_PROC = Path("/proc/self")


def usable_cpus() -> int:
    """The cores that `taskset`, SLURM or `docker --cpus` allow. A part of a core counts as one."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for folder in _control_groups("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> int:
    """The machine's memory in bytes, or the job's limit (`--mem`, `docker --memory`) if lower."""
    limits = [psutil.virtual_memory().total]
    for folder in _control_groups("memory"):
        limits += _numbers(folder, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def learner_threads(actors: int, most: int = 4) -> int:
    """The cores that the actors leave. Small networks gain nothing from more than a few."""
    return max(1, min(usable_cpus() - actors, most))


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux control group and its ancestors, whose limits hold too.

    Version 1 has a tree for each controller. Version 2 has one tree, and names no controller.
    """
    groups = {
        name: PurePosixPath(group)
        for names, group in re.findall(r"^\d+:([^:\n]*):(.*)$", _read(_PROC / "cgroup"), re.M)
        for name in names.split(",")
    }
    mounts = r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$"
    for root, mount_point, version, options in re.findall(mounts, _read(_PROC / "mountinfo"), re.M):
        if version == "cgroup" and controller not in options.split(","):
            continue
        group = groups.get(controller if version == "cgroup" else "")
        root = _unescape(root)  # A container mounts only its own part of the tree.
        if group is not None and group.is_relative_to(root):
            inside = group.relative_to(root)
            yield from (Path(_unescape(mount_point), path) for path in (inside, *inside.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist, without "max" and -1, which mean no limit."""
    return [int(word) for name in names for word in _read(folder / name).split() if word.isdigit()]


def _unescape(path: str) -> str:
    """The mount table writes spaces and backslashes as octal codes."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
