"""Machines unlike the developer's: job limits, read-only installs and network file systems."""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numba
import psutil
import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from common.machine import compiled, cpus

ROOT = Path(__file__).parents[2]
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


LOOPS = """
import functools
from common.machine.compiled import compiled, kernel, vectorized

@compiled
def double(x):
    return 2 * x

@functools.partial(kernel, fastmath={"contract", "reassoc", "arcp"})
def quadruple(x):
    return double(double(x))

@functools.partial(vectorized, signatures=["f8(f8)"])
def halve(x):
    return x / 2
"""


@pytest.fixture
def load_loops(tmp_path, monkeypatch):
    """Gives a function that imports the loops afresh, as a new process would."""
    (tmp_path / "loops.py").write_text(LOOPS)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load():
        spec = importlib.util.spec_from_file_location("loops", tmp_path / "loops.py")
        monkeypatch.setitem(sys.modules, "loops", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module

    return load


def test_loops_run_where_no_cache_can_be_written(load_loops, tmp_path, monkeypatch):
    # A file in the place of each folder stops root too, which permissions do not.
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    loops = load_loops()
    assert (loops.quadruple(3), loops.halve(3)) == (12, 1.5)
    assert loops.quadruple.stats.cache_path is None


def test_loops_run_when_the_cache_is_lost_after_the_import(load_loops, tmp_path):
    loops = load_loops()
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    assert loops.double(3) == 6


def test_a_first_run_that_saves_in_the_middle_of_anothers_save_harms_neither(
    load_loops, monkeypatch
):
    first, second, replace = load_loops(), load_loops(), os.replace

    def let_the_second_run_in(*paths):
        monkeypatch.setattr(os, "replace", replace)
        second.double(0.25)
        replace(*paths)

    monkeypatch.setattr(os, "replace", let_the_second_run_in)
    first.double(3)
    later = load_loops().double
    assert (later(0.25), later(3)) == (0.5, 6)
    assert later.stats.cache_hits.total() == 2


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-999] + bytes(500) + data[-499:]],
    ids=["empty", "zeroed"],
)
def test_a_damaged_cache_is_replaced(load_loops, tmp_path, damage):
    load_loops().double(3)
    for path in (tmp_path / "__pycache__").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    for hits in (0, 1):
        double = load_loops().double
        assert (double(3), double.stats.cache_hits.total()) == (6, hits)


def test_an_edit_to_a_callee_reaches_its_caller(load_loops, tmp_path):
    assert load_loops().quadruple(1) == 4
    (tmp_path / "loops.py").write_text(LOOPS.replace("2 * x", "3 * x"))
    compiled._stamp.cache_clear()
    assert load_loops().quadruple(1) == 9


# Stands in for Python: it has the version and the file system that the test names, and its pip
# only takes a note.
FAKE_PYTHON = f"""#!{sys.executable} -S
import errno, fcntl, os, shutil, sys, time

def flock(descriptor, operation, flock=fcntl.flock):
    if os.environ["FILE_SYSTEM"] == "lockless":
        raise OSError(errno.ENOLCK, "No locks available")
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        os._exit(os.system("touch refused-by-nfs") + 1)
    flock(descriptor, operation)

match sys.argv[1:]:
    case ["-V"]:
        print("Python", os.environ["VERSION"])
    case ["-c", code]:
        fcntl.flock = flock
        exec(code)
    case ["-m", "venv", folder]:
        os.makedirs(folder + "/bin")
        shutil.copy(__file__, folder + "/bin/python")
    case ["-m", "pip", *_]:
        time.sleep(0.3)
        print("installed", file=open("notes", "a"))
"""


@pytest.fixture
def start_env_sh(tmp_path):
    (tmp_path / "run_scripts").mkdir()
    for name in ("run_scripts/env.sh", "setup.py", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path / name)
    (python := tmp_path / "python").write_text(FAKE_PYTHON)
    python.chmod(0o755)
    return lambda version, file_system: subprocess.Popen(
        ["run_scripts/env.sh", "cat", "notes"],
        env=os.environ | {"PYTHON": str(python), "VERSION": version, "FILE_SYSTEM": file_system},
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


@pytest.mark.parametrize("file_system", ["nfs", "lockless"])
def test_jobs_that_start_together_install_once(start_env_sh, tmp_path, file_system):
    jobs = [start_env_sh("3.14.4", file_system) for _ in range(3)]
    assert [job.communicate(timeout=60)[0] for job in jobs] == ["installed\n"] * 3
    assert not (tmp_path / "refused-by-nfs").exists()
    assert not (tmp_path / ".venv/lock.d").exists()


def test_an_environment_of_an_earlier_python_is_made_anew(start_env_sh, tmp_path):
    (earlier := tmp_path / ".venv/lib/python3.11").mkdir(parents=True)
    (tmp_path / ".venv/root").write_text(f"{tmp_path}\n")
    assert start_env_sh("3.14.0", "nfs").communicate(timeout=60)[0] == "installed\n"
    assert not earlier.exists()


def test_the_lock_of_a_killed_installation_expires(start_env_sh, tmp_path):
    (lock := tmp_path / ".venv/lock.d").mkdir(parents=True)
    os.utime(lock, (time.time() - 600,) * 2)
    assert start_env_sh("3.14.0", "lockless").communicate(timeout=60)[0] == "installed\n"


@pytest.mark.parametrize("version", ["3.13.9", "3.15.0", "3.140.0"])
def test_a_python_without_wheels_is_refused_before_anything_is_made(
    start_env_sh, tmp_path, version
):
    job = start_env_sh(version, "nfs")
    (line,) = job.communicate(timeout=60)[1].splitlines()
    assert job.returncode == 1 and version in line and "PYTHON=" in line
    assert not (tmp_path / ".venv").exists()


def test_the_pinned_versions_meet_the_bounds_and_private_parts_have_an_upper_one(monkeypatch):
    declared = {}
    monkeypatch.setattr("setuptools.setup", declared.update)
    runpy.run_path(str(ROOT / "setup.py"))
    pins = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.M))
    bounds = {r.name: r.specifier for r in map(Requirement, declared["install_requires"])}
    assert all(pins[name] in bound for name, bound in bounds.items())
    for name in ("keras", "llvmlite", "numba", "tensorflow"):
        major, minor, _ = pins[name].split(".")
        assert f"{major}.{int(minor) + 1}.0" not in bounds[name]
    pythons = SpecifierSet(declared["python_requires"])
    assert (ROOT / ".python-version").read_text().strip() in pythons and "3.15.0" not in pythons
    assert declared["extras_require"]["and-cuda"] == ["tensorflow[and-cuda]"]
