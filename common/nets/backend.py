"""Starts TensorFlow quietly, with a fixed number of threads."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from common.run import console

# XLA compiles only small networks here, for which waking another thread doubles an update's time.
_XLA_ON_ONE_THREAD = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_enable_concurrency_optimized_scheduler=false "
    "--xla_cpu_experimental_ynn_fusion_type="
)


def start_tensorflow(threads: int | None, splits_ops: bool = False) -> None:
    """Call this before importing any module that imports TensorFlow or Keras.

    `threads` is None when nothing will be trained, and so their number does not matter.
    `splits_ops` shares each op between even two threads, which pays for large convolutions.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")  # Reuses its large buffers.
    os.environ.setdefault("XLA_FLAGS", _XLA_ON_ONE_THREAD)
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with _native_stderr_muted():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        if threads is None:
            tf.config.list_physical_devices()  # Looks for GPUs, noisily.
            return
        # Otherwise two ops side by side beat one on two threads: an update has independent passes.
        within_an_op = threads if splits_ops or threads > 2 else 1
        with contextlib.suppress(RuntimeError):  # Raised if TensorFlow has already run an op.
            tf.config.threading.set_intra_op_parallelism_threads(within_an_op)
            tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
        if tf.config.list_logical_devices("GPU"):
            tf.config.experimental.enable_op_determinism()
    if tf.config.threading.get_intra_op_parallelism_threads() != within_an_op:
        console.warn(
            f"TensorFlow is already running, so it cannot use this run's {threads} thread(s); "
            "results may differ in the last digits from those of a new process"
        )


def import_distributions() -> Any:
    """Those of tensorflow-probability, which takes seconds to load and so only where it is used."""
    import tensorflow_probability as tfp

    return tfp.distributions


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
