"""`TrainedAgent.model` and `predict`."""

import subprocess
import sys

import keras
import numpy as np
import pytest
from gymnasium.spaces import Box

from common.envs.observations import FrameEncoder
from common.errors import UsageError
from common.nets.encoding import with_encoder
from common.trained import TrainedAgent
from tests.programs import GAME, PROGRAMS

OUTPUTS = {
    "hiw": {"hidden", "policy", "value"},
    "alphazero": {"policy", "value"},
    "trpo": {"logits", "value"},
    "gpomdp": {"logits"},
    "uncertainty": {"z"},
    "temporl": {"q", "skip"},
    "ddpg": {"action", "q", "skip"},
    "muzero": {"state", "policy", "value"},
    "doublegum": {"q", "sigma"},
    "td3": {"action", "q"},
}
BOXES = [
    Box(-1, 1, (3,), np.float64),
    Box(-1, 1, ()),
    Box(0, 1, (4, 5, 2), bool),
    Box(0, 255, (7, 7, 3), np.uint8),
    Box(0, 6, (20, 24), np.uint8),
    Box(0, 255, (3, 20, 24), np.uint8),
    Box(-2, 6, (100, 30, 2)),
    Box(0, 255, (96, 100, 3), np.uint8),
]


def assert_close(found, expected):
    assert set(found) == set(expected)
    for name, output in expected.items():
        np.testing.assert_allclose(found[name][0], output, atol=1e-4, rtol=1e-5, strict=True)


@pytest.mark.parametrize("space", BOXES, ids=str)
def test_a_saved_model_reads_a_box_as_the_agent_does(space, tmp_path):
    encoder = FrameEncoder(space)
    frame = keras.Input(encoder.shape)
    network = keras.Model(frame, {"frame": keras.layers.Identity()(frame)})
    with_encoder(network, encoder).save(tmp_path / "model.keras")
    space.seed(0)
    observation = space.sample()
    found = keras.saving.load_model(tmp_path / "model.keras")(observation[None])["frame"][0]
    gaps = np.abs(found.numpy() - encoder(observation))
    if space is BOXES[-1]:  # A shrunken pixel that lies halfway between two greys may be either.
        assert gaps.max() <= 1 and gaps.mean() < 0.01
    else:
        assert gaps.max() < 1e-6


def test_predict_gives_the_values_that_the_agent_acts_by(tmp_path):
    folder = PROGRAMS["temporl"].train(tmp_path, env="CartPole-v1", agent="dqn", training_steps=900)
    agent = TrainedAgent(folder)
    observations = np.random.default_rng(0).normal(0, 3, (40, 4))
    q = np.array([outputs["q"] for outputs in list(map(agent.predict, observations))])
    np.testing.assert_allclose(agent.model(observations)["q"], q, atol=1e-4)
    assert list(map(agent.act, observations)) == q.argmax(axis=1).tolist()
    assert set(q.argmax(axis=1)) == {0, 1}


@pytest.mark.parametrize("name", ["particles", "tabular"])
def test_an_agent_without_a_network_says_so(name, tmp_path):
    folder = PROGRAMS[name].train(tmp_path)
    with pytest.raises(UsageError, match="has no network"):
        TrainedAgent(folder, GAME).predict(0)


@pytest.mark.slow
def test_predict_stacks_the_frames_that_act_was_given(tmp_path):
    settings = {"env": "BreakoutNoFrameskip-v4", "max_interactions": 1}
    agent = TrainedAgent(PROGRAMS["hiw"].train(tmp_path, **settings))
    shape = agent.make_env().observation_space.shape
    frames = np.random.default_rng(0).integers(256, size=(6, *shape), dtype=np.uint8)
    for step, frame in enumerate(frames):
        stack = np.dstack([frames[max(step - age, 0)] for age in (3, 2, 1, 0)])
        assert np.array_equal(agent.model_input(frame), stack)
        assert_close(agent.model(stack[None]), agent.predict(frame))
        agent.act(frame)


@pytest.mark.slow
def test_plain_keras_loads_every_agents_model_and_agrees_with_predict(tmp_path):
    expected = {}
    for name, outputs in OUTPUTS.items():
        agent = TrainedAgent(PROGRAMS[name].train(tmp_path / name), GAME)
        observation, _ = agent.make_env().reset(seed=0)
        expected[name] = agent.predict(observation)
        assert set(expected[name]) == outputs
        agent.model.save(tmp_path / f"{name}.keras")
        np.save(tmp_path / f"{name}.npy", agent.model_input(observation)[None])
    code = f"""
import sys
sys.modules.update(dict.fromkeys("common hiw alphazero temporl muzero doublegum".split()))
import keras, numpy as np
for name in {list(OUTPUTS)}:
    np.savez(name, **keras.saving.load_model(name + ".keras")(np.load(name + ".npy")))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    for name, outputs in expected.items():
        assert_close(np.load(tmp_path / f"{name}.npz"), outputs)
