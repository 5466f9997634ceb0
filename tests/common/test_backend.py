import json
import os
import subprocess
import sys
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from common.nets import backend
from common.nets.backend import start_tensorflow
from common.nets.graph import Graph
from tests import runs


def test_a_sum_of_huge_tensors_runs_on_one_thread():
    add = Graph(
        lambda x: [tf.add_n([tf.square(x), tf.abs(x), tf.floor(x)])], [tf.TensorSpec([2**24])]
    )
    assert (add(np.full(2**24, -1.5, np.float32))[0] == 2.25 + 1.5 - 2).all()


def test_loops_and_branches_run_on_one_thread():
    def collatz(n):
        def step(n, count):
            return tf.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + 1

        return [tf.while_loop(lambda n, _: n > 1, step, (n, 0))[1]]

    assert Graph(collatz, [tf.TensorSpec([], "int32")])(27) == [111]


def test_the_users_xla_flags_are_kept_before_ours(monkeypatch, tmp_path):
    ours, theirs = os.environ["XLA_FLAGS"].split()[-3:], "--xla_gpu_cuda_data_dir=/x"
    (tmp_path / "flags").write_text(theirs + "\n")
    for given in (theirs, str(tmp_path / "flags")):
        monkeypatch.setenv("XLA_FLAGS", given)
        start_tensorflow(None)
        start_tensorflow(None)
        assert os.environ["XLA_FLAGS"].split() == [theirs, *ours]


def test_keras_json_and_keras_variables_have_no_effect(tmp_path):
    settings = {"image_data_format": "channels_first", "floatx": "float64", "epsilon": 1}
    (tmp_path / ".keras").mkdir()
    (tmp_path / ".keras" / "keras.json").write_text(json.dumps(settings))
    variables = {"KERAS_BACKEND": "torch", "KERAS_NNX_ENABLED": "1", "KERAS_MAX_EPOCHS": "x"}
    code = (
        "from common.nets.backend import start_tensorflow; start_tensorflow(2); import keras, os;"
        "y = keras.layers.Conv2D(5, 3)(keras.Input((9, 8, 4)));"
        "print(y.shape, y.dtype, keras.config.epsilon(), os.environ['KERAS_MAX_EPOCHS'])"
    )
    environment = os.environ | variables | {"HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, cwd=runs.ROOT, capture_output=True, text=True
    )
    lines = ["Device    CPU, 2 threads", "(None, 7, 6, 5) float32 1e-07 x"]
    assert (done.stdout.splitlines(), done.stderr) == (lines, "")


def test_settings_that_keras_has_already_read_are_undone():
    keras.config.set_floatx("float64")
    keras.config.set_image_data_format("channels_first")
    start_tensorflow(None)
    y = keras.layers.Conv2D(5, 3)(keras.Input((9, 8, 4)))
    assert (y.shape, y.dtype) == ((None, 7, 6, 5), "float32")


@pytest.mark.parametrize("usable", [False, True])
def test_a_gpu_is_named_or_its_trouble_is_shown(usable, monkeypatch, tmp_path, capfd):
    def look(kind):
        os.write(2, b"" if usable else b"Cannot dlopen some GPU libraries\n")
        return [SimpleNamespace(name="GPU:0")] * usable

    monkeypatch.setattr(backend, "_NVIDIA_DRIVER", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tf.config, "get_visible_devices", look)
    details = {"device_name": "A100"}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: details)
    start_tensorflow(1)
    out, err = capfd.readouterr()
    assert out == f"Device    {'GPU (A100)' if usable else 'CPU'}, 1 thread\n"
    assert ("Cannot dlopen" in err) == ("and-cuda" in err) == (not usable)
