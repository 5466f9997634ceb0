from pathlib import Path

from setuptools import find_packages, setup

PACKAGES = ["common", "hiw", "temporl"]

setup(
    name="reference-rl",
    version="0.1.0",
    description="Faithful, fast and resumable Keras implementations of five RL papers",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=[*PACKAGES, *(f"{name}.*" for name in PACKAGES)]),
    install_requires=[
        "absl-py",
        "ale-py>=0.12",
        "filelock>=3.14",
        "gymnasium>=1.4",
        "h5py",
        "imageio-ffmpeg",
        "keras>=3.16",  # Batch Renorm.
        "llvmlite",
        "matplotlib",
        "numba",
        "numpy>=2",
        "opencv-python-headless",
        "pddl>=0.4",
        "psutil",
        "tensorboard",
        "tensorflow~=2.22.0",  # XLA aborts on a flag that its version lacks.
        "tqdm",
    ],
    extras_require={
        "ray": ["ray"],
        "box2d": ["gymnasium[box2d]"],
        "bench": ["sbx-rl", "stable-baselines3"],
        "dev": [
            "hypothesis",
            "mypy",
            "pytest",
            "ruff",
            "setuptools>=70.1",
            "types-psutil",
            "types-tqdm",
        ],
    },
    # On macOS and Windows, the default build/ would collide with Bazel's BUILD.
    options={"build": {"build_base": ".build"}},
)
