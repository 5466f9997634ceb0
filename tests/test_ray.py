"""The actors on a real Ray cluster, which this test starts in a network namespace of its own.

A starting head node asks cloud metadata addresses about its machine unless it finds
~/ray_bootstrap_config.yaml. So it gets that file, and a network with nothing but loopback.
"""

import fcntl
import importlib.util
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests import runs
from tests.programs import GAME, PROGRAMS

ADDRESS = "127.0.0.1:6379"
SETTINGS = {
    "env": "GE_MazeKeyDoor-v2",
    "workers": 2,
    "max_episode_steps": 15,
    "batch_size": 4,
    "replay_min_transitions": 4,
    "model_dense_units": 16,
}
OTHERS = ("alphazero", "particles", "uncertainty", "muzero")
# The process namespace ends every part of Ray when the test's own process there ends.
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def can_isolate():
    return shutil.which("unshare") and subprocess.run([*UNSHARE, "true"]).returncode == 0


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the extra `ray`")
@pytest.mark.skipif(not can_isolate(), reason="cannot make a network namespace")
@pytest.mark.parametrize(
    "name", ["hiw", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
)
def test_a_run_on_ray_equals_one_on_local_workers(name, tmp_path):
    with tempfile.TemporaryDirectory() as home:  # Short, as Ray's socket paths have to be.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        inside = [*UNSHARE, sys.executable, "-m", __name__, name, tmp_path]
        subprocess.run(inside, cwd=runs.ROOT, env=environment, check=True, timeout=400)
    runs.assert_same_run(tmp_path / "ray", tmp_path / "local")


def bring_up_loopback():
    set_flags, up = 0x8914, 0x1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def train_inside_the_namespace(name, folder):
    assert os.getpid() == 1
    links = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not links, "the namespace has a route to somewhere"
    bring_up_loopback()

    program = PROGRAMS[name]
    settings, length = program.settings | {"env": GAME, "workers": 2}, program.length
    if name == "hiw":
        settings, length = SETTINGS, 2500

    def train(place, length, **more):
        more |= {program.length_flag: length, "run_dir": folder / place}
        return runs.execute(program.module, **settings, **more)

    refused = train("ray", 1, ray_address=ADDRESS)
    assert refused.returncode == 2 and "no Ray cluster answers" in refused.stderr
    assert not (folder / "ray").exists()

    head = "start --head --port=6379 --num-cpus=2 --include-dashboard=false --disable-usage-stats"
    ray = Path(sys.executable).with_name("ray")
    subprocess.run([ray, "get-auth-token", "--generate"], check=True, capture_output=True)
    subprocess.run([ray, *head.split(), "--object-store-memory=200000000"], check=True)
    # The run moves from this machine to the cluster part way. Its reference is unbroken, but for
    # the other programs, where a schedule may keep the length of the first launch.
    stages = [length // 3, length]
    for result in (
        *(train("local", stage) for stage in ([length] if name == "hiw" else stages)),
        train("ray", stages[0]),
        train("ray", length, ray_address=ADDRESS),
    ):
        assert result.returncode == 0, result.stderr
    assert "Resuming" in result.stdout and not result.stderr, result.stderr


if __name__ == "__main__":
    train_inside_the_namespace(sys.argv[1], Path(sys.argv[2]))
