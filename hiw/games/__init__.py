"""The paper's games. Importing this package registers them with Gymnasium."""

from hiw.games import blocks, key_door

key_door.register()
blocks.register()
