import dataclasses
import subprocess
import sys
from typing import ClassVar, Literal

import pytest
from absl import flags
from hypothesis import given
from hypothesis import strategies as st

from common import cli
from common.config import RunConfig, option
from common.errors import UsageError
from common.flags.settings import flags_of
from common.run import programs
from tests.runs import ROOT


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(RunConfig):
    PRESETS: ClassVar = {"big": {"max_steps": 99, "learn": False}}
    preset: Literal["small", "big"] = option("small", "")
    max_steps: int | None = option(5, "", at_least=1, alias="length")
    rate: float = option(0.5, "", below=1)
    learn: bool = option(True, "")
    sizes: tuple[int, ...] = option((1,), "", at_least=1)


def parse(*args):
    return cli.parse(Config, args, flags.FlagValues())


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("--learn False", {"learn": False}),
        ("--learn=0 --learn", {"learn": True}),
        ("--nolearn", {"learn": False}),
        ("--no-learn", {"learn": False}),
        ("--max-steps 1e6", {"max_steps": 10**6}),
        ("--max_steps None", {"max_steps": None}),
        ("--sizes=2,1e1", {"sizes": (2, 10)}),
        ("--length=8", {"max_steps": 8}),
        ("--rate -2", {"rate": -2.0}),
        ("--seed=18446744073709551615", {"seed": 2**64 - 1}),
        ('--env_kwargs={"a-b":[1]}', {"env_kwargs": {"a-b": [1]}}),
        ("--max_steps=5 --preset=BIG", {"preset": "big", "max_steps": 5, "learn": False}),
    ],
)
def test_values_parse_as_meant(args, expected):
    assert dataclasses.asdict(parse(*args.split())) == dataclasses.asdict(Config()) | expected


def test_a_preset_applies_in_python_too():
    assert (Config(preset="big").max_steps, Config(preset="big", max_steps=7).max_steps) == (99, 7)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--rate=nan", "--rate must be a finite number"),
        ("--rate=None", "--rate must be a finite number"),
        ("--rate=1", "--rate must be below 1"),
        ("--max_steps=0", "--max_steps must be at least 1"),
        ("--max_steps=2.5", "--max_steps must be a whole number or None"),
        ("--max_steps", "--max_steps needs a value"),
        ("--sizes=2,0", "--sizes must be at least 1"),
        ("--learn=maybe", "--learn must be True or False"),
        ("--preset=huge", "one of small, big"),
        ("--env_kwargs=[1]", "JSON object"),
        ("--env_kwargs=" + "[" * 100_000, "JSON object"),
        ("--max_step=3", "did you mean --max_steps"),
        ("stray", "unexpected argument 'stray'"),
        ("--flagfile=absent", "cannot read the flag file"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_flags_are_named(args, message):
    with pytest.raises(UsageError, match=message):
        parse(*args.split())


@given(st.sampled_from(["rate", "max_steps", "learn", "env_kwargs", "preset"]), st.text())
def test_any_text_is_a_value_or_a_usage_error(name, text):
    try:
        config = parse(f"--{name}={text}")
    except UsageError as error:
        assert f"--{name}" in str(error)
    else:
        assert Config(**dataclasses.asdict(config)) == config


def test_a_flag_file_as_an_editor_saves_it(tmp_path):
    path = tmp_path / "my flags.txt"
    text = (
        "# notes\r\n\r\n --Max-Steps 7 \r\n--learn = FALSE\r\n--env_kwargs='{\"a\": 1}'\r\n--rate=0"
    )
    path.write_bytes(text.encode("utf-8-sig"))
    expected = Config(max_steps=7, learn=False, env_kwargs={"a": 1}, rate=0.25)
    assert parse(f"--flagfile={path}", "--rate=0.25") == expected


def test_a_flag_file_that_includes_itself_is_refused(tmp_path):
    path = tmp_path / "flags"
    path.write_text(f"--flagfile={path}\n" * 2)
    with pytest.raises(UsageError, match="include itself"):
        parse(f"--flagfile={path}")


@pytest.mark.parametrize(
    "program",
    [
        *sorted(programs.installed().names),
        *("hiw.classical", "alphazero.replay", "doublegum.noise"),
        *("common.compare", "common.evaluate", "common.plot", "common.sweep"),
    ],
)
def test_help_lists_the_flags_without_loading_heavy_libraries(program):
    args = [sys.executable, "-X", "importtime", "-m", program, "--help"]
    result = subprocess.run(args, cwd=ROOT, capture_output=True, text=True)
    assert all(name in result.stdout for name in flags_of(programs.config_class(program)))
    assert not [name for name in ("tensorflow", "numba", "gymnasium") if name in result.stderr]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--run_dir=x  # note", {"run_dir": "x"}),
        ("--run_dir x // it's a note", {"run_dir": "x"}),
        ("--run_dir='a # b' # note", {"run_dir": "a # b"}),
        ("--run_dir=take#2/it's", {"run_dir": "take#2/it's"}),
        ('--env_kwargs={"map": "S #--G"}  # note', {"env_kwargs": {"map": "S #--G"}}),
        ("--run_dir=x --rate=0.25 \\", {"run_dir": "x", "rate": 0.25}),
    ],
)
def test_a_comment_or_a_second_flag_on_a_line_is_no_part_of_the_value(tmp_path, line, expected):
    (tmp_path / "flags").write_text(line)
    assert parse(f"--flagfile={tmp_path / 'flags'}") == Config(**expected)
