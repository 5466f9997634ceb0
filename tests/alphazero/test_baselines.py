import math

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from alphazero.baselines import gpomdp, trpo, uncertainty
from alphazero.baselines.gradient import trust_region
from alphazero.baselines.gradient.gpomdp_agent import GPOMDP, estimate_gradient
from alphazero.baselines.gradient.trpo_agent import TRPO
from alphazero.baselines.returns import environment
from alphazero.baselines.returns.config import Config, Progress
from alphazero.baselines.returns.explorer import Explorer
from alphazero.baselines.returns.model import Belief, Model
from alphazero.baselines.returns.network import regress
from alphazero.baselines.returns.outputs import make_output
from alphazero.baselines.returns.policies import choose
from alphazero.baselines.returns.replay import Replay
from alphazero.baselines.returns.targets import ANEW, Steps, lambda_returns
from common.envs.observations import ObservationSpec
from common.errors import UsageError
from tests import runs

GRID = np.linspace(-30, 30, 120_001)


def integral(values):
    return np.trapezoid(values, GRID)


def raw(deviation):
    """The output that stands for a deviation, at a bias of 1."""
    return math.log(math.expm1(deviation)) - 1


def test_conjugate_gradients_and_the_size_of_the_full_step():
    rng = np.random.default_rng(0)
    root, b = rng.normal(size=(6, 6)), rng.normal(size=6)
    matrix = root @ root.T + np.eye(6)
    assert trust_region.conjugate_gradients(matrix.dot, b) == pytest.approx(
        np.linalg.solve(matrix, b), abs=1e-5
    )
    step = trust_region.full_step(matrix.dot, b, 0.01)
    assert step @ (matrix + 0.001 * np.eye(6)) @ step / 2 == pytest.approx(0.01)


def test_the_line_search_halves_or_gives_up():
    def search(surrogate):
        return trust_region.line_search(surrogate, np.zeros(1), np.ones(1), delta=0.1)

    assert search(lambda x: (x[0], x[0] ** 2)) == 0.25
    assert search(lambda x: (-x[0], 0)) == search(lambda x: (np.nan, 0)) == 0


def test_value_targets_are_discounted_returns_whatever_v_is():
    values, over = np.array([5.0, -3, 8, 1]), np.array([False, True, False, False])
    next_values = np.array([-3, 0, 1, 40.0])  # The second episode is unfinished.
    found = trust_region.advantages(np.array([1.0, 2, 3, 4]), values, next_values, over, 0.5)
    assert (found + values).tolist() == [2, 2, 3 + 2 + 10, 4 + 20]


def test_the_fisher_matrix_and_the_scores_of_bare_logits():
    settings = {"env": "tests.games:Constant-v0"}
    theta, state = np.float32([0, 0, 0, 1]), np.zeros((1, 1))  # Only the biases count.
    p = np.array([1, math.e]) / (1 + math.e)
    agent = TRPO(trpo.Config(num_layers=0, **settings), None)
    hessian = np.array([agent.hessian_product(theta, x, state)[0] for x in np.eye(4)])
    assert hessian[2:, 2:] == pytest.approx(np.diag(p) - np.outer(p, p), abs=1e-6)
    (scores,) = GPOMDP(gpomdp.Config(n_hidden_layers=0, **settings), None).scores(
        theta, np.zeros((2, 1)), [0, 1]
    )
    assert scores[:, 2:] == pytest.approx(np.eye(2) - p, abs=1e-6)


def test_gpomdp_estimates_the_gradient_of_a_bandit_and_of_episodes_that_differ_in_length():
    rng, scores = np.random.default_rng(0), np.eye(2) - 0.5
    pulls = [(scores[[a]], np.array([1.0 - a])) for a in rng.integers(2, size=4000)]
    assert estimate_gradient(pulls, 1) == pytest.approx([0.25, -0.25], abs=0.02)
    # Action 1 ends it, and each of up to two actions 0 pays 1: J = p + p^2, dJ/dp = 2.
    walks = [[1] if first else [0, second] for first, second in rng.integers(2, size=(4000, 2))]
    episodes = [(scores[walk], 1.0 - np.array(walk)) for walk in walks]
    assert estimate_gradient(episodes, 2) == pytest.approx([0.5, -0.5], abs=0.03)


@pytest.mark.slow
def test_both_gradients_find_the_toys_better_optimum_and_can_start_another_run(tmp_path):
    settings = {"env": "Toy", "timesteps_per_batch": 200, "max_kl": 0.01, "checkpoint_freq": 10}
    first = trpo.main(trpo.Config(max_timesteps=6000, run_dir=tmp_path / "a", **settings))
    assert (
        runs.column(first, "eval_return")[-1] > 1.9 and max(runs.column(first, "meankl")) <= 0.015
    )
    second = trpo.main(
        trpo.Config(max_timesteps=1, load_model=first, run_dir=tmp_path / "b", **settings)
    )
    assert runs.weights(second).items() < runs.weights(first).items()  # Which has its best too.
    assert (
        runs.column(gpomdp.main(gpomdp.Config(env="Toy", run_dir=tmp_path / "c")), "eval_return")[
            -1
        ]
        == 2
    )


def test_trpo_finds_a_continuous_action(tmp_path):
    settings = {"timesteps_per_batch": 300, "max_kl": 0.05, "checkpoint_freq": 25, "gamma": 0}
    trpo.main(
        trpo.Config(env="tests.games:Aim-v0", max_timesteps=7500, run_dir=tmp_path, **settings)
    )
    first, last = runs.column(tmp_path, "eval_return")
    assert first < -3 and last > -0.7


@pytest.mark.parametrize("distance", ["ce", "kl", "bhat", "hel"])
def test_distances_between_gaussians_equal_their_integrals(distance):
    p, y = stats.norm(0.5, 2), stats.norm(-1, 0.7)
    overlap = integral(np.sqrt(p.pdf(GRID) * y.pdf(GRID)))
    cross = -integral(y.pdf(GRID) * p.logpdf(GRID))
    expected = {
        "ce": cross,
        "kl": cross - y.entropy(),
        "bhat": -math.log(overlap),
        "hel": 1 - overlap,
    }
    z, targets = tf.constant([[0.5, raw(2)]] * 2), tf.constant([[-1, 0.7], [0.5, 2]])
    apart, equal = make_output(Config(distance=distance)).distance(z, targets).numpy()
    assert apart == pytest.approx(expected[distance], abs=1e-5)
    assert equal == pytest.approx(p.entropy() if distance == "ce" else 0, abs=1e-5)


def test_the_mixtures_loss_and_deviation():
    output = make_output(Config(output="mog", n_mix=2))
    z = tf.constant([[0, math.log(3), 0, 2, raw(1), raw(0.5)]])  # The means are offset by -1 and 0.
    p = 0.25 * stats.norm(-1, 1).pdf(GRID) + 0.75 * stats.norm(2, 0.5).pdf(GRID)
    found = output.distance(z, tf.constant([[0.5, 0.5, 1, 1, 1, 1]])).numpy()
    assert found == pytest.approx(integral((p - stats.norm(1, 1).pdf(GRID)) ** 2), abs=1e-6)
    variance = integral(p * GRID**2) - integral(p * GRID) ** 2
    assert output.distribution(output.parameters(z)).stddev().numpy() == pytest.approx(
        variance**0.5
    )


def test_backups_move_the_distribution():
    reward, ended = np.array([[0.2], [0.0]]), np.array([[False], [True]])
    moved = make_output(Config(gamma=0.5)).back_up(np.array([[1.0, 2]] * 2), reward, ended)
    assert moved == pytest.approx(np.array([[0.7, 1], [0, 0.5e-4]]))
    output = make_output(
        Config(output="categorical", gamma=0.5, n_bins=5, cat_min=-0.1, cat_max=1.1)
    )
    following, centres = np.array([[0.1, 0.2, 0.3, 0.4, 0]] * 2), np.linspace(0.02, 0.98, 5)
    moved = output.back_up(following, reward, ended)
    assert moved[0].sum() == pytest.approx(1) and moved[1] == pytest.approx([1, 0, 0, 0, 0])
    assert moved[0] @ centres == pytest.approx(0.2 + 0.5 * following[0] @ centres)
    z = tf.math.log([[0.1, 0.2, 0.3, 0.15, 0.25]] * 3)
    assert output.negative_log_likelihood(z, tf.constant([-9, 0.5, 9])).numpy() == pytest.approx(
        -np.log([0.1, 0.3, 0.25])
    )


@pytest.mark.parametrize(("lambda_", "expected"), [(0, [6, 12, 3]), (1, [2.75, 3.5, 3])])
def test_lambda_returns(lambda_, expected):
    steps = Steps(*[None] * 2, np.array([1.0, 2, 3]), *[None] * 2, np.array([0, 1, ANEW]), None)
    assert lambda_returns(steps, np.array([10.0, 20, 0]), 0.5, lambda_).tolist() == expected


def test_thompson_and_ucb_on_known_distributions():
    config, rng = Config(env="Toy", n_layers=1), np.random.default_rng(0)
    model = Model(config, environment.make(config))
    model.network.kernel.assign(0 * model.network.kernel)
    model.network.bias.assign([[[1.5, raw(1.5)]], [[1, raw(0.5)]]])
    belief = model.predict(model.flat.read(), np.zeros((8000, 4)), rng)
    first = 1 - choose(config, belief, rng, on_mean=False).mean()
    assert first == pytest.approx(stats.norm.cdf(0.5 / math.hypot(1.5, 0.5)), abs=0.02)
    level = Belief(None, np.full((400, 2), 1.5), belief.deviation[:400], None)
    assert not choose(Config(policy="ucb"), level, rng, on_mean=False).any()
    assert choose(Config(policy="ucb"), level, rng, on_mean=True).mean() == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize("network", ["multiple", "single"])
@pytest.mark.parametrize("uncer", ["dropout-0.5", "vi-0.1", "log_bay"])
def test_weight_noise_follows_its_seed_and_averages_to_the_mean(network, uncer):
    config = Config(env="Toy", output="deterministic", n_hidden=8, uncer=uncer, network=network)
    model, rng = Model(config, environment.make(config)), np.random.default_rng(0)
    theta, state = model.flat.read(), np.eye(4)[:1]
    noisy = np.array([model.predict(theta, state, rng).mean for _ in range(400)])
    calm = model.predict(theta, state, rng, noisy=False).mean
    assert (np.abs(noisy.mean(0) - calm) < noisy.std(0) / 5).all()
    held = [model.predict(theta, state, rng, np.array([1, 2])).mean.tolist() for _ in range(2)]
    assert held[0] == held[1]


def test_the_sampled_kl_averages_to_the_closed_form():
    def kl(mode):
        config = Config(
            env="Toy", uncer="vi-0.5", prior_type="gaussian", kl_mode=mode, n_hidden=2000
        )
        return (
            Model(config, environment.make(config))
            .network(np.eye(4), tf.constant([0, 1]), tf.ones(()))
            .kl.numpy()
        )

    sigma = math.log(2)  # m and rho start near 0. There are two MLPs.
    assert kl("analytic") == pytest.approx(
        2 * (math.log(0.5 / sigma) + sigma**2 / 0.5 - 0.5), abs=0.01
    )
    assert kl("sample") == pytest.approx(kl("analytic"), abs=0.05)


def test_the_regression_equals_its_normal_equations():
    x, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0)
    mean, root = regress(x, y, prior=0.5)
    covariance = np.linalg.inv(x.T @ x + 4 * np.eye(3))
    assert root @ root.T == pytest.approx(covariance) and mean[:, 0] == pytest.approx(
        covariance @ x.T @ y
    )


def test_the_queue_serves_the_highest_priority_first():
    replay = Replay(ObservationSpec((1,), np.dtype("f4")), 4)
    slots = replay.add(np.arange(7.0)[:, None], [0] * 6, [0] * 6, terminated=True)
    replay.priorities[slots[2:]] = [0.3, 0.1, 0.2, 0.9]
    drawn = replay.draw(3, 1.0, np.random.default_rng(0))
    assert drawn.states[:, 0].tolist() == [5, 2, 4] and drawn.terminated.tolist() == [
        True,
        False,
        False,
    ]


def test_a_worker_with_one_minibatch_sends_the_gradient_of_a_local_run():
    config = Config(env="Toy", n_hidden=8, uncer="dropout-0.9")
    model, applied = Model(config, environment.make(config)), []
    weights, start = [model.flat.read()] * 2, Progress(0, 0, 99, 99)
    sent = Explorer(config, model=model).iterate(weights, start).gradients
    Explorer(config, model=model).iterate(weights, start, applied.append)
    assert len(sent) == 1 and sent[0].any() and np.array_equal(sent, applied)


def test_schedules():
    config = Config(e_init=1, e_final=0.2, anneal_frac=0.5, decay_lr="linear")
    moments = [Progress(0, episodes, 10**6, 100) for episodes in (0, 25, 70, 100)]
    assert list(map(config.epsilon, moments)) == pytest.approx([1, 0.4, 0.2, 0.2])
    assert list(map(config.rate, moments[2:])) == pytest.approx([1e-4] * 2)
    assert Config(decay_lr="inverse").rate(moments[3]) == 0.0005
    assert [moment.moments(7) for moment in moments] == [0, 1, 4, 6]
    with pytest.raises(UsageError, match="needs --output=deterministic"):
        Config(uncer="lin_bay")


@pytest.mark.parametrize(
    "settings",
    [
        {"output": "gaussian", "policy": "ucb"},
        {
            "output": "categorical",
            "cat_min": -2,
            "cat_max": 5,
            "policy": "thompson-3",
            "off_policy": True,
        },
        {"output": "mog", "loss": "sample", "network": "single", "policy": "ucb", "lambda_": 0.5},
        {"output": "deterministic", "uncer": "lin_bay", "sigma_prior": 5, "store_copy_freq": 30},
    ],
    ids=lambda settings: settings["output"],
)
def test_every_output_finds_the_toys_optimum(tmp_path, settings):
    more = {
        "t_max": 800,
        "lr": 0.02,
        "n_hidden": 16,
        "evaluate_freq": 2,
        "eval_on_mean_output": True,
    }
    uncertainty.main(Config(env="Toy", run_dir=tmp_path, visualize=False, **settings | more))
    assert runs.column(tmp_path, "eval_return")[-1] == 3


def test_a_time_limit_is_no_ending(tmp_path):
    settings = {"gamma": 0.9, "lr": 0.05, "n_layers": 1, "t_max": 3000, "n_eval": 0}
    uncertainty.main(
        Config(env="tests.games:Constant-v0", output="deterministic", run_dir=tmp_path, **settings)
    )
    assert runs.column(tmp_path, "Qsa_norm")[-1] == pytest.approx(10, abs=0.2)


def test_the_chain_is_drawn(tmp_path):
    uncertainty.main(Config(env="Chain-3", t_max=1, n_hidden=4, run_dir=tmp_path))
    assert next(tmp_path.glob("plots/*.png")).stat().st_size > 5000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "policy", "score"), [("gaussian", "ucb", 1), ("deterministic", "egreedy", 0)]
)
def test_uncertainty_solves_the_chain_and_epsilon_does_not(tmp_path, output, policy, score):
    protocol = {
        "max_ep": 3000,
        "t_max": 1e7,
        "target_net": False,
        "n_ep_collect": 3,
        "sd_output_bias": 0.5,
        "lr": 0.0005,
    }
    uncertainty.main(
        Config(env="Chain-25", output=output, policy=policy, run_dir=tmp_path, **protocol)
    )
    assert np.mean(runs.column(tmp_path, "episode_return")[-300:]) == pytest.approx(score, abs=0.1)
