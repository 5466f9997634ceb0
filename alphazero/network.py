"""AlphaZero's network."""

import keras

from alphazero.config import Config
from common.envs.game import Game
from common.nets.initialisers import glorot
from common.nets.torsos import users_torso
from common.randomness import stream


def build_network(config: Config, game: Game) -> keras.Model:
    """Maps an observation to the prior's logits, "policy", and to "value"."""
    rng, observation = stream(config.seed, "network"), keras.Input(game.spec.shape)

    def dense(x: keras.KerasTensor, units: int, activation: str | None = None) -> keras.KerasTensor:
        return keras.layers.Dense(units, activation, kernel_initializer=glorot(rng))(x)

    if torso := users_torso(config, game.spec):
        x = torso(observation)
    else:
        is_bytes = game.spec.dtype == "uint8"
        x = keras.layers.Rescaling(1 / 255)(observation) if is_bytes else observation
        x = keras.layers.Flatten()(x)
        for _ in range(config.n_hidden_layers):
            x = dense(x, config.n_hidden_units, "elu")
    return keras.Model(observation, {"policy": dense(x, game.num_actions), "value": dense(x, 1)})
