"""Board games for two players. Importing this package registers them with Gymnasium."""

import gymnasium as gym

gym.register("TicTacToe-v0", f"{__name__}.in_a_row:TicTacToe", max_episode_steps=9)
gym.register("ConnectFour-v0", f"{__name__}.in_a_row:ConnectFour", max_episode_steps=42)
