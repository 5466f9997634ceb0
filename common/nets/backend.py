"""Starts TensorFlow quietly, with a fixed number of threads and none of the machine's settings."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common.errors import UsageError
from common.run import console

# XLA compiles only small networks here, for which waking another thread doubles an update's time.
_XLA_ON_ONE_THREAD = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_enable_concurrency_optimized_scheduler=false "
    "--xla_cpu_experimental_ynn_fusion_type="
)
_NVIDIA_DRIVER = Path("/dev/nvidiactl")


def start_tensorflow(threads: int | None, splits_ops: bool = False, quiet: bool = False) -> None:
    """Call this before importing any module that imports TensorFlow or Keras.

    Args:
      threads: None when nothing will be trained, and so their number does not matter.
      splits_ops: shares each op between even two threads, which pays for large convolutions.
      quiet: prints nothing, as befits a worker. Otherwise a run's summary gets its device line.
    """
    reports = threads is not None and not quiet
    expects_gpu = reports and _has_nvidia_gpu()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ["XLA_FLAGS"] = _with_our_xla_flags(os.environ.get("XLA_FLAGS", ""))
    # TensorFlow's own warnings say why it cannot use a GPU.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1" if expects_gpu else "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")  # Reuses its large buffers.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with contextlib.nullcontext() if expects_gpu else _native_stderr_muted():
        with _keras_settings_hidden():
            import keras
            import tensorflow as tf

        _reset_keras(keras)
        tf.get_logger().setLevel("ERROR")
        gpus = tf.config.get_visible_devices("GPU")  # Looks for them, noisily.
        # Otherwise two ops side by side beat one on two threads: an update has independent passes.
        within_an_op = threads if threads and (splits_ops or threads > 2) else 1
        with contextlib.suppress(RuntimeError):  # Raised if TensorFlow has already run an op.
            tf.config.threading.set_intra_op_parallelism_threads(within_an_op)
            tf.config.threading.set_inter_op_parallelism_threads(min(threads or 2, 2))
        if tf.config.list_logical_devices("GPU"):
            tf.config.experimental.enable_op_determinism()
    if not reports or threads is None:
        return
    device = "CPU"
    if gpus:
        details = tf.config.experimental.get_device_details(gpus[0])
        device = f"GPU ({details.get('device_name', gpus[0].name)})"
    console.say(f"Device    {device}, {threads} thread{'s' * (threads > 1)}")
    if expects_gpu and not gpus:
        console.warn(
            "TensorFlow cannot use this machine's NVIDIA GPU, so the run trains on the CPU; if its "
            'CUDA libraries are missing, install them with pip install "tensorflow[and-cuda]"'
        )
    if tf.config.threading.get_intra_op_parallelism_threads() != within_an_op:
        console.warn(
            f"TensorFlow is already running, so it cannot use this run's {threads} thread(s); "
            "results may differ in the last digits from those of a new process"
        )


def import_distributions() -> Any:
    """Those of tensorflow-probability, which takes seconds to load and so only where it is used."""
    if "tensorflow_probability" not in sys.modules:
        with _keras_settings_hidden():  # It brings the older Keras, which reads them too.
            importlib.import_module("tensorflow_probability")
    return sys.modules["tensorflow_probability"].distributions


def _has_nvidia_gpu() -> bool:
    return _NVIDIA_DRIVER.exists() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _with_our_xla_flags(given: str) -> str:
    """Of two values for one flag the later counts, so ours decide how results are rounded."""
    if os.path.isfile(given):  # XLA also takes the name of a file of flags.
        given = Path(given).read_text()
    return given if given.endswith(_XLA_ON_ONE_THREAD) else f"{given} {_XLA_ON_ONE_THREAD}".strip()


@contextlib.contextmanager
def _keras_settings_hidden() -> Iterator[None]:
    """Keras reads keras.json and the KERAS_* variables once, when it is imported."""
    names = [name for name in os.environ if name.startswith("KERAS_") and name != "KERAS_BACKEND"]
    hidden = {name: os.environ.pop(name) for name in names}
    os.environ["KERAS_HOME"] = os.path.join(os.devnull, "keras")
    try:
        yield
    finally:
        del os.environ["KERAS_HOME"]
        os.environ.update(hidden)


def _reset_keras(keras: Any) -> None:
    """The user's own code may have imported Keras first, with the machine's settings."""
    if (backend := keras.config.backend()) != "tensorflow":
        raise UsageError(
            f"Keras was imported with its {backend} backend; set KERAS_BACKEND=tensorflow first"
        )
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")
    keras.config.set_epsilon(1e-7)
    keras.config.set_image_data_format("channels_last")


@contextlib.contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """TensorFlow's C++ side writes to descriptor 2 before it reads its log level."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as null:
            os.dup2(null.fileno(), 2)
            yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)
