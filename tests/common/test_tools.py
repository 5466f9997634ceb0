"""evaluate and sweep."""

import json
import signal
import subprocess
import sys

import pytest
from absl import flags

from common import evaluate, sweep
from common.errors import RunError, UsageError
from common.sweeps.cells import make_cells
from common.trained import TrainedAgent
from temporl import tabular
from tests import runs
from tests.programs import GAME, PROGRAMS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env": "planted:Game-v0"}, "repeat --env=planted:Game-v0"),
        ({"env": "lava", "env_kwargs": {"env_id": "planted:Game-v0"}}, "repeat --env=lava"),
        ({"program": "planted"}, "has no agent here"),
        ({"program": "muzero.main", "env": "planted:Game-v0"}, "repeat --env"),
        ({"format_version": 2}, "newer release"),
        ({"env": "lava", "env_kwargs": {}}, "not for this game"),
    ],
)
def test_a_strangers_folder_imports_nothing(tmp_path, monkeypatch, change, message):
    folder = PROGRAMS["tabular"].train(tmp_path)
    (folder / "planted.py").write_text("")
    monkeypatch.syspath_prepend(folder)
    record = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(record | change))
    with pytest.raises(UsageError, match=message):
        evaluate.main(evaluate.Config(run=folder))
    assert "planted" not in sys.modules


def test_a_grid_is_walked_in_the_users_own_loop(tmp_path):
    tabular.main(tabular.Config(episodes=3000, no_render=True, run_dir=tmp_path))
    (episode,) = evaluate.main(evaluate.Config(run=tmp_path, episodes=1, video=tmp_path / "a.mp4"))
    agent = TrainedAgent(tmp_path)
    env = agent.make_env()
    for _ in range(2):
        observation, _ = env.reset(seed=0)
        agent.reset()
        for _ in range(15):  # The shortest path.
            observation, reward, *_ = env.step(agent.act(observation))
        assert reward == episode.score == 1
    for settings, message in (
        ({"search": True}, "never searches"),
        ({"best": True}, "drop --best"),
    ):
        with pytest.raises(UsageError, match=message):
            evaluate.main(evaluate.Config(run=tmp_path, **settings))


@pytest.mark.parametrize("name", ["hiw", "alphazero", "muzero"])
def test_playing_with_search_repeats_and_differs_from_playing_without(tmp_path, name):
    folder = PROGRAMS[name].train(tmp_path)
    first, second, without = (
        evaluate.main(evaluate.Config(run=folder, env=GAME, search=search))
        for search in (None, True, False)
    )
    assert first == second != without


def parse(text):
    return sweep.parse(text.split(), flags.FlagValues())


def test_a_repeated_flag_is_an_axis_and_folders_keep_their_names(tmp_path):
    config = parse(
        "temporl.main --agent dqn --seeds=0-1,5 --agent=DAR --hidden-units=8,8 --sparse --jobs 2"
    )
    assert config.axes == {"agent": ["dqn", "DAR"], "hidden_units": ["8,8"], "sparse": ["true"]}
    assert (config.seed_numbers(), config.jobs) == ([0, 1, 5], 2)

    def folders(**axes):
        return [
            cell.folder
            for cell in make_cells("temporl.tabular", tabular.Config, axes, [0], tmp_path)
        ]

    assert folders(env=["lava"], episodes=[5]) == folders(env=["lava", "lava2"], episodes=[9])[:1]
    odd = folders(env=["../a/b", "../a:b", "$(a)" * 99])
    assert len(set(odd)) == 3 and all(folder.resolve().parent.parent == tmp_path for folder in odd)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--seeds=1", "name the program first"),
        ("temporl.tabula", "choose one of"),
        ("temporl.tabular --agent=sq --agent=x", "--agent must be one of"),
        ("temporl.tabular --seed=1", "see --seeds"),
        ("temporl.tabular --seeds=5-2", "--seeds takes"),
        ("temporl.tabular --index=3", "below 3"),
    ],
)
def test_a_bad_sweep_starts_nothing(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        sweep.main(parse(f"{text} --sweep_dir={tmp_path}"))
    assert not list(tmp_path.iterdir())


def test_a_sweep_reports_a_failure_skips_what_is_finished_and_takes_one_cell(tmp_path, capsys):
    text = f"temporl.tabular --env=lava --env=lava9 --seeds=0 --sweep_dir={tmp_path} --episodes="
    with pytest.raises(RunError, match="1 of 2 runs failed"):
        sweep.main(parse(text + "5"))
    assert "FAILED: error: unknown grid 'lava9'" in capsys.readouterr().out
    (folder,) = sweep.main(parse(text + "5 --index=0"))
    assert "0 of 1 runs to train" in capsys.readouterr().out
    assert sweep.main(parse(text + "8 --index=0")) == [folder]
    assert runs.column(folder, "step")[-1] == 9


def test_a_stopped_sweep_saves_its_runs(tmp_path):
    args = f"-m common.sweep temporl.tabular --episodes=1e9 --jobs=1 --sweep_dir={tmp_path}"
    process = subprocess.Popen(
        [sys.executable, *args.split()], cwd=runs.ROOT, stdout=subprocess.DEVNULL
    )
    runs.wait_until(lambda: list(tmp_path.glob("*/*/metrics.jsonl")), process)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    (log,) = tmp_path.glob("*/*.log")
    assert "Stopped and saved" in log.read_text()
