"""Machines unlike the developer's: job limits, read-only installs and network file systems."""

import os

import psutil
import pytest

from common import cpus

V2 = ("0::/slurm/job 7/task", "/ {}/v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate")
V1 = (
    "5:cpuset:/\n4:memory:/job/task\n3:cpu,cpuacct:/job/task\n0::/",
    "/ {0}/cpuset rw - cgroup cgroup rw,cpuset\n/ {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "/ {0}/memory rw - cgroup cgroup rw,memory",
)
DOCKER_V1 = ("3:cpu,memory:/docker/a b", r"/docker/a\040b {}/both ro - cgroup none rw,cpu,memory")
HOST_CORES, HOST_MEMORY = 64, psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("layout", "files", "cores", "memory"),
    [
        (V2, {"v2/slurm/job 7/task/cpu.max": "150000 100000"}, 2, HOST_MEMORY),
        (V2, {"v2/cpu.max": "10000 100000", "v2/memory.max": "max"}, 1, HOST_MEMORY),
        (V2, {"v2/cpu.max": "max 100000", "v2/slurm/other/memory.max": "1"}, 64, HOST_MEMORY),
        (
            V2,
            {
                "v2/slurm/cpu.max": "150000 50000",
                "v2/slurm/job 7/cpu.max": "800000 100000",
                "v2/slurm/job 7/memory.max": "4096",
                "v2/slurm/job 7/task/memory.max": "8192",
            },
            3,
            4096,
        ),
        (
            V1,
            {
                "cpu/job/cpu.cfs_quota_us": "400000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "cpu/job/task/cpu.cfs_quota_us": "-1",
                "cpu/job/task/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": "8192",
                "memory/job/task/memory.limit_in_bytes": "9223372036854771712",
            },
            4,
            8192,
        ),
        (DOCKER_V1, {"both/memory.limit_in_bytes": "4096"}, 64, 4096),
        (None, {}, 64, HOST_MEMORY),  # macOS and Windows have no control groups.
    ],
)
def test_the_tightest_limit_of_the_job_and_its_ancestors_holds(
    layout, files, cores, memory, tmp_path, monkeypatch
):
    if layout:
        mounts = [f"30 20 0:30 {line}" for line in layout[1].format(tmp_path).split("\n")]
        files = files | {"cgroup": layout[0], "mountinfo": "\n".join(mounts)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cpus, "_PROC", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(HOST_CORES), raising=False)
    assert (cpus.usable_cpus(), cpus.usable_memory()) == (cores, memory)
