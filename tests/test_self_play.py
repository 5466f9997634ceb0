"""Two players in AlphaZero, MuZero and UCT: signs, self-play, and matches."""

import dataclasses
import importlib
import io

import numpy as np
import pytest

from alphazero import environment
from alphazero.board.learner import BoardLearner
from alphazero.board.rules import Rules
from alphazero.board.self_play import SelfPlay, Turn, results
from alphazero.config import Config as AlphaZero
from alphazero.planning.closed_loop import OneChild
from alphazero.planning.planner import Options
from benchmarks.perfect_play import every_line
from common import compare, evaluate
from common.envs.playthrough import Playthrough
from common.errors import UsageError
from common.evaluation.saved import SavedRun
from common.nets.backend import start_tensorflow
from common.trained import TrainedAgent
from muzero import environment as muzero_environment
from muzero.config import Config as MuZero
from muzero.networks import build_networks
from muzero.replay import Replay, Trajectory
from tests import runs
from tests.boards import minimax
from tests.programs import PROGRAMS

COINS, NIM = "tests.boards:Coins", "examples.own_board_game:Nim"
SMALL = {
    "alphazero": {"n_mcts": 6, "n_hidden_units": 8, "n_hidden_layers": 1, "updates_per_game": 9}
    | {"eval_freq": 6, "eval_episodes": 2},
    "muzero": {"num_simulations": 6, "hidden_units": 8, "state_units": 4}
    | {"eval_every": 20, "num_evals": 2},
}
POSITIONS = [  # A game, and the moves that lead to the position.
    (COINS, []),
    (COINS, [0, 0]),
    ("TicTacToe-v0", [0, 1, 4, 8]),  # A fork wins.
    ("TicTacToe-v0", [0, 1, 4, 8, 6]),  # Every move loses.
    ("TicTacToe-v0", [4, 0, 8, 2, 1]),  # Only a block draws.
]


def train(name, folder, callbacks=(), **settings):
    module = importlib.import_module(f"{name}.main")
    return module.main(module.Config(run_dir=folder, **settings), callbacks)


def train_a_little(name, folder, callbacks=(), **settings):
    usual = {"env": "TicTacToe-v0", "max_env_steps": 100, "num_actors": 3, "batch_size": 8}
    return train(name, folder, callbacks, **usual | SMALL[name] | settings)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return {name: train_a_little(name, tmp_path_factory.mktemp(name)) for name in SMALL}


def position(config, moves):
    play = Playthrough(environment.make(config), np.random.default_rng(0))
    play.start()
    for move in moves:
        play.step(move)
    return play, minimax(play.game.env, play.info)


@pytest.mark.parametrize(("env", "moves"), POSITIONS)
def test_uct_converges_to_minimax(env, moves):
    config = AlphaZero(env=env, planner="uct")
    play, values = position(config, moves)
    best, scale = max(values.values()), 9 if env == COINS else 1
    planner, rng = OneChild(environment.make(config), Options(c=scale)), np.random.default_rng(0)
    root = planner.search(play.game, play.frames[-1], 9, 12_000, rng, play.mask)
    assert root.value == pytest.approx(best, abs=0.06 * scale)
    assert values[planner.choose(root, rng)] == best


@pytest.fixture(scope="module")
def untrained():
    start_tensorflow(1)
    configs = [AlphaZero(env=env, n_hidden_layers=0) for env in (COINS, "TicTacToe-v0")]
    return {c.env: (c, BoardLearner(c, environment.make(c))) for c in configs}


@pytest.mark.parametrize("search", ["puct", "gumbel"])
@pytest.mark.parametrize(("env", "moves"), POSITIONS)
def test_the_batched_search_converges_to_minimax(untrained, search, env, moves):
    config, learner = untrained[env]
    rules = Rules(dataclasses.replace(config, search=search, n_mcts=4000), learner.layout)
    rules.network.load(learner.weights)
    play, values = position(config, moves)
    found, best = rules.search([play], np.random.default_rng(0)), max(values.values())
    action, tolerance = found.action.item(), 0.1 * config.value_scale
    assert values[action] == best
    assert found.edges["q"][0, 0, action] == pytest.approx(best, abs=tolerance)
    if search == "puct":  # Sequential halving spends half of its last visits on a worse move.
        assert found.value.item() == pytest.approx(best, abs=tolerance)


# Player 0 gains 2 and moves again, then gains 3, and player 1 ends the game with a gain of 7.
PLAYERS, REWARDS = [0, 0, 1], [2.0, 3.0, 7.0]


@pytest.mark.parametrize(("gamma", "expected"), [(1, [-2, -4, 7]), (0.5, [1.75, -0.5, 7])])
def test_the_value_targets_of_a_three_move_game(gamma, expected):
    turns = [Turn(None, None, *pair) for pair in zip(PLAYERS, REWARDS, strict=True)]
    assert results(turns, gamma) == expected
    sample = muzeros_sample(gamma=gamma)
    assert sample.values.tolist() == [*expected, 0, 0]
    assert sample.rewards[1:].tolist() == [*REWARDS, 0]
    assert sample.signs.tolist() == [1, -1, 0, 0]


def test_td_lambda_mixes_the_searchs_values_into_the_result():
    turns = [Turn(None, None, *row) for row in zip(PLAYERS, REWARDS, (10, 20, 30), strict=True)]
    assert results(turns, 1, td_lambda=0) == [10, 20, 30]
    last = (7 + 30) / 2
    middle = (3 - last + 20) / 2
    assert results(turns, 1, td_lambda=0.5) == [(2 + middle + 10) / 2, middle, last]


def test_muzero_bootstraps_from_the_other_players_value_with_a_minus():
    assert muzeros_sample(env_rollout_length=1).values.tolist() == [2 + 20, 3 - 30, 7, 0, 0]
    assert muzeros_sample(env_rollout_length=2).values.tolist() == [2 + 3 - 30, 3 - 7, 7, 0, 0]


def muzeros_sample(**settings):
    """The unrolled sample from that game's first position. Its search values are 10, 20 and 30."""
    config = MuZero(env=COINS, model_rollout_length=4, **settings)
    replay = Replay(config, environment.make(AlphaZero(env=COINS)).spec, 2)
    steps = np.zeros((4, 7)), np.zeros(4), np.array([0, *REWARDS]), np.zeros((4, 2))
    replay.add(Trajectory(*steps, np.array([10, 20, 30, 0]), True, None, np.array([*PLAYERS, 1])))
    sample = replay.sample(20, np.random.default_rng(0), None)
    return type(sample)(*(part[sample.entries[:, 0].argmin()] for part in sample))


def test_remembering_positions_changes_no_move(untrained):
    config, learner = untrained["TicTacToe-v0"]
    targets = []
    for remembers in (True, False):
        games = SelfPlay(dataclasses.replace(config, num_actors=3), learner.layout, 0)
        rules = games._rules
        if not remembers:
            rules.network._remembers, rules._move = False, rules._simulate
        other = [weight / 2 for weight in learner.weights]
        moves = [move for w in (learner.weights, other) for move in games.collect(w, 1.0, 9)]
        targets.append([pi.tolist() for move in moves for _, _, pi in move.targets or ()])
        assert not remembers or rules._move.cache_info().hits
    assert targets[0] == targets[1] != []


@pytest.mark.parametrize("name", SMALL)
def test_self_play_logs_no_score_and_is_evaluated_against_an_opponent(trained, name):
    assert runs.column(trained[name], "player_0_return")
    assert not runs.rows(trained[name], "episode_return") + runs.rows(trained[name], "returns")
    for row in runs.rows(trained[name], "eval_return"):
        assert row["eval_wins"] + row["eval_draws"] + row["eval_losses"] == 2
        assert row["eval_return"] == (row["eval_wins"] - row["eval_losses"]) / 2


@pytest.mark.parametrize("name", SMALL)
def test_self_play_resumes_exactly(tmp_path, trained, name):
    train_a_little(name, tmp_path, [lambda row: row["env_steps"] > 55])
    assert runs.column(tmp_path, "env_steps")[-1] < 100
    runs.assert_same_run(train_a_little(name, tmp_path), trained[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(
    "settings",
    [
        {"workers": 2},
        {"workers": 2, "env": "ConnectFour-v0", "max_env_steps": 150},
        {"workers": 2, "env": COINS, "search": "gumbel"},
        {"env": "tictactoe_v3", "torso": "tests.common.torsos:layer_norm"},
    ],
)
def test_self_play_resumes_exactly_with_workers_and_on_other_games(tmp_path, name, settings):
    train_a_little(name, tmp_path / "a", [lambda row: row["env_steps"] > 55], **settings)
    with pytest.raises(UsageError, match="was started with --workers"):
        train_a_little(name, tmp_path / "a", **settings | {"workers": 3})
    whole = train_a_little(name, tmp_path / "b", **settings)
    runs.assert_same_run(train_a_little(name, tmp_path / "a", **settings), whole)


@pytest.mark.parametrize(
    ("settings", "preset", "state"),
    [
        ({"env": "ConnectFour-v0"}, "board_conv", (6, 7, 16)),
        ({"env": "ConnectFour-v0", "preset": "board"}, "board", (64,)),
        ({"env": "TicTacToe-v0"}, "board", (64,)),
        ({"env": NIM, "preset": "board_conv"}, "board_conv", (1, 1, 16)),
    ],
)
def test_muzero_has_convolutions_on_a_large_board_or_when_asked(settings, preset, state):
    config = MuZero(**settings)
    game = muzero_environment.make(config)
    networks = build_networks(config, game.spec, game.num_actions)
    assert config.preset == preset and networks.representation.output.shape[1:] == state


def test_muzeros_opening_follows_the_preset_and_not_the_board():
    dense, conv = (MuZero(env="ConnectFour-v0", preset=p) for p in ("board", "board_conv"))
    assert conv.opening_moves == (dense.opening_moves + 1) // 2 >= 7


@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - {*SMALL, "ddpg", "td3"}))
def test_every_other_program_refuses_two_players(tmp_path, name):
    with pytest.raises(UsageError, match="Nim is a game of two players"):
        PROGRAMS[name].train(tmp_path / "run", env=NIM, env_kwargs={})
    assert not (tmp_path / "run").exists()


def test_uct_beats_random_play_from_both_seats(tmp_path):
    settings = {"planner": "uct", "env": "TicTacToe-v0", "eval_episodes": 10, "budget": 3000}
    (row,) = runs.rows(train("alphazero", tmp_path, **settings), "eval_return")
    assert row["eval_losses"] == 0 and row["eval_wins"] >= 7


def match(folder, **settings):
    return evaluate.main(evaluate.Config(run=folder, **settings))


def test_a_match_changes_seats_and_counts_the_agents_own_results(trained, capsys, tmp_path):
    video = tmp_path / "match.mp4"
    episodes = match(trained["muzero"], opponent="UCT", episodes=4, video=video)
    assert [episode.seat for episode in episodes] == [0, 1, 0, 1]
    for episode in episodes:  # Nobody beats this opponent, and a winner makes the last move.
        assert episode.score == 0 or (episode.score, len(episode.actions) % 2) == (-1, episode.seat)
    losses, said = sum(episode.score < 0 for episode in episodes), capsys.readouterr()
    assert losses and f"In all: wins 0, draws {4 - losses}, losses {losses}" in said.out
    assert video.stat().st_size and not said.err


@pytest.mark.parametrize("name", ["alphazero-connect-four", "muzero-tic-tac-toe"])
def test_the_trained_examples_beat_random_play(name):
    scores = [game.score for game in match(runs.ROOT / "examples/runs" / name, episodes=20)]
    assert min(scores) >= 0 and sum(scores) >= 14


def test_two_runs_play_each_opening_from_both_seats(trained):
    episodes = match(trained["alphazero"], opponent=trained["muzero"], episodes=8)
    openings = [tuple(episode.actions[:2]) for episode in episodes]
    assert openings[::2] == openings[1::2] and len(set(openings)) > 1


def test_a_person_is_asked_until_the_move_is_legal(trained, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("nine\n" + "\n".join(" 012345678" * 5)))
    (episode,) = match(trained["alphazero"], opponent="human", episodes=1)
    said = capsys.readouterr().out
    assert "'nine' is not a legal move" in said and said.count("X") >= 3
    for turn in range(1, len(episode.actions), 2):
        assert episode.actions[turn] == min(set(range(9)) - set(episode.actions[:turn]))
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert match(trained["alphazero"], opponent="human") == []


def test_an_opponent_that_cannot_play_is_refused(trained, tmp_path):
    alone = PROGRAMS["particles"].train(tmp_path / "alone", env="CartPole-v1", n_ep=1)
    for folder, opponent, cause in (
        (trained["muzero"], "minimax", "must be random, uct, human or a run folder"),
        (trained["muzero"], alone, "plays CartPole-v1"),
        (alone, "random", "has one player"),
    ):
        with pytest.raises(UsageError, match=cause):
            match(folder, opponent=opponent)


def test_the_network_is_told_who_is_to_move(tmp_path):
    env = "tests.boards:Race"
    settings = {"env": env, "updates_per_game": 1, "n_hidden_units": 16, "max_env_steps": 300}
    agent = TrainedAgent(train_a_little("alphazero", tmp_path, **settings, eval_freq=0), env)
    assert [agent.act(0, {"to_play": player}) for player in (0, 1)] == [0, 1]
    outputs = agent.model(agent.model_input(0, {"to_play": 1})[None])
    assert outputs["value"][0].numpy() == pytest.approx(
        agent.predict(0, {"to_play": 1})["value"], abs=1e-4
    )
    with pytest.raises(UsageError, match="who is to move"):
        agent.act(0)


@pytest.mark.slow
def test_compare_trains_the_two_agents_that_play_two(tmp_path, capsys):
    settings = {"env": "TicTacToe-v0", "max_env_steps": 100, "seeds": "0", "settings": SMALL}
    compare.main(compare.Config(**settings, out=tmp_path))
    assert "Left out  hiw: TicTacToe-v0 has two players" in capsys.readouterr().out
    agents = {line.split(",")[0] for line in (tmp_path / "table.csv").read_text().splitlines()}
    assert agents >= set(SMALL) and "hiw" not in agents


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "most"), [("alphazero", 5000, 0), ("muzero", 10_000, 0.02)]
)
def test_tic_tac_toe_is_learnt(tmp_path, name, steps, most):
    train(name, tmp_path, env="TicTacToe-v0", max_env_steps=steps, seed=11)
    counts = every_line(SavedRun(tmp_path).player())
    assert counts[-1] <= most * counts.total()


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("env", [NIM, COINS])
def test_a_users_game_is_learnt_at_the_defaults(tmp_path, name, env):
    """In every position that the agent can reach as player 0, which can win, its move is best."""
    train(name, tmp_path, env=env, max_env_steps=3000, seed=11)
    agent = TrainedAgent(tmp_path, env)
    game, waiting = agent.make_env().unwrapped, [[]]
    for moves in waiting:
        (observation, info), is_over = game.reset(), False
        for move in moves:
            observation, _, is_over, _, info = game.step(move)
        if not is_over:
            values, first = minimax(game, info), game.action_space.start
            chosen = list(values) if info["to_play"] else [agent.act(observation, info) - first]
            assert info["to_play"] or values[chosen[0]] == max(values.values()), moves
            waiting += [[*moves, action + first] for action in chosen]
