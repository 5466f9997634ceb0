import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.errors import UsageError
from common.replay import Replay, frame_bytes


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 12), st.integers(1, 4))
def test_stacks_equal_those_of_a_list_that_copies_them(lengths, capacity, history):
    spec = ObservationSpec((1, 1, 2), np.dtype(np.uint8), history)
    replay, items = Replay(capacity, spec, {"label": ()}), []
    for episode, length in enumerate(lengths):
        frames = [np.array([[[episode, t]]], np.uint8) for t in range(length)]
        replay.add_episode(frames, label=np.arange(length) + len(items))
        for t in range(length):
            stack = [[episode, max(t - age, 0)] for age in reversed(range(history))]
            items.append((len(items), np.ravel(stack).tolist()))
        restored = Replay(capacity, spec, {"label": ()})
        restored.set_state(replay.get_state())
        replay = restored
        batch = replay.sample(len(replay), np.random.default_rng(0))
        drawn = zip(batch["label"], batch["observation"][:, 0, 0].tolist(), strict=True)
        assert sorted(drawn) == items[-capacity:]


def test_each_frame_is_stored_once_as_bytes():
    spec = ObservationSpec((84, 84, 1), np.dtype(np.uint8), 4)
    replay = Replay(100, spec, {})
    replay.add_episode([np.zeros(spec.frame_shape, np.uint8)] * 500)
    assert sum(array.nbytes for array in replay.get_state()["arrays"]) < 104 * 84 * 84
    with pytest.raises(UsageError, match="lower --capacity"):
        frame_bytes(spec, 10**12, "capacity")
