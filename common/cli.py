"""The command line of every program: absl flags made from a config class."""

import difflib
import functools
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import app, flags

from common.errors import Interrupted, RunError, UsageError
from common.flags.setting import Setting, is_boolean
from common.flags.settings import Settings, flags_of
from common.run import console
from common.run.signals import stopping_at_once

MAX_FLAGFILE_BYTES = 1 << 20
MAX_FLAGFILES = 64
# Quoted text, which is kept whole; a comment; or the gap before the next flag of a line.
_LINE_PART = re.compile(
    r"""(?P<quoted>"(?:\\.|[^"\\])*+"|(?<![^\s=])'[^']*+')"""
    r"|(?:^|(?<=\s))(?:#|//).*|(?<=\s)\\$|(?<=\s)(?=--\w)"
)
_FLAG_LINE = re.compile(r"""^(?P<name>-[\w-]+)(\s*=\s*|\s+)(?P<q>["']?)(?P<value>.*)(?P=q)$""")


def run[ConfigT: Settings](
    config_class: type[ConfigT],
    main: Callable[[ConfigT], object],
    read: Callable[[Sequence[str], flags.FlagValues], ConfigT] | None = None,
) -> None:
    """Calls `main` with the config that the command line describes, and exits.

    `read` takes the place of `parse` for this class.
    """
    parse_args = read or functools.partial(parse, config_class)

    def call_main(config: ConfigT) -> None:
        with stopping_at_once():
            main(config)  # absl would take a result for the exit status.

    try:
        app.run(call_main, flags_parser=lambda argv: parse_args(argv[1:], flags.FLAGS))
    except UsageError as error:
        _exit(f"error: {error}", 2)
    except RunError as error:
        _exit(f"error: {error}", 1)
    except MemoryError as error:
        _exit(f"error: out of memory ({error}); lower the sizes of the batch, network or replay", 1)
    except Interrupted as stop:
        _exit(str(stop), 128 + stop.signal_number)
    except KeyboardInterrupt:
        _exit("Stopped at once, without a new checkpoint.", 128 + signal.SIGINT)


def parse[ConfigT: Settings](
    config_class: type[ConfigT], args: Sequence[str], values: flags.FlagValues
) -> ConfigT:
    """Defines the class's flags on `values`, and builds the config that `args` ask for."""
    settings = flags_of(config_class)
    define_flags(config_class, values)
    words = list(normalise(args, values))
    unnamed = [word for word in words if not word.startswith("-")]
    takes = settings.get(config_class.POSITIONAL)
    if stray := unnamed[(len(unnamed) if takes.item else 1) if takes else 0 :]:
        raise UsageError(f"unexpected argument {stray[0]!r}; write flags as --name=value")
    try:
        values(["program", *(word for word in words if word.startswith("-"))])
    except flags.Error as error:
        raise UsageError(str(error)) from None
    given: dict[str, Any] = {name: values[name].value for name in settings if values[name].present}
    if takes and unnamed:
        given[takes.name] = unnamed if takes.item else unnamed[0]
    return config_class(**given)


def define_flags(config_class: type[Settings], values: flags.FlagValues) -> None:
    for setting in flags_of(config_class).values():
        flags.DEFINE_flag(_make_flag(setting), values, module_name=sys.argv[0])
        if setting.alias:
            flags.DEFINE_alias(setting.alias, setting.name, values, module_name=sys.argv[0])


class _Verbatim(flags.ArgumentParser):
    """Leaves conversion to the config, so that flags and Python arguments get the same checks."""

    def parse(self, argument: str) -> str:
        return argument


def _make_flag(setting: Setting) -> flags.Flag:
    choices = f"<{'|'.join(setting.choices)}>: " if setting.choices else ""
    return flags.Flag(
        _Verbatim(),
        flags.ArgumentSerializer(),
        setting.name,
        setting.default_text,
        choices + setting.description,
        boolean=setting.kind is bool,
    )


def normalise(
    args: Sequence[str], values: flags.FlagValues, flagfiles: list[str] | None = None
) -> Iterator[str]:
    """Rewrites each flag as `--name=value`, and replaces flag files by their flags.

    absl alone would refuse hyphens in names, and read `--learn False` as true.
    """
    names = {name.lower(): name for name in (*values, "flagfile")}
    waiting, flagfiles = list(reversed(args)), flagfiles or []
    while waiting:
        arg = waiting.pop()
        if not arg.startswith("-"):
            yield arg
            continue
        typed, has_value, value = arg.lstrip("-").partition("=")
        key = typed.replace("-", "_").lower()
        negated = names.get(key.removeprefix("no").lstrip("_"), "")
        if key not in names and not has_value and negated in values and values[negated].boolean:
            yield f"--{negated}=false"
            continue
        if key not in names:
            close = difflib.get_close_matches(key, names, n=1)
            remedy = f"did you mean --{names[close[0]]}?" if close else "see --help"
            raise UsageError(f"unknown flag --{typed}; {remedy}")
        name = names[key]
        if not has_value:
            if name in values and values[name].boolean:
                value = waiting.pop() if waiting and is_boolean(waiting[-1]) else "true"
            elif waiting and not waiting[-1].startswith("--"):
                value = waiting.pop()
            else:
                raise UsageError(f"--{name} needs a value")
        if name == "flagfile":
            flagfiles.append(value)
            if len(flagfiles) > MAX_FLAGFILES:
                raise UsageError(f"over {MAX_FLAGFILES} flag files; does {value!r} include itself?")
            yield from normalise(_read_flagfile(value), values, flagfiles)
        else:
            yield f"--{name}={value}"


def _read_flagfile(path: str) -> list[str]:
    """Flags as `--name=value` or `--name value`. A word that begins with # or // is a comment."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FLAGFILE_BYTES + 1)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read the flag file {path!r} as UTF-8 text: {error}") from None
    if len(text) > MAX_FLAGFILE_BYTES:
        raise UsageError(f"the flag file {path!r} is over the limit of 1 MiB")
    lines = (_LINE_PART.sub(lambda m: m["quoted"] or "\n", x.strip()) for x in text.splitlines())
    parts = (part.strip() for line in lines for part in line.split("\n"))
    return [_FLAG_LINE.sub(r"\g<name>=\g<value>", part) for part in parts if part]


def _exit(message: str, status: int) -> NoReturn:
    console.complain(" ".join(message.splitlines()))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
