import numpy as np
import pytest
import tensorflow as tf

from hiw.pipeline import UpdatePipeline


@pytest.mark.parametrize("lead", [0, 1, 4])
def test_updates_made_ahead_leave_no_trace(lead):
    total, data, expected = tf.Variable(0.0), [1.0], 0.0

    def step(x):
        total.assign(total / 2 + x)
        return {"total": total.read_value()}, []

    def draw(update):
        return [np.float32(data[0] + update)]

    updates = UpdatePipeline(step, draw, draw(0), [total], lead)
    for update in range(12):
        updates.start()
        expected = expected / 2 + data[0] + update
        assert updates.take()[0]["total"] == pytest.approx(expected)
        if update % 5 == 2:
            updates.settle()
            assert total.numpy() == pytest.approx(expected)
            data[0] += 100
    updates.close()
