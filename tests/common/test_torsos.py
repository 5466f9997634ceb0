"""--torso and --optimizer in the programs, and the models that they hand out."""

import random
import signal
import subprocess
import sys
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from alphazero.baselines.gradient.networks import Networks as GradientNetworks
from alphazero.baselines.returns.network import ReturnNetwork
from common import evaluate
from common.envs.game import make_game
from common.envs.observations import ObservationSpec
from common.errors import Interrupted, UsageError
from common.inference.export import Exporter
from common.inference.layout import TracedGraph
from common.learning.support import Support
from common.nets.torsos import users_torso
from common.run import runner
from doublegum import networks as doublegum
from muzero.config import Config as MuZeroConfig
from muzero.export import ModelExporter
from muzero.model import Inputs, LearntModel
from muzero.networks import build_networks as build_muzero
from temporl import networks as temporl
from tests import runs
from tests.programs import GAME, PROGRAMS

VECTOR = ObservationSpec((5,), np.dtype("f4"))
GRID = ObservationSpec((2 + 4 * 3 * 2 + 1,), np.dtype("f4"), 2, grid_shape=(4, 3, 2), grid_start=2)
LEARNERS = ["hiw", "alphazero", "temporl", "ddpg", "muzero", "doublegum", "td3"]


def build(name, spec=VECTOR, seed=0):
    name = name if name == "grid" or ":" in name else f"tests.common.torsos:{name}"
    observation = keras.Input(spec.shape)
    torso = users_torso(SimpleNamespace(torso=name, seed=seed), spec)
    return keras.Model(observation, torso(observation))


def shake(*models):
    rng = np.random.default_rng(0)
    for weight in (weight for model in models for weight in model.trainable_weights):
        weight.assign_add(rng.normal(0, 0.1, weight.shape))


def test_a_torso_starts_from_the_runs_seed_alone():
    def start(seed):
        return [v.numpy().tolist() for v in build("dropout", seed=seed).variables]

    first = start(1)
    random.random()
    before = random.getstate()
    assert start(1) == first != start(2) and random.getstate() == before


def test_a_torso_gets_a_grid_in_its_own_shape_and_pixels_scaled():
    frames = np.random.default_rng(0).random((2, *GRID.frame_shape), np.float32)
    cells = np.concatenate([frame[2:-1].reshape(4, 3, 2) for frame in frames], axis=-1)
    found = build("keras.ops:negative", GRID)(frames.reshape(1, -1)).numpy()[0]
    assert found.tolist() == [*-cells.ravel(), *frames.T[[0, 1, -1]].ravel()]
    assert not isinstance(Exporter(build("grid", GRID)).layout.network, TracedGraph)
    image = ObservationSpec((20, 20, 1), np.dtype("u1"))
    assert np.allclose(build("keras.ops:negative", image)(np.full((1, 20, 20, 1), 255.0)), -1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("grid", "needs a grid"),
        ("keras.ops:sum", "must return one Keras tensor"),
        ("builtins:repr", "must return one Keras tensor"),
        ("math:sqrt", r"fails on a tensor of shape \(None, 5\)"),
        ("absent", "no function"),
    ],
)
def test_a_bad_torso_is_refused_with_the_cause(name, message):
    with pytest.raises(UsageError, match=message):
        build(name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*LEARNERS, "hiw workers", "alphazero workers", "muzero workers"])
def test_any_torso_trains_resumes_exactly_and_is_evaluated(name, tmp_path, monkeypatch):
    program, torso = PROGRAMS[name.split()[0]], "tests.common.torsos:everything"
    settings = {"torso": torso, "optimizer": "sgd"} | ({"workers": 2} if " " in name else {})
    whole = program.train(tmp_path / "whole", **settings)
    advance, calls = runner._Run._advance, iter(range(10**6))

    def advance_and_stop(*args):
        if next(calls) == min(program.length // 2, 20):
            signal.raise_signal(signal.SIGTERM)
        return advance(*args)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(runner._Run, "_advance", advance_and_stop)
        program.train(tmp_path / "stopped", **settings)
    runs.assert_same_run(program.train(tmp_path / "stopped", **settings), whole)
    assert evaluate.main(evaluate.Config(run=whole, env=GAME, torso=torso, episodes=1))[0].actions


@pytest.mark.parametrize("name", LEARNERS)
def test_every_update_is_in_training_mode_and_takes_the_optimizer(name, tmp_path, monkeypatch):
    built, applied, apply = [], [], keras.optimizers.SGD.apply

    def torso(x):
        built.append(keras.layers.BatchNormalization())
        return built[-1](keras.layers.Dense(3)(x))

    monkeypatch.setattr("tests.common.torsos.watched", torso, raising=False)
    monkeypatch.setattr(keras.optimizers.SGD, "apply", lambda *a: applied.append(apply(*a)))
    PROGRAMS[name].train(tmp_path, torso="tests.common.torsos:watched", optimizer="sgd")
    assert applied and built and all(norm.moving_mean.numpy().all() for norm in built)


@pytest.mark.parametrize("name", ["trpo", "uncertainty"])
def test_the_baselines_take_a_torso_but_none_with_statistics(name, tmp_path):
    with pytest.raises(UsageError, match="batch norm"):
        PROGRAMS[name].train(tmp_path / "refused", torso="tests.common.torsos:batch_norm")
    folder = PROGRAMS[name].train(tmp_path / "run", torso="tests.common.torsos:layer_norm")
    assert any("layer_normalization" in key for key in runs.weights(folder))


def named_models():
    """Each program's model, with the outputs that it must give for `x`, found another way."""
    game, x = make_game("CartPole-v1", {}), np.float32([[0.3, -1, 2, 0.5], [1, 0.2, -3, 0]])
    box = SimpleNamespace(spec=game.spec, continuous=True, action_size=2, mask_size=0)
    rng = np.random.default_rng(0)

    torso = users_torso(SimpleNamespace(torso="tests.common.torsos:layer_norm", seed=0), game.spec)
    for agent, own in (("tdqn", None), ("tdqn", torso), ("t-dqn", torso), ("tqn", torso)):
        nets = temporl.build_q_networks(agent, (4,), 3, 5, (8,), 1, rng, own)
        skip = nets["skip"]([x, np.argmax(nets["q"](x), axis=1)[:, None].astype("f4")])
        yield temporl.named_outputs(nets), x, {"q": nets["q"](x), "skip": skip}
    nets = temporl.build_ddpg_networks("DDPG", (4,), 2, 5, rng)
    action = nets["actor"](x).numpy()
    yield temporl.named_outputs(nets), x, {"action": action, "q": nets["critic"]([x, action])}

    config = PROGRAMS["doublegum"].config(network=(8,), network_groups=2, network_sn=True)
    nets = doublegum.build_networks(config, game)
    sigma = np.log1p(np.exp(nets.critic(x)["spread"]))
    yield nets.named_outputs(True), x, {"q": nets.critic(x)["q"], "sigma": sigma}
    sizes = {"actor": (8,), "critic": (8,), "actor_groups": 2, "critic_groups": 2}
    nets = doublegum.build_networks(PROGRAMS["td3"].config(policy="DoubleGum", **sizes), box)
    action = nets.acting(x).numpy()
    q, spread = np.split(nets.critic([x, action]), 2, axis=1)
    yield nets.named_outputs(True), x, {"action": action, "q": q, "sigma": np.log1p(np.exp(spread))}

    image = ObservationSpec((20, 20, 1), np.dtype("u1"), 2)
    pixels = rng.integers(256, size=(2, *image.shape)).astype("f4")
    config = MuZeroConfig(preset="atari_small")
    nets, support = build_muzero(config, image, 3), Support(-10, 10, config.num_cat)
    shake(*nets[:5])
    exporter = ModelExporter(nets, support)
    found = LearntModel(exporter.layouts, exporter.weights()).initial(Inputs(pixels, x[:, :2] * 0))
    yield (
        nets.named_outputs(support),
        pixels,
        dict(zip(("state", "policy", "value"), found, strict=True)),
    )

    nets = GradientNetworks(PROGRAMS["trpo"].config(), box)
    shake(nets.whole)
    yield nets.named_outputs(), x, nets.whole(x)
    for settings in ({"network": "single"}, {"uncer": "lin_bay", "output": "deterministic"}):
        net = ReturnNetwork(PROGRAMS["uncertainty"].config(**settings), game, 1)
        shake(net)
        yield net.named_outputs(), x, {"z": net(x, np.zeros(2, "i4"), noise=0.0).z}


@pytest.mark.slow
def test_plain_keras_loads_each_programs_model(tmp_path):
    wanted = []
    for index, (model, x, expected) in enumerate(named_models()):
        model.save(tmp_path / f"{index}.keras")
        np.save(tmp_path / f"{index}.npy", x)
        wanted.append(expected)
    code = (
        f"import keras, numpy as np\nfor i in range({len(wanted)}):\n"
        "    np.savez(f'{i}.npz', **keras.saving.load_model(f'{i}.keras')(np.load(f'{i}.npy')))"
    )
    subprocess.run([sys.executable, "-I", "-c", code], cwd=tmp_path, check=True)
    for index, expected in enumerate(wanted):
        found = np.load(tmp_path / f"{index}.npz")
        assert set(found) == set(expected)
        for name, output in expected.items():
            np.testing.assert_allclose(found[name].ravel(), np.ravel(output), atol=1e-4)
