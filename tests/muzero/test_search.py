"""The search, on models that are tables."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import RunError
from common.search.gumbel import required_visits
from common.search.search import Model, Search
from tests.muzero import record_mctx


def table_model(following, reward, value, logits):
    def recurrent(states, actions):
        new = following[states, actions]
        return new, reward[states, actions], logits[new], value[new]

    return Model(lambda states: (states, logits[states], value[states]), recurrent)


def random_tables(seed, states=64, actions=6):
    rng = np.random.default_rng(seed)
    shape = states, actions
    return (
        rng.integers(states, size=shape),
        rng.uniform(-1, 1, shape),
        rng.uniform(-1, 1, states),
        rng.normal(size=shape),
    )


def bandit(logits, rewards=0.0):
    zeros = np.zeros((2, len(logits)))
    return table_model(
        zeros.astype(int) + 1, zeros + [[1], [0]] * np.array(rewards), np.zeros(2), zeros + logits
    )


def search(model, roots=(0,), temperature=0.0, mask=None, **settings):
    found = Search(random_ties=False, **settings)(
        model, np.array(roots), np.random.default_rng(0), temperature, mask
    )
    return found, found.edges[:, 0]


@pytest.mark.parametrize(
    ("settings", "visits", "value", "q"),
    [  # The first three are what mctx 0.0.71 gives.
        ({"q_norm": "siblings"}, [19, 0, 1], 0.694676, [0.754635, 0, -0.749873]),
        ({"known_bounds": (-10, 10)}, [10, 5, 5], 0.620131, [0.415716, 1.476968, 0.096149]),
        ({"search": "gumbel"}, [8, 9, 3], 0.889176, [0.263910, 1.680314, 0.146200]),
        ({}, [9, 7, 4], 0.663376, [0.367172, 1.436557, -0.107387]),
    ],
)
def test_the_fixed_case(settings, visits, value, q):
    s, a = np.arange(7)[:, None], np.arange(3)
    model = table_model(
        (2 * s + a + 1) % 7, np.sin(1 + 3 * s + a), np.cos(s[:, 0]), np.sin(2 * s + 5 * a)
    )
    result, root = search(model, gamma=0.9, num_simulations=20, **settings)
    assert root["visits"][0].tolist() == visits
    assert [*result.value, *root["q"][0]] == pytest.approx([value, *q], abs=1e-6)
    if "search" in settings:
        assert result.action == 1
        assert result.policy[0] == pytest.approx([0.011069, 0.984846, 0.004085], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "visits"),
    [({}, [4, 46]), ({"q_norm": "siblings"}, [4, 46]), ({"search": "gumbel"}, [25, 25])],
)
def test_a_delayed_reward_wins(settings, visits):
    following, reward = np.array([[1, 2], [1, 1], [2, 2]]), np.array([[1.0, 0], [1, 1], [3, 3]])
    model = table_model(following, reward, np.array([297.0, 100, 300]), np.zeros((3, 2)))
    result, root = search(model, gamma=0.99, **settings)
    assert root["visits"][0].tolist() == visits and result.action == 1
    assert root["q"][0] == pytest.approx([100, 297])
    assert result.value == pytest.approx((297 + np.dot(visits, [100, 297])) / 51)


def test_with_nothing_to_gain_the_counts_follow_the_prior():
    assert search(bandit(np.log([0.5, 0.3, 0.2])))[1]["visits"].tolist() == [[25, 15, 10]]


@given(
    st.integers(0, 999), st.integers(1, 5), st.integers(1, 30), st.sampled_from(["puct", "gumbel"])
)
def test_a_batch_equals_its_rows_and_every_simulation_adds_a_node(seed, actions, count, kind):
    run = functools.partial(
        search, table_model(*random_tables(seed, 9, actions)), search=kind, num_simulations=count
    )
    result, _ = run(range(4))
    for row in range(4):
        edges, alone = result.edges[row], run([row])[0]
        assert (edges["child"] == alone.edges[0]["child"]).all() and result.value[
            row
        ] == alone.value
        assert sorted(edges["child"][edges["child"] > 0]) == list(range(1, count + 1))
        assert edges["visits"][0].sum() == count and result.policy[row].sum() == pytest.approx(1)


def test_sequential_halving():
    assert required_visits(4, 16).tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert required_visits(2, 5).tolist() == [0, 0, 1, 1, 2]
    assert required_visits(1, 3).tolist() == [0, 1, 2]


def test_gumbel_search_samples_the_prior_and_improves_on_it():
    prior, rewards = np.array([0.5, 0.3, 0.2]), np.array([0.0, 1, 0.5])
    settings = {"search": "gumbel", "num_simulations": 2, "max_considered": 2}
    played = search(bandit(np.log(prior)), [0] * 50_000, 1.0, **settings)[0].action
    assert np.bincount(played) / 50_000 == pytest.approx(prior, abs=0.007)
    played = search(bandit(np.log(prior), rewards), [0] * 5000, 1.0, **settings)[0].action
    assert rewards[played].mean() > prior @ rewards + 0.1


def test_root_noise_and_temperature():
    model = bandit(np.log([0.8, 0.2]))
    priors = search(model, [0] * 2000, 1.0)[1]["prior"][:, 0]
    assert priors.mean() == pytest.approx(0.75 * 0.8 + 0.25 / 2, abs=0.01) and priors.std() > 0.05
    for temperature, share in ((1.0, 0.2), (0.5, 1 / 17), (0.001, 0)):
        played = search(model, [0] * 4000, temperature, dirichlet_fraction=0)[0].action
        assert played.mean() == pytest.approx(share, abs=0.02)


@given(st.integers(0, 999), st.integers(1, 20), st.sampled_from(["puct", "gumbel"]))
def test_an_illegal_root_action_gets_no_prior_no_visit_and_no_target(seed, count, kind):
    rng, tables = np.random.default_rng(seed), random_tables(seed, 9, 5)
    mask = rng.random((9, 5)) < 0.4
    mask[np.arange(9), rng.integers(5, size=9)] = True
    tables[3][~mask] += 900  # The model is sure of the illegal actions.
    settings = {"search": kind, "num_simulations": count, "max_considered": 3, "q_norm": "none"}
    result, root = search(table_model(*tables), range(9), seed % 2, mask, **settings)
    assert mask[np.arange(9), result.action].all()
    for shares in (root["prior"], root["visits"] / count, result.policy):
        assert not shares[~mask].any() and shares.sum(axis=1) == pytest.approx(1)


def test_root_noise_is_spread_over_the_legal_actions_alone():
    model, mask = bandit(np.log([0.4, 0.5, 0.1])), np.tile([1, 0, 1], (4000, 1))
    priors = search(model, [0] * 4000, 1.0, mask, num_simulations=1)[1]["prior"][:, 0]
    assert priors.mean() == pytest.approx(0.75 * 0.8 + 0.25 / 2, abs=0.01)
    assert priors.var() == pytest.approx(0.25**2 / 6, rel=0.1)  # Beta(1/4, 1/4) has 1/6.
    played = search(model, [0] * 4000, 1.0, mask, search="gumbel", num_simulations=2)[0].action
    assert np.bincount(played) / 4000 == pytest.approx([0.8, 0, 0.2], abs=0.02)


@pytest.mark.parametrize("mask", [[[0, 0]], [1, 1], [[1, 1, 1]]])
def test_a_mask_of_the_wrong_shape_or_with_no_legal_action_is_refused(mask):
    with pytest.raises(RunError, match="a legal action in each row"):
        search(bandit([0.0, 0.0]), mask=np.array(mask))


@pytest.mark.parametrize("masked", ["", "_masked"])
@pytest.mark.parametrize("case", record_mctx.CASES)
def test_the_trees_equal_those_of_mctx(case, masked):
    with np.load(record_mctx.RECORD) as file:
        record = dict(file)
    expected = {key.removeprefix(f"{case}{masked}."): array for key, array in record.items()}
    settings = {
        "siblings": {"q_norm": "siblings"},
        "bounds": {"known_bounds": (-10, 10)},
        "gumbel4": {"search": "gumbel", "max_considered": 4},
        "gumbel6": {"search": "gumbel", "max_considered": 6},
    }[case]
    model = table_model(*(record[name] for name in ("following", "reward", "value", "logits")))
    mask = record["mask"] if masked else None
    result, edges = search(model, np.arange(64), mask=mask, gamma=record_mctx.GAMMA, **settings)
    same = (result.edges["child"] == expected["children"]).all(axis=(1, 2))
    assert same.sum() >= (64 if "search" in settings else 63)  # Its pUCT adds noise to near ties.
    assert edges["visits"][same].tolist() == expected["visits"][same].tolist()
    assert edges["q"][same] == pytest.approx(expected["q"][same], abs=1e-9)
    assert result.value[same] == pytest.approx(expected["value"][same], abs=1e-9)
    if "search" in settings:
        assert result.action.tolist() == expected["action"].tolist()
        assert result.policy == pytest.approx(expected["policy"], abs=1e-9)
