"""Pools the runs that differ only in their seed, and labels each group by what sets it apart."""

import collections
import dataclasses
import os
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from common.results.runs import Run
from common.run import console
from common.run.folder import METRICS_FILE

_LONGEST_TEXT = 30


@dataclasses.dataclass(frozen=True)
class Group:
    game: str
    label: str
    horizon: str  # If all groups of the game share it. Otherwise it is "", and the label has it.
    evaluation: str  # Likewise.
    runs: Sequence[Run]  # One for each seed.

    @property
    def name(self) -> str:
        return self.runs[0].name


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """By game; in each, the named groups in the order of their runs, and then the others."""
    places = {name: place for place, name in enumerate(_split(runs, lambda run: run.name))}
    groups = [
        group for own in _split(runs, lambda run: run.game).values() for group in _of_game(own)
    ]

    def order(group: Group) -> tuple:
        place = places[group.name] if group.name else len(places)
        return _by_number(group.game), place, _by_number(group.label)

    return sorted(groups, key=order)


def _of_game(runs: Sequence[Run]) -> list[Group]:
    def identity(run: Run) -> Hashable:
        settings = frozenset(item for item in run.settings.items() if item[1] is not None)
        return run.name, run.program, run.protocol, settings

    pools = list(_split(runs, identity).values())
    firsts = [pool[0] for pool in pools]
    # A named group is told apart from those of its name; an unnamed one, from all.
    peers = {**_split(firsts, lambda run: run.name), "": firsts}
    labels = {name: _labels(own, name) for name, own in peers.items()}
    unlike = {
        rule: len({getattr(run.protocol, rule) for run in firsts}) > 1
        for rule in ("horizon", "evaluation")
    }
    groups = []
    for run, pool in zip(firsts, pools, strict=True):
        rules = {rule: getattr(run.protocol, rule) for rule in unlike}
        parts = [rules[rule] or f"unknown {rule}" for rule in rules if unlike[rule]]
        label = ", ".join([labels[run.name][id(run)], *parts])
        shared = {rule: "" if unlike[rule] else rules[rule] for rule in rules}
        groups.append(Group(game=run.game, label=label, runs=_each_seed_once(pool), **shared))
    return groups


def _each_seed_once(runs: Sequence[Run]) -> list[Run]:
    def progress(run: Run) -> tuple[bool, int]:
        return run.finished, (run.folder / METRICS_FILE).stat().st_size

    kept = []
    for copies in _split(runs, lambda run: run.seed).values():
        kept.append(furthest := max(copies, key=progress))
        for run in copies:
            if run is not furthest:
                console.warn(
                    f"{run.folder} is left out: it repeats the seed and the settings "
                    f"of {furthest.folder}"
                )
    return kept


def _labels(runs: Sequence[Run], name: str) -> dict[int, str]:
    """By each run's id. Programs are told apart by name, and runs of one program by settings."""
    labels, by_program = {}, _split(runs, lambda run: run.program)
    for program, own in by_program.items():
        texts = {key: _texts(run.settings.get(key) for run in own) for key in _differing(own)}
        start = [name] * bool(name) + [program] * (len(by_program) > 1)
        for run in own:
            values = {key: run.settings.get(key) for key in texts}
            unset = [key for key in texts if values[key] is None and run.defaults.get(key) is None]
            shown = [key for key in texts if key not in unset] or unset
            parts = start + [f"{key}={texts[key][values[key]]}" for key in shown]
            labels[id(run)] = ", ".join(parts) or program
    return labels


def _differing(runs: Sequence[Run]) -> list[str]:
    """The settings that differ, but for those in which every run just follows its preset."""
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    return [
        key
        for key in keys
        if len({run.settings.get(key) for run in runs}) > 1
        and any(run.settings.get(key) != run.defaults.get(key) for run in runs)
    ]


def _texts(values: Iterable[Hashable]) -> dict[Hashable, str]:
    """The shortest texts, of three digits or more, that keep the values apart."""
    distinct = set(values)
    for digits in range(3, 18):
        texts = {value: _short(value, digits) for value in distinct}
        if len(set(texts.values())) == len(distinct):
            return texts
    return {value: repr(value) for value in distinct}


def _short(value: Hashable, digits: int) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(_short(item, digits) for item in value)}]"
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    text, longest = str(value), _LONGEST_TEXT * (digits - 2)
    if len(text) <= longest:
        return text
    return f"…{text[-longest:]}" if os.sep in text else f"{text[:longest]}…"


def _by_number(text: str) -> list[Any]:
    """A key that sorts 30 before 200."""
    parts = re.split(r"((?:(?<==)-)?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _split(runs: Iterable[Run], key: Callable[[Run], Any]) -> dict[Any, list[Run]]:
    parts = collections.defaultdict(list)
    for run in runs:
        parts[key(run)].append(run)
    return parts
