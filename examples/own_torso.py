"""Your own hidden layers: train with them, and save the network. python -m examples.own_torso

On the command line they are --torso=examples.own_torso:residual.
"""

import tempfile
from pathlib import Path

from keras import KerasTensor, layers


def residual(x: KerasTensor) -> KerasTensor:
    """A dense layer, and one pre-activation residual block."""
    x = layers.Dense(32)(layers.Flatten()(x))
    block = layers.Dense(32)(layers.LeakyReLU()(layers.LayerNormalization()(x)))
    return layers.LeakyReLU()(x + block)


def main(folder: Path) -> None:
    from common.trained import TrainedAgent
    from temporl import main as temporl

    torso, run = "examples.own_torso:residual", str(folder / "run")
    temporl.main(temporl.Config(env="CartPole-v1", torso=torso, training_steps=1000, run_dir=run))
    agent = TrainedAgent(run, torso=torso)  # A run folder never imports your code by itself.
    observation, _ = agent.make_env().reset(seed=0)
    print("Q-values at the start:", agent.predict(observation)["q"])
    agent.model.save(folder / "agent.keras")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
