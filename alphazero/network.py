"""AlphaZero's network."""

import keras

from alphazero.config import Config
from common.envs.game import Game
from common.nets.initialisers import glorot
from common.nets.residual import Residual
from common.nets.torsos import scaled_pixels, users_torso
from common.randomness import stream


def build_network(config: Config, game: Game) -> keras.Model:
    """Maps an observation to the prior's logits, "policy", and to "value"."""
    rng, observation = stream(config.seed, "network"), keras.Input(game.spec.shape)
    parts = Residual(config.n_hidden_units, rng)  # For a game of two players.

    def dense(x: keras.KerasTensor, units: int, activation: str | None = None) -> keras.KerasTensor:
        return keras.layers.Dense(units, activation, kernel_initializer=glorot(rng))(x)

    if torso := users_torso(config, game.spec):
        x = torso(observation)
    elif config.players == 2:
        x = parts.stem(scaled_pixels(observation, game.spec), game.spec)
        x = parts.tower(x, config.n_hidden_layers)
    else:
        x = keras.layers.Flatten()(scaled_pixels(observation, game.spec))
        for _ in range(config.n_hidden_layers):
            x = dense(x, config.n_hidden_units, "elu")
    if config.players == 1:
        outputs = {"policy": dense(x, game.num_actions), "value": dense(x, 1)}
    else:
        # It starts at a draw. Random values can exceed any result, and mislead Gumbel search.
        value = keras.layers.Dense(1, kernel_initializer="zeros")(parts.head(x))
        value = keras.layers.Rescaling(config.value_scale)(value)
        outputs = {"policy": dense(parts.head(x), game.num_actions), "value": value}
    return keras.Model(observation, outputs)
