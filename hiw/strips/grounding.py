"""Instantiates action schemas with objects, leaving out what the unchanging facts forbid."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from common.errors import UsageError
from hiw.planning.atoms import atoms_in
from hiw.strips.reading import EQUAL, UNEQUAL, Atom, LiftedTask, Schema

MAX_OPERATORS = 500_000
MAX_ATOMS = 200_000  # A state has a bit for each, and a search holds thousands of states.

Binding = dict[str, str]


class Operator(NamedTuple):
    """Its atoms are numbered."""

    name: Atom
    needs: tuple[int, ...]
    adds: tuple[int, ...]
    deletes: tuple[int, ...]


@dataclasses.dataclass
class Task:
    """A state is a set of atoms, in the form of `hiw.planning.atoms`."""

    operators: Sequence[Operator]
    start: int
    goals: dict[Atom, int]  # The number of each goal atom.

    def __post_init__(self) -> None:
        # Each operator is filed under its least used precondition, so that few need be tested.
        uses = collections.Counter(atom for op in self.operators for atom in op.needs)
        self._filed = collections.defaultdict(list)
        for index, operator in enumerate(self.operators):
            self._filed[min(operator.needs, key=uses.__getitem__, default=None)].append(index)

    def applicable(self, state: int) -> list[int]:
        true = set(atoms_in(state))
        candidates = (index for atom in (None, *true) for index in self._filed.get(atom, ()))
        return sorted(i for i in candidates if true.issuperset(self.operators[i].needs))

    def apply(self, state: int, index: int) -> int:
        operator = self.operators[index]
        for atom in operator.deletes:
            state &= ~(1 << atom)
        for atom in operator.adds:
            state |= 1 << atom
        return state


def ground(task: LiftedTask) -> Task:
    changing = {atom[0] for schema in task.schemas for atom in schema.adds + schema.deletes}
    facts = collections.defaultdict(list)
    for atom in sorted(task.start):
        facts[atom[0]].append(atom)

    # Everything is counted before anything is built.
    choices, total = [], 0
    for schema in task.schemas:
        fixed = [a for a in schema.needs if a[0] not in (*changing, EQUAL, UNEQUAL)]
        bindings = _satisfy(schema, fixed, facts)
        free = {v: o for v, o in schema.parameters.items() if not any(v in a for a in fixed)}
        total += len(bindings) * math.prod(map(len, free.values()))
        _check_size(schema, total)
        choices.append((schema, bindings, free))

    numbers: dict[Atom, int] = {}

    def number(atoms: Iterable[Atom]) -> tuple[int, ...]:
        result = tuple(numbers.setdefault(atom, len(numbers)) for atom in atoms)
        if len(numbers) > MAX_ATOMS:
            raise UsageError(f"grounding makes over {MAX_ATOMS:,} atoms; use fewer objects")
        return result

    start = number(a for a in sorted(task.start) if a[0] in changing or a in task.goals)
    operators = []
    for schema, bindings, free in choices:
        tests = [atom for atom in schema.needs if atom[0] in (EQUAL, UNEQUAL)]
        parts = [a for a in schema.needs if a[0] in changing], schema.adds, schema.deletes
        for partial, objects in itertools.product(bindings, itertools.product(*free.values())):
            binding = partial | dict(zip(free, objects, strict=True))
            if all((a == b) == (test == EQUAL) for test, a, b in _bind(tests, binding)):
                name = (schema.name, *(binding[v] for v in schema.parameters))
                operators.append(Operator(name, *(number(_bind(p, binding)) for p in parts)))
    goals = dict(zip(task.goals, number(task.goals), strict=True))
    return Task(operators, sum(1 << atom for atom in start), goals)


def _bind(atoms: Iterable[Atom], binding: Binding) -> list[Atom]:
    return [tuple(map(binding.get, atom, atom)) for atom in atoms]


def _satisfy(schema: Schema, conditions: list[Atom], facts: dict[str, list[Atom]]) -> list[Binding]:
    """The bindings under which all conditions are facts, by one hash join for each condition."""
    bindings: list[Binding] = [{}]
    bound: set[str] = set()
    waiting = list(conditions)
    while waiting:
        # Those that add the fewest variables first, so that no needless product is formed.
        condition = min(waiting, key=lambda c: len(set(c) & schema.parameters.keys() - bound))
        waiting.remove(condition)
        shared = [term for term in condition if term in bound]
        matches = collections.defaultdict(list)
        for match in _matches(schema, condition, facts[condition[0]]):
            matches[tuple(map(match.get, shared))].append(match)
        partners = [matches[tuple(map(binding.get, shared))] for binding in bindings]
        _check_size(schema, sum(map(len, partners)))
        bindings = [b | match for b, some in zip(bindings, partners, strict=True) for match in some]
        bound |= set(condition) & schema.parameters.keys()
    return bindings


def _matches(schema: Schema, condition: Atom, facts: list[Atom]) -> Iterable[Binding]:
    allowed = {v: set(objects) for v, objects in schema.parameters.items() if v in condition}
    for fact in facts:
        match = {
            term: value for term, value in zip(condition, fact, strict=True) if term in allowed
        }
        if _bind([condition], match) == [fact] and all(match[v] in allowed[v] for v in match):
            yield match


def _check_size(schema: Schema, count: int) -> None:
    if count > MAX_OPERATORS:
        raise UsageError(
            f"grounding reaches {count:,} operators at the action {schema.name}, over the limit "
            f"of {MAX_OPERATORS:,}; use fewer objects, or narrower types"
        )
