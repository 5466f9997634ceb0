"""A user's planner, named as module:Class or given as a class."""

import sys

import pytest

from alphazero.main import Config, main
from alphazero.planning.closed_loop import Widening
from alphazero.planning.open_loop import OpenLoop
from alphazero.planning.planners import PLANNERS
from common import evaluate
from common.errors import UsageError
from common.flags.references import resolve
from common.results.runs import read_run


class Learns(Widening):
    has_network = True


class CannotLearn(OpenLoop):
    has_network = True


def test_the_class_decides_the_defaults_and_the_warnings():
    own = Config(planner=Learns, alpha=0.3)
    assert (own.has_network, own.n_ep, list(own.warnings())) == (True, 500, [])
    own = Config(planner="alphazero.planning.open_loop:OpenLoop", alpha=0.3)
    assert (own.has_network, own.n_ep, own.eval_freq) == (False, 1, 20)
    assert ["--alpha" in warning for warning in own.warnings()] == [True]


def test_built_in_names_are_read_in_any_case():
    assert Config(planner=" Open-Loop") == Config(planner="open_loop")


@pytest.mark.parametrize("entry", PLANNERS.values(), ids=PLANNERS)
def test_a_subclass_would_inherit_what_the_entry_says(entry):
    found = resolve(entry.path, "planner")
    assert (found.widens, found.is_ensemble) == (entry.widens, entry.is_ensemble)


@pytest.mark.parametrize(
    ("planner", "message"),
    [
        ("utc", "one of alphazero, .* or module:Class"),
        ("json:loads", "subclass"),
        ("alphazero.planning.planner:TracingPlanner", "must define _trace"),
        (CannotLearn, "game, options, network"),
    ],
)
def test_what_is_not_a_planner_is_refused(planner, message):
    with pytest.raises(UsageError, match=message):
        Config(planner=planner)


def test_a_run_imports_its_planner_only_if_trusted(tmp_path, monkeypatch):
    source = "from alphazero.planning.open_loop import OpenLoop\nclass Mine(OpenLoop): pass\n"
    (tmp_path / "my_planner.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"env": "tests.games:ShortEndless-v0", "budget": 5, "eval_episodes": 1}
    run = str(main(Config(planner="my_planner:Mine", run_dir=tmp_path / "run", **settings)))
    del sys.modules["my_planner"]
    with pytest.raises(UsageError, match="my_planner"):
        evaluate.main(evaluate.Config(run=run, trust="tests.games"))
    assert read_run(tmp_path / "run").settings["planner"] == "my_planner:Mine"
    assert "my_planner" not in sys.modules
    opened = evaluate.Config(run=run, trust="tests.games,my_planner", episodes=1)
    assert [len(episode.actions) for episode in evaluate.main(opened)] == [10]
