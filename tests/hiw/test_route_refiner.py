"""Refining a route that a policy knows, on small games and with no network."""

import functools

import numpy as np
import pytest

from hiw.planning.route_refiner import RouteRefiner
from tests.hiw.test_frontier_planner import Play, Toy, assert_resumes, random_toy


def favour(toy, favourite):
    """Gives each node a policy that is sure of `favourite(x)`."""
    sure = [0.99] + [0.01 / (toy.num_actions - 1)] * (toy.num_actions - 1)
    toy.advise = lambda node: setattr(node, "policy", np.roll(sure, favourite(node.state)).tolist())
    return toy


def refine(toy, budget, least_score=-np.inf, **options):
    play = Play(toy, budget, **options)
    play.search = RouteRefiner(
        play.tree, toy.num_actions, budget, play.rng, lambda nodes: None, least_score
    )
    return play


def guided_toy(seed, horizon):
    """A random game with no negative reward, and the score of its policy alone."""
    toy = random_toy(seed, horizon)
    rule = toy.rule
    toy.rule = lambda x, a: (rule(x, a)[0], abs(rule(x, a)[1]), *rule(x, a)[2:])
    x, score = 0, 0
    for _ in range(horizon):
        x, reward, _, end = toy.rule(x, toy.legal(x)[0])
        score += reward
        if end:
            break
    return favour(toy, lambda x: toy.legal(x)[0]), score


@pytest.mark.parametrize("seed", range(30))
def test_it_does_no_worse_than_the_policy_alone(seed):
    toy, alone = guided_toy(seed, horizon=60)
    play = refine(toy, budget=10, seed=seed)
    assert play.total() >= alone
    assert play.search.recalled_score == (alone or None)


def treasure_hunt():
    """Action 1 pays 1 at each step. Action 0 pays nothing, but 60 of them in a row pay 200."""

    def rule(x, action):
        t, row = divmod(x, 100)
        row = row + 1 if row == t and action == 0 else 99
        return 100 * (t + 1) + row, action + 200 * (row == 60), False, False

    return Toy(rule, 2, horizon=90, atoms=lambda x: [0])


def test_it_keeps_a_late_prize_that_the_free_search_gives_up_and_improves_on_the_rest():
    def toy():
        return favour(treasure_hunt(), lambda x: int(x // 100 in range(60, 65)))

    assert Play(toy(), budget=6).total() < 200
    play = refine(toy(), budget=6)
    assert play.total() > 200 + 5 == play.search.recalled_score


def test_a_route_that_scores_less_than_usual_is_dropped():
    toy = favour(treasure_hunt(), lambda x: int(x // 100 == 89))
    toy.rule = lambda x, a, rule=toy.rule: (rule(x, a)[0], a, False, False)
    play = refine(toy, budget=100, least_score=2)
    assert play.total() == 90 and play.search.recalled_score is None


def test_it_tries_both_actions_where_the_policy_cannot_tell_two_steps_apart():
    toy = favour(treasure_hunt(), lambda x: 0)

    def advise(node, sure=toy.advise):
        sure(node)
        if node.state == 4040:
            node.policy = [0.3, 0.7]

    toy.advise = advise
    play = refine(toy, budget=6, least_score=100)
    assert play.total() >= 200 == play.search.recalled_score


def test_a_route_that_shows_one_picture_twice_takes_the_likelier_action_first():
    """Steps 3 and 8 look alike, and so do their children. Only 0 and then 1 wins the prize."""

    def rule(x, action):
        t, is_on_route = divmod(x, 2)
        is_on_route = is_on_route and action == (t == 8)
        return 2 * (t + 1) + is_on_route, int(is_on_route and t == 19), False, False

    def advise(node):
        look = 3 if node.state // 2 == 8 else node.state // 2
        node.sight = node.sight._replace(look=look)
        node.policy = [0.7, 0.3] if look == 3 else [1.0, 0.0]

    toy = Toy(rule, 2, horizon=20)
    toy.advise = advise
    play = refine(toy, budget=50, least_score=1, start=1)
    assert play.total() == play.search.recalled_score == 1


@pytest.mark.parametrize(("budget", "max_size"), [(1, 5000), (2, 2), (7, 30), (30, 200)])
@pytest.mark.parametrize("seed", range(6))
def test_the_budget_and_the_size_of_the_tree_hold_at_every_step(seed, budget, max_size):
    toy = favour(random_toy(seed, horizon=80), lambda x: x % 4)
    play, calls = refine(toy, budget, seed=seed, max_size=max_size), 0
    for _ in play:
        assert len(toy.calls) - calls <= budget and len(play.tree.nodes) <= max_size
        calls = len(toy.calls)


@pytest.mark.parametrize("seed", range(8))
def test_a_saved_search_goes_on_as_if_it_had_not_been_stopped(seed, tmp_path):
    toy, _ = guided_toy(seed, horizon=40)
    assert_resumes(functools.partial(refine, toy, 8, max_size=150), seed, tmp_path / "state")
