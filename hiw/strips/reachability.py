"""Finds the objects with which each action could ever be taken, if no action deleted anything.

This is semi-naive evaluation, as in Datalog: each round joins an action's conditions over the atoms
reached so far, with one condition held to the atoms that the round before added.
"""

import collections
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence

from common.errors import UsageError
from hiw.strips.reading import EQUAL, NOT, Atom, LiftedTask, Schema

MAX_OPERATORS = 500_000
MAX_PARTIAL_MATCHES = 2_000_000  # Of one action's conditions, before the others narrow them.
MAX_ATOMS = 200_000  # A state has a bit for each, and a search holds thousands of states.

Row = tuple[str, ...]  # Values for a list of columns: an action's constants, then its variables.
# For each argument of a condition: None if its value is known, or else the objects that it may
# take and the place where its variable first occurs.
Pattern = tuple[tuple[frozenset[str], int] | None, ...]
Index = dict[Row, list[Row]]  # From the known arguments to the others.


def changing_predicates(task: LiftedTask) -> set[str]:
    return {atom[0] for schema in task.schemas for atom in schema.adds + schema.deletes}


def reachable_arguments(task: LiftedTask) -> list[set[Row]]:
    """For each schema, the values of its parameters in every reachable instance."""
    changing = changing_predicates(task)
    rules = [_Rule(schema, changing, task.start) for schema in task.schemas]
    # A condition need be tried again only on a new atom with its predicate and its first constant.
    waiting = collections.defaultdict(list)
    for rule in rules:
        for condition in rule.conditions:
            constant = next((term for term in condition[1:] if not term.startswith("?")), "")
            waiting[condition[0], constant].append((rule, condition))

    reached, facts = set(task.start), _Facts(sorted(task.start))
    operators, atoms = 0, sum(atom[0] in changing for atom in reached)
    matches = ((rule, rule.match(facts)) for rule in rules)
    while True:
        added: set[Atom] = set()
        for rule, rows in matches:
            new = rows - rule.found
            rule.found |= new
            operators += len(new)
            check_limit(operators, MAX_OPERATORS, "operators", rule.schema)
            for column in instantiate(rule.schema, rule.schema.adds, new):
                added |= set(column) - reached
                check_limit(atoms + len(added), MAX_ATOMS, "atoms", rule.schema)
        if not added:
            return [rule.found for rule in rules]
        atoms += len(added)
        reached |= added
        facts.extend(in_order := sorted(added))
        newest = _Facts(in_order)
        keys = sorted({(atom[0], term) for atom in added for term in ("", *atom[1:])})
        woken = (pair for key in keys for pair in waiting.get(key, ()))
        matches = ((rule, rule.match(facts, (first, newest))) for rule, first in woken)


def instantiate(schema: Schema, atoms: Sequence[Atom], rows: Iterable[Row]) -> Iterator[list[Atom]]:
    """For each of the schema's atoms, its instance under each row of parameter values."""
    fixed = tuple({term: None for atom in atoms for term in atom if term not in schema.parameters})
    columns, full_rows = (*fixed, *schema.parameters), [fixed + row for row in rows]
    return (list(map(_picker(columns, atom), full_rows)) for atom in atoms)


class _Facts:
    """Atoms that only grow in number, with the hash indexes that joins have asked for."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self._arguments: dict[tuple[str, int], list[Row]] = collections.defaultdict(list)
        self._indexes: dict[tuple[str, Pattern], tuple[Index, int]] = {}
        self.extend(atoms)

    def extend(self, atoms: Iterable[Atom]) -> None:
        for atom in atoms:
            self._arguments[atom[0], len(atom) - 1].append(atom[1:])

    def index(self, predicate: str, pattern: Pattern) -> Index:
        index, filed = self._indexes.get((predicate, pattern), ({}, 0))
        if rows := self._arguments[predicate, len(pattern)][filed:]:
            self._indexes[predicate, pattern] = index, filed + len(rows)
            places = range(len(pattern))
            for at, slot in enumerate(pattern):
                if slot is not None:
                    allowed, first = slot
                    rows = [row for row in rows if row[at] in allowed and row[at] == row[first]]
            key = _picker(places, [at for at in places if pattern[at] is None])
            rest = _picker(places, sorted({slot[1] for slot in pattern if slot}))
            for row in rows:
                index.setdefault(key(row), []).append(rest(row))
        return index


class _Rule:
    """An action's conditions, as far as they can rule an instance out for good."""

    def __init__(self, schema: Schema, changing: set[str], start: frozenset[Atom]) -> None:
        self.schema, self._start = schema, start
        self.found: set[Row] = set()
        self._forbidden = [a[1:] for a in schema.needs if a[0] == NOT and a[1] not in changing]
        # A changing atom with no variable is taken to be reachable. To wait for each of them would
        # be slow in the domains that come with thousands of actions, already ground.
        self.conditions = [
            atom
            for atom in dict.fromkeys(schema.needs)
            if atom[0] != NOT and (atom[0] not in changing or schema.parameters.keys() & atom)
        ]
        terms = {term: None for condition in self.conditions for term in condition[1:]}
        self._constants = tuple(term for term in terms if term not in schema.parameters)
        # (= ?x ?x) matches each object once.
        self.conditions += [(EQUAL, v, v) for v in schema.parameters if v not in terms]

    def match(self, facts: _Facts, first: tuple[Atom, _Facts] | None = None) -> set[Row]:
        """The parameter values that meet all conditions. `first` gives one of them other facts."""
        columns, rows, left = list(self._constants), [self._constants], list(self.conditions)
        while left:
            condition, source = first or (self._narrowest(left, columns, rows, facts), facts)
            first = None
            partners = self._partners(condition, columns, rows, source)
            check_limit(
                sum(map(len, partners)), MAX_PARTIAL_MATCHES, "partial matches", self.schema
            )
            rows = [row + more for row, some in zip(rows, partners, strict=True) for more in some]
            if not rows:
                return set()
            columns += [term for term in dict.fromkeys(condition[1:]) if term not in columns]
            left.remove(condition)
        rows = list(map(_picker(columns, self.schema.parameters), rows))
        for forbidden in self._forbidden:
            (atoms,) = instantiate(self.schema, [forbidden], rows)
            rows = [row for row, atom in zip(rows, atoms, strict=True) if atom not in self._start]
        return set(rows)

    def _narrowest(
        self, conditions: list[Atom], columns: list[str], rows: list[Row], facts: _Facts
    ) -> Atom:
        """The condition to join next: a mere test, or else the one that gives the fewest rows."""
        known, sample = set(columns), rows[:: len(rows) // 32 + 1]
        tests = (condition for condition in conditions if known.issuperset(condition[1:]))
        return next(tests, None) or min(
            conditions, key=lambda c: sum(map(len, self._partners(c, columns, sample, facts)))
        )

    def _partners(
        self, condition: Atom, columns: list[str], rows: list[Row], facts: _Facts
    ) -> list[Sequence[Row]]:
        """For each row, the values of the condition's new variables that make it a fact."""
        terms, allowed = condition[1:], self.schema.parameters
        pattern = tuple(None if t in columns else (allowed[t], terms.index(t)) for t in terms)
        index = facts.index(condition[0], pattern)
        keys = map(_picker(columns, [term for term in terms if term in columns]), rows)
        return [index.get(key, ()) for key in keys]


def _picker(columns: Sequence, wanted: Iterable) -> Callable[[Row], Row]:
    """A function from a row to the tuple of its `wanted` columns, even if they are one or none."""
    match [columns.index(column) for column in wanted]:
        case []:
            return operator.itemgetter(slice(0))
        case [place]:
            return operator.itemgetter(slice(place, place + 1))
        case places:
            return operator.itemgetter(*places)


def check_limit(count: int, limit: int, things: str, schema: Schema) -> None:
    if count > limit:
        raise UsageError(
            f"grounding reaches {count:,} {things} at the action {schema.name}, over the limit "
            f"of {limit:,}; use fewer objects, or narrower types"
        )
