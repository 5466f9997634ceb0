"""Turns a PDDL task into numbered atoms and operators, with no variables and no negation."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hiw.planning.atoms import atoms_in
from hiw.strips.reachability import (
    MAX_ATOMS,
    Row,
    changing_predicates,
    check_limit,
    instantiate,
    reachable_arguments,
)
from hiw.strips.reading import NOT, Atom, LiftedTask, Schema


class Operator(NamedTuple):
    """An action with objects for its variables. Its conditions and effects are atom numbers."""

    name: Atom
    needs: tuple[int, ...]
    adds: tuple[int, ...]
    deletes: tuple[int, ...]


@dataclasses.dataclass
class Task:
    """A ground STRIPS task. A state is an integer with a bit for each atom that is true."""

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
    """A negated atom that a condition or goal asks for becomes an atom of its own.

    Novelty sees true atoms only, so it would otherwise prune a step that just unlocks a door.
    """
    changing = changing_predicates(task)
    numbers: dict[Atom, int] = collections.defaultdict(itertools.count().__next__)
    start = {numbers[atom] for atom in sorted(task.start) if atom[0] in changing}

    def number(schema: Schema, atoms: Sequence[Atom], rows: list[Row]) -> Iterable[tuple[int, ...]]:
        columns = []
        for instances in instantiate(schema, atoms, rows):
            columns.append(list(map(numbers.__getitem__, instances)))
            check_limit(len(numbers), MAX_ATOMS, "atoms", schema)
        return zip(*columns, strict=True) if columns else itertools.repeat(())

    operators: list[Operator] = []
    for schema, found in zip(task.schemas, reachable_arguments(task), strict=True):
        rows = sorted(found)
        needs = [atom for atom in schema.needs if _positive(atom)[0] in changing]
        parts = (number(schema, atoms, rows) for atoms in (needs, schema.adds, schema.deletes))
        operators += map(Operator, ((schema.name, *row) for row in rows), *parts, strict=False)
    goals = {goal: numbers[goal] for goal in task.goals}

    start |= {
        n for atom, n in numbers.items() if (_positive(atom) in task.start) != (atom[0] == NOT)
    }
    negations = {numbers[a[1:]]: n for a, n in numbers.items() if a[0] == NOT and a[1:] in numbers}
    if negations:
        operators = [_with_negations(operator, negations) for operator in operators]
    return Task(operators, sum(1 << atom for atom in start), goals)


def _positive(atom: Atom) -> Atom:
    return atom[1:] if atom[0] == NOT else atom


def _with_negations(operator: Operator, negations: Mapping[int, int]) -> Operator:
    """Keeps each negation the opposite of its atom. An atom both deleted and added stays true."""
    name, needs, adds, deletes = operator
    made_true = [negations[atom] for atom in deletes if atom in negations and atom not in adds]
    made_false = [negations[atom] for atom in adds if atom in negations]
    return Operator(name, needs, (*adds, *made_true), (*deletes, *made_false))
