from pathlib import Path

from setuptools import find_packages, setup

PACKAGES = ["alphazero", "common", "doublegum", "hiw", "muzero", "temporl"]

setup(
    name="reference-rl",
    version="0.3.0",
    description="Faithful, fast and resumable Keras implementations of five RL papers",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires="==3.14.*",  # TensorFlow and ale-py have no builds for 3.15 yet.
    classifiers=["Programming Language :: Python :: 3.14"],
    packages=find_packages(include=[*PACKAGES, *(f"{name}.*" for name in PACKAGES)]),
    package_data={name: ["py.typed"] for name in PACKAGES},
    install_requires=[
        "absl-py",
        "ale-py>=0.12",
        "filelock>=3.14",
        "gymnasium>=1.4",
        "h5py",
        "imageio-ffmpeg",
        "keras~=3.16.0",  # Batch Renorm is new in 3.16, and we read the private graph of layers.
        "llvmlite~=0.50.0",  # Our vector instructions are written in its IR.
        "matplotlib",
        "msgspec",  # Reads long records several times as fast as json.
        "numba~=0.68.0",  # We extend its private cache and code generator.
        "numpy>=2",
        "opencv-python-headless",
        "psutil",
        "pygame-ce",  # Draws the classic control games for videos.
        "scipy",
        "tensorboard",
        "tensorflow~=2.22.0",  # XLA aborts on a flag that its version lacks.
        "tensorflow-probability[tf]",
        "tqdm",
    ],
    extras_require={
        "and-cuda": ["tensorflow[and-cuda]"],
        "ray": ["ray"],
        "box2d": ["gymnasium[box2d]"],
        "mujoco": ["gymnasium[mujoco]"],
        "pettingzoo": ["pettingzoo>=1.28", "chess"],
        "bench": ["flax", "mctx", "open_spiel", "sbx-rl", "stable-baselines3"],
        "dev": [
            "hypothesis",
            "mypy",
            "pettingzoo>=1.28",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
            "types-psutil",
            "types-tqdm",
        ],
    },
    # How `common.evaluate` gets from the program that a run folder names to its code.
    entry_points={
        "reference_rl.programs": [
            "alphazero.main = alphazero.playback:PLAYBACK",
            "alphazero.baselines.gpomdp = alphazero.baselines.playback:GPOMDP",
            "alphazero.baselines.trpo = alphazero.baselines.playback:TRPO",
            "alphazero.baselines.uncertainty = alphazero.baselines.playback:UNCERTAINTY",
            "doublegum.continuous = doublegum.playback:CONTINUOUS",
            "doublegum.main = doublegum.playback:DISCRETE",
            "hiw.main = hiw.playback:PLAYBACK",
            "muzero.main = muzero.playback:PLAYBACK",
            "temporl.continuous = temporl.playback:CONTINUOUS",
            "temporl.main = temporl.playback:DEEP",
            "temporl.tabular = temporl.playback:TABULAR",
        ],
        "reference_rl.opponents": ["uct = alphazero.opponent:make_uct"],
    },
    # On macOS and Windows, the default build/ would collide with Bazel's BUILD.
    options={"build": {"build_base": ".build"}},
)
