import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.envs.observations import ObservationSpec
from common.errors import UsageError
from common.learning.replay import FrameStore
from common.machine.limits import frame_bytes
from hiw.replay import Replay


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=6),
    st.integers(1, 12),
    st.integers(1, 4),
    st.booleans(),
)
def test_stacks_equal_those_of_a_list_that_copies_them(lengths, capacity, history, pad_zeros):
    spec = ObservationSpec((1, 1, 2), np.dtype(np.uint8), history, pad_zeros)
    replay, items = Replay(capacity, spec, 1), []
    for episode, length in enumerate(lengths, start=1):
        frames = np.array([[[[episode, t]]] for t in range(length)], np.uint8)
        replay.add_episode(frames, np.ones((length, 1)), np.arange(length) + len(items))
        padding = [0, 0] if pad_zeros else [episode, 0]
        for t in range(length):
            stack = [[episode, s] if s >= 0 else padding for s in range(t + 1 - history, t + 1)]
            items.append((len(items), np.ravel(stack).tolist()))
        restored = Replay(capacity, spec, 1)
        restored.set_state(replay.get_state())
        replay = restored
        observations, _, labels = replay.sample(len(replay), np.random.default_rng(0))
        assert sorted(zip(labels, observations[:, 0, 0].tolist(), strict=True)) == items[-capacity:]


def test_only_the_frames_in_use_take_memory():
    spec = ObservationSpec((84, 84, 1), np.dtype(np.uint8), 4)
    store = FrameStore(spec, most=1000)
    for _ in range(3000):
        store.release_before(store.add(np.zeros(spec.frame_shape, np.uint8), first=False) - 99)
    assert store.get_state()["frames"].nbytes == 104 * 84 * 84
    with pytest.raises(UsageError, match="lower --capacity"):
        frame_bytes(spec, 10**12, "capacity")
