"""common.plot and the comparison's report, on run folders whose right figures are known."""

import csv
import html
import json
import os
import re
import tarfile

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy import stats

from common import plot
from common.errors import UsageError
from common.results import statistics, tables
from common.results.comparison import write_comparison
from common.results.runs import find_runs
from hiw.config import Config as HiwConfig
from tests import runs
from tests.programs import PROGRAMS

UNITS = {"hiw.main": "interactions", "alphazero.main": "traces", "muzero.main": "learner steps"}
SEARCH = {"evaluation": "with search"}


def fake_run(folder, values, steps=None, rules=(), extra=(), metric="eval_return", **settings):
    """Each row has two real steps for each `step`, unless those are real steps themselves."""
    folder.mkdir(parents=True)
    record = {"program": "temporl.main", "format_version": 1, "threads": 1, "env": "Game-v0"}
    record |= {"seed": 0, "finished": True} | settings
    unit = UNITS.get(record["program"], "steps")
    protocol = {"unit": unit, "horizon": 400, "evaluation": "without search"} | dict(rules)
    (folder / "config.json").write_text(json.dumps({"protocol": protocol} | record))
    rows = [
        {"step": step, "env_steps": step * (1 + (unit != "steps")), "seconds": step / 2}
        | {metric: value, **{key: own[index] for key, own in dict(extra).items()}}
        for index, (step, value) in enumerate(
            zip(steps or range(1, len(values) + 1), values, strict=True)
        )
    ]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """The figures that were made. Rendering is most of the time, so few tests do it."""
    made = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: made.append(figure))
    return made


def draw(folder, *more, **settings):
    roots = more or [folder]
    return plot.main(plot.Config(runs=roots, **{"out": folder / "out.png"} | settings))


def labels(folder, *more):
    return [curve.label for curve in draw(folder, *more)]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_interquartile_mean_and_the_intervals():
    assert statistics.interquartile_mean(np.array([100, *range(8), 20])) == 4.5
    assert statistics.interquartile_mean(np.array([0, 1, 101])) == 34
    values = np.random.default_rng(0).normal(size=23)
    peer = stats.bootstrap(
        (values,), lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=0
    )
    assert statistics.estimate(values, 0)[1:] == pytest.approx(peer.confidence_interval, abs=0.04)
    assert (
        statistics.estimate(values, 0)
        == statistics.estimate(values, 0)
        != statistics.estimate(values, 1)
    )
    assert np.isnan(statistics.estimate(values[:1], 0)[1:]).all()
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.margin(values) == pytest.approx((high - low) / 2)


def test_identical_episodes_get_no_interval():
    for values in ([0.0] * 10, [0.1 + 0.2, 0.3]):
        text = statistics.describe_mean(values)
        assert "identical" in text and "+-" not in text and "95%" not in text
    assert statistics.describe_mean([1, 3]).startswith("2 +- 12.7 ")  # Student's t(1) is 12.71.


def test_seeds_are_pooled_and_unfinished_ones_are_marked(tmp_path, capsys):
    for seed, values in enumerate(([0, 3], [1, 5], [8])):
        record = {"finished": seed < 2, "threads": seed + 1, "saved_step": len(values)}
        fake_run(tmp_path / str(seed), values, seed=seed, **record)
    (curve,) = draw(tmp_path)
    assert curve.points[:, :3].tolist() == [[1, 3, 3], [2, 2, 4]] and curve.final == (4, 3, 5)
    assert "n=3, 1 unfinished" in capsys.readouterr().out


@pytest.mark.parametrize("metric", ["episode_return", "eval_return"])
def test_rows_without_a_common_schedule_are_aligned_on_x(tmp_path, metric):
    fake_run(tmp_path / "a", [1, 3, 10, 20], [5, 10, 15, 40], metric=metric)
    fake_run(tmp_path / "b", [4, 0, 6, 8], [9, 21, 31, 39], metric=metric, seed=1)
    (curve,) = draw(tmp_path, points=4)
    assert curve.points[:, [0, 2]].tolist() == [[10, 3], [20, 7], [30, 5], [40, 13.5]]
    assert draw(tmp_path, points=4, x="seconds")[0].points[:, 0].tolist() == [5, 10, 15, 20]


def test_unlike_units_share_real_steps(tmp_path, figures):
    fake_run(tmp_path / "hiw", [1, 2], [10, 20], program="hiw.main")
    assert draw(tmp_path)[0].points[:, 0].tolist() == [10, 20]
    fake_run(tmp_path / "temporl", [1, 2], [10, 20])
    hiw, temporl = draw(tmp_path, csv=tmp_path / "out.csv")
    assert (hiw.points[:, 0].tolist(), temporl.points[:, 0].tolist()) == ([20, 40], [10, 20])
    assert [figure.axes[0].get_xlabel() for figure in figures] == ["interactions", "real steps"]
    first = read_csv(tmp_path / "out.csv")[0]
    assert (first["env_steps"], first["unit"], first["low"]) == ("20", "real steps", "")


def test_unlike_horizons_and_evaluations_are_apart_even_under_one_name(tmp_path):
    fake_run(tmp_path / "a", [1])
    fake_run(tmp_path / "b", [1], seed=1, max_episode_steps=400)  # The same horizon, typed.
    fake_run(tmp_path / "c", [1], seed=2, rules={"horizon": 200})
    fake_run(tmp_path / "d", [1], seed=3, rules=SEARCH)
    assert [(curve.label, curve.runs) for curve in draw(tmp_path, f"A={tmp_path}")] == [
        ("A, horizon 200, evaluated without search", 1),
        ("A, horizon 400, evaluated with search", 1),
        ("A, horizon 400, evaluated without search", 2),
    ]


@pytest.mark.parametrize("seed", range(12))
def test_each_round_is_one_point_however_late_it_falls(tmp_path, seed):
    rng = np.random.default_rng(seed)
    seeds, rounds = rng.integers(2, 5), (1, 2, 7, 80)[seed % 4]
    steps = 10_000 * np.arange(1, rounds + 1) + rng.integers(0, 2000, (seeds, rounds))
    values = rng.normal(size=(seeds, rounds))
    for own in range(seeds):
        fake_run(tmp_path / str(own), values[own].tolist(), steps[own].tolist(), seed=own)
    (curve,) = draw(tmp_path)
    expected = [steps.mean(axis=0), [seeds] * rounds, stats.trim_mean(values, 0.25)]
    np.testing.assert_allclose(curve.points.T[:3], expected)


def test_a_lost_round_shifts_no_other(tmp_path):
    fake_run(tmp_path / "a", [1, 2, 3, 4], [100, 200, 300, 400])
    fake_run(tmp_path / "b", [1, 2, 3, 4], [101, 201, 301, 401], seed=1)
    fake_run(tmp_path / "c", [1, 3, 4], [102, 302, 402], seed=2)
    assert draw(tmp_path)[0].points[:, 1:3].tolist() == [[3, 1], [2, 2], [3, 3], [3, 4]]


def test_a_closing_evaluation_just_after_a_regular_one(tmp_path):
    fake_run(tmp_path / "a", [1, 2, 3, 5], [100, 200, 300, 310])
    fake_run(tmp_path / "b", [1, 2, 3, 7], [100, 200, 302, 320], seed=1)
    assert draw(tmp_path)[0].points[:, 2].tolist() == [1, 2, 3, 6]
    fake_run(tmp_path / "c", [1, 2, 9], [100, 200, 300], seed=2)
    assert draw(tmp_path)[0].points[:, 1:3].tolist() == [[3, 1], [3, 2], [3, 7]]


def test_rounds_that_count_episodes_are_matched_by_episodes(tmp_path):
    extra = {"episodes": [10, 20, 30]}
    fake_run(tmp_path / "a", [1, 2, 3], [100, 200, 300], extra=extra)
    fake_run(tmp_path / "b", [3, 4, 5], [300, 900, 2700], extra=extra, seed=1)
    assert draw(tmp_path)[0].points[:, [0, 2]].tolist() == [[200, 2], [550, 3], [1500, 4]]


def test_points_merges_rounds_and_a_late_round_counts_alike_in_the_last_tenth(tmp_path):
    for seed in range(2):
        steps = [1000 * k + 18 * seed * (k == 20) for k in range(1, 21)]
        fake_run(tmp_path / str(seed), range(1, 21), steps, seed=seed)
    (curve,) = draw(tmp_path, points=2)
    assert curve.points[:, [0, 2]].tolist() == [[10_000, 5.5], [20_009, 15.5]]
    assert curve.final == (19.5, 19.5, 19.5)


@pytest.mark.parametrize("metric", ["episode_return", "eval_return"])
@pytest.mark.parametrize("finished", [True, False])
def test_a_curve_never_ends_on_one_seed(tmp_path, metric, finished):
    for seed, values in enumerate(([1] * 4, [3] * 4, [2] * 4 + [99] * 4)):
        fake_run(tmp_path / str(seed), values, seed=seed, metric=metric, finished=finished)
    assert draw(tmp_path)[0].points[:, :3].tolist() == [[x, 3, 2] for x in (1, 2, 3, 4)]


def test_a_planner_that_does_not_learn_has_one_score_for_all_its_episodes(tmp_path):
    settings = {"program": "alphazero.main", "planner": "uct", "metric": "episode_return"}
    settings["rules"] = {"unit": "simulator calls"}
    fake_run(tmp_path / "a", [1, 2, 9], extra={"simulator_calls": [10, 20, 30]}, **settings)
    (level,), (point,) = (draw(tmp_path, x=x) for x in ("env_steps", "simulator_calls"))
    assert level.is_level and level.final[0] == 4
    assert not point.is_level and point.points[:, :3].tolist() == [[30, 1, 4]]


def test_copies_of_a_seed_count_once_and_the_furthest_is_kept(tmp_path, capsys):
    fake_run(tmp_path / "a", [1], finished=False)
    fake_run(tmp_path / "b", [1, 5])
    fake_run(tmp_path / "c", [1, 5], use_tensorboard=False)
    (curve,) = draw(tmp_path)
    assert (curve.runs, curve.final[0]) == (1, 5) and np.isnan(curve.points[:, 3:]).all()
    assert re.findall(r"/(\w) is left out: it repeats", capsys.readouterr().err) == ["a", "c"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            [{"program": "temporl.tabular", "episodes": count} for count in (3000, 30, 200)],
            ["episodes=30", "episodes=200", "episodes=3000"],
        ),
        (
            [{"learning_rate": 1 / 3000, "tau": 1 / 7}, {"learning_rate": 2 / 3, "tau": 1.0}],
            ["learning_rate=0.000333, tau=0.143", "learning_rate=0.667, tau=1"],
        ),
        ([{"discount": 0.9991}, {"discount": 0.9992}], ["discount=0.9991", "discount=0.9992"]),
        (
            [{"agent": "dqn"}, {"agent": "dar", "dar_base": 2}],
            ["agent=dar, dar_base=2", "agent=dqn"],
        ),
        ([{"hidden_units": [8, 8]}, {}], ["hidden_units=[8,8]", "hidden_units=[50,50]"]),
        (
            [{"load_model": "/long" * 20 + f"/{end}"} for end in "ab"],
            [f"load_model=…ong{'/long' * 5}/{end}" for end in "ab"],
        ),
        (
            [{"program": "hiw.main"}, {"program": "muzero.main", "gamma": 0.5}, {"tau": 1}, {}],
            ["hiw.main", "muzero.main", "temporl.main, tau=0.01", "temporl.main, tau=1"],
        ),
    ],
)
def test_labels_hold_what_differs(tmp_path, settings, expected):
    for index, own in enumerate(settings):
        fake_run(tmp_path / str(index), [1], **own)
    assert labels(tmp_path) == expected


def test_a_preset_stands_for_its_values_until_one_is_overridden(tmp_path):
    def preset(name, **changes):
        return {"program": "hiw.main", "preset": name, **HiwConfig.PRESETS.get(name, {}), **changes}

    fake_run(tmp_path / "a", [1], **preset("pi_hiw"))
    fake_run(tmp_path / "b", [1], **preset("fast"))
    assert labels(tmp_path) == ["preset=fast", "preset=pi_hiw"]
    fake_run(tmp_path / "c", [1], **preset("fast", discount_factor=0.5))
    assert labels(tmp_path)[0] == "preset=fast, discount_factor=0.5"


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_every_programs_length_sets_a_group_apart(tmp_path, program):
    for length in (30, 3000):
        fake_run(
            tmp_path / str(length), [1], program=program.module, **{program.length_flag: length}
        )
    assert labels(tmp_path) == [f"{program.length_flag}=30", f"{program.length_flag}=3000"]


def test_groups_take_the_names_and_the_order_that_are_typed(tmp_path):
    for folder, seed in (("a=1/x", 0), ("a=1/y", 1), ("b", 0), ("c", 0)):
        fake_run(tmp_path / folder, [1], seed=seed)
    curves = draw(tmp_path, tmp_path, f"Z, c=2={tmp_path}/a=1/*", f"Before={tmp_path}/b")
    assert [(c.label, c.runs) for c in curves] == [
        ("Z, c=2", 2),
        ("Before", 1),
        ("temporl.main", 1),
    ]
    assert labels(tmp_path, tmp_path / "a=1") == ["temporl.main"]
    with pytest.raises(UsageError, match="named both A and B"):
        draw(tmp_path, f"A={tmp_path}", f"B={tmp_path}/b")


def test_links_are_followed_once_and_never_upwards(tmp_path):
    inside, linked = fake_run(tmp_path / "root/a", [1]), fake_run(tmp_path / "far/b", [1])
    fake_run(tmp_path / "unnamed", [1])
    links = {"root/1": "far", "root/2": "far/b", "far/back": "root", "root/up": "."}
    for link, target in (links | {"root/self": "root/self", "root/broken": "gone"}).items():
        os.symlink(tmp_path / target, tmp_path / link)
    assert find_runs([tmp_path / "root"]) == [linked.resolve(), inside.resolve()]


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), ""),
        (lambda text: b"\n" + text.replace(b"\n", b"\n \n"), ""),
        (lambda text: text.rstrip(), ""),
        (lambda text: text + b'{"step": 9, "eval_return": 1', ""),
        (lambda text: text.replace(b"\n", b'\n{"step": 9, "ev\r\n\r\n', 1), "line 2 is"),
        (lambda text: b'\0\xff\n[]\n{"step": "x"}\n' + text, "line 1 is left out, and 2 more"),
    ],
)
def test_untidy_rows_are_read_like_clean_ones(tmp_path, capsys, spoil, warning):
    path = fake_run(tmp_path / "a", [4, 5, 6]) / "metrics.jsonl"
    path.write_bytes(spoil(path.read_bytes()))
    assert draw(tmp_path)[0].points[:, [0, 2]].tolist() == [[1, 4], [2, 5], [3, 6]]
    errors = capsys.readouterr().err
    assert warning in errors if warning else not errors


def test_released_folders_get_their_real_steps_and_their_rules(tmp_path, capsys):
    for archive in (runs.ROOT / "tests/fixtures").glob("*.tar.xz"):
        with tarfile.open(archive) as files:
            records = [member for member in files if member.name.endswith((".json", ".jsonl"))]
            files.extractall(tmp_path, records, filter="data")
    curves = draw(tmp_path, metric="episode_return")
    assert len(curves) == len(find_runs([tmp_path])) and not capsys.readouterr().err
    by_program = {curve.label.split(",")[0]: curve for curve in curves}
    assert by_program["hiw.main"].label == "hiw.main, horizon ≤ 200, evaluated without search"
    # Two programs counted their real steps under keys of their own.
    for program, name, key in (
        ("hiw.main", "hiw", "dataset_size"),
        ("temporl.tabular", "tabular", "training_steps"),
    ):
        assert by_program[program].points[:, 0].tolist() == runs.column(tmp_path / name, key)


def test_what_plot_refuses_and_what_it_names(tmp_path, capsys):
    with pytest.raises(UsageError, match="there is no run"):
        draw(tmp_path)
    fake_run(tmp_path / "a", [1])
    for settings, message in (
        ({"metric": "loss"}, "no run has"),
        ({"metric": 'lo"ss'}, "cannot hold a quote"),
        ({"x": "simulator_calls"}, "/a has no row with simulator_calls"),
        ({"out": "a.txt"}, "must end in"),
        ({"out": "/dev/null/a.png"}, "cannot write"),
    ):
        with pytest.raises(UsageError, match=message):
            draw(tmp_path, **settings)
    fake_run(tmp_path / "b", [], seed=1)
    draw(tmp_path)
    assert "/b is left out of eval_return" in capsys.readouterr().err
    own = fake_run(tmp_path / "c", [], program="mine", protocol=None)
    (own / "metrics.jsonl").write_text('{"step": 1, "eval_return": 1}\n')
    with pytest.raises(UsageError, match="/c has no row with env_steps"):
        draw(tmp_path)


def test_a_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.undo()
    game, name = r"=SUM($A$1)$\frac$", r'_a "$x^$", b'
    fake_run(tmp_path / "a", [9], env=game)
    draw(tmp_path, f"{name}={tmp_path}", out=tmp_path / "out.svg", csv=tmp_path / "out.csv")
    (row,) = read_csv(tmp_path / "out.csv")
    assert (row["game"], row["group"], row["iqm"]) == (f"'{game}", name, "9")
    drawn = html.unescape((tmp_path / "out.svg").read_text())
    assert f"<!-- {game} -->" in drawn and f"<!-- {name} (n=1) -->" in drawn


def test_a_markdown_reader_gets_each_cell_back():
    rng, marks = np.random.default_rng(0), [*"\\|*_`<>[]()&~$#!;ab1π", "&amp;", "<b>"]
    cells = ["".join(rng.choice(marks, rng.integers(1, 9))) for _ in range(600)]
    text = tables.markdown([cells[start : start + 3] for start in range(0, 600, 3)])
    page = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    assert list(map(html.unescape, re.findall(r"<t[hd]>([^<]*)</t[hd]>", page))) == cells


def test_latex_gets_text_and_no_commands():
    lines = tables.latex([["a_b & 5%", "-1"], ["[π] \\x{$}", "--z~^#"]], ["one\nline"]).splitlines()
    assert lines[0] == "% one line"
    assert lines[3] == r"a\_b \& 5\% & $-$1 \\"
    assert lines[5] == (
        r"{[}$\pi$] \textbackslash{}x\{\$\} & -{}-z\textasciitilde{}\textasciicircum{}\# \\"
    )


def test_a_comparison_has_one_figure_and_one_table_in_three_formats(tmp_path, figures):
    def learner(seed):
        return fake_run(tmp_path / f"q{seed}", [0, 50, 100 + 10 * seed], [0, 950, 1000], seed=seed)

    def planner(seed):
        settings = {"program": "alphazero.main", "planner": "uct", "seed": seed}
        calls = {"simulator_calls": [20_000 * (seed + 1)]}
        return fake_run(tmp_path / f"p{seed}", [300 + seed], [40], SEARCH, calls, **settings)

    stopped = fake_run(tmp_path / "stopped", [0], [0], seed=3, finished=False)
    agents = {"=Q|1": [*map(learner, range(3)), stopped], "A_UCT": [planner(0), planner(1)]}
    text = write_comparison(agents, [20, 24], {"A_UCT"}, out := tmp_path / "out")
    assert [list(row.values()) for row in read_csv(out / "table.csv")] == [
        ["'=Q|1", "110", "100", "120", "3", "1", "1000", "0", "500", "no", "no"],
        ["A_UCT", "300.5", "300", "301", "2", "0", "80", "30000", "20", "yes", "yes"],
        ["Random play", "22", "20", "24", "2", "0", "0", "0", "", "no", "no"],
    ]
    assert text == (out / "table.md").read_text(encoding="utf-8")
    first = r"| =Q\|1 | 110 | 100 to 120 | 3 (1 unfinished) | 1,000 | 0 | 500 | no | no |"
    assert first in re.sub(" +", " ", text)
    second = r"A\_UCT & 300.5 & 300 to 301 & 2 & 80 & 30,000 & 20 & yes & yes \\"
    assert second in (out / "table.tex").read_text(encoding="utf-8")
    (axes,) = figures[0].axes
    levels = [line.get_ydata() for line in axes.lines if list(line.get_xdata()) == [0, 1]]
    assert levels == [[300.5, 300.5], [22, 22]] and axes.get_xlabel() == "real steps"
    assert [entry.get_text() for entry in axes.get_legend().texts] == [
        "=Q|1, evaluated without search (n=4, 1 unfinished)",
        "A_UCT, evaluated with search, given the game's state (n=2, one evaluation)",
        "Random play",
    ]


def test_a_comparison_names_what_it_lacks(tmp_path):
    with pytest.raises(UsageError, match="no run of B"):
        write_comparison({"B": []}, [], (), tmp_path)
    with pytest.raises(UsageError, match="/a has no evaluation"):
        write_comparison({"A": [fake_run(tmp_path / "a", [])]}, [], (), tmp_path)
