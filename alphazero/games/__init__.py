"""The papers' games. Importing this package registers them with Gymnasium."""

import gymnasium as gym

_LAKE = "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv"

for _id, _class, _horizon, _kwargs in (
    ("MazeTaxi-v0", "taxi:Taxi", None, {}),
    ("MazeTaxiEasy-v0", "taxi:Taxi", None, {"easy": True}),
    ("RiverSwim-v0", "rivers:RiverSwim", 10, {}),
    ("RiverSwimContinuous-v0", "rivers:ContinuousRiverSwim", None, {}),
    ("Cliff-v0", "rivers:Cliff", None, {}),
    ("RaceStrategy-v0", "race:Race", None, {}),
    ("Trading-v0", "trading:Trading", None, {}),
    ("SlipperyChain-v0", "chains:SlipperyChain", 1000, {}),
    ("GambleToy-v0", "chains:GambleToy", None, {}),
    ("NeedleChain-v0", "chains:NeedleChain", None, {}),
    ("NeedleChainOrdered-v0", "chains:NeedleChain", None, {"ordered": True}),
    ("SpreadToy-v0", "chains:SpreadToy", None, {}),
):
    gym.register(_id, f"{__name__}.{_class}", max_episode_steps=_horizon, kwargs=_kwargs)

for _version, _size in enumerate(("4x4", "8x8")):
    _lake = {"map_name": _size, "is_slippery": False}
    gym.register(f"FrozenLakeNotSlippery-v{_version}", _LAKE, kwargs=_lake)
