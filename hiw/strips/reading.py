"""Reads a PDDL domain and problem into plain records, and refuses all but typed STRIPS."""

import dataclasses
import itertools
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import lark
from pddl.logic.base import And, Not, Or
from pddl.logic.predicates import EqualTo, Predicate
from pddl.parser.domain import DomainParser
from pddl.parser.problem import ProblemParser

from common.errors import UsageError, describe

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 64

Atom = tuple[str, ...]  # A predicate and its arguments. Variables begin with "?".
EQUAL, UNEQUAL = "=", "!="

_ANY_TYPE = "any-object"
_UNSUPPORTED = {
    "durative actions": ":durative-action",
    "derived predicates": ":derived|:axiom",
    "action costs and numeric fluents": ":functions|:metric|increase|decrease",
    "conditional effects": "when",
    "universal quantifiers": "forall",
    "existential quantifiers": "exists",
    "disjunctive preconditions": "or|imply",
    "non-deterministic effects": "oneof|probabilistic",
    "constraints and preferences": ":constraints|preference",
    "processes and events": ":process|:event",
    "timed initial literals": r"at\s+[\d.]+",
}


@dataclasses.dataclass(frozen=True)
class Schema:
    name: str
    parameters: Mapping[str, tuple[str, ...]]  # The objects that each variable may stand for.
    needs: tuple[Atom, ...]
    adds: tuple[Atom, ...]
    deletes: tuple[Atom, ...]


@dataclasses.dataclass(frozen=True)
class LiftedTask:
    schemas: tuple[Schema, ...]
    start: frozenset[Atom]
    goals: tuple[Atom, ...]


def show(atom: Atom) -> str:
    return f"({' '.join(atom)})"


def read_task(domain_path: str, problem_path: str) -> LiftedTask:
    domain = _parse(domain_path, "domain", DomainParser())
    problem = _parse(problem_path, "problem", ProblemParser())
    if problem.domain_name != domain.name:
        raise UsageError(
            f"{problem_path} is a problem of the domain {problem.domain_name}, "
            f"but {domain_path} defines {domain.name}"
        )
    types = {
        str(thing.name): _ancestry(thing.type_tag, domain.types, problem_path)
        for thing in (*domain.constants, *problem.objects)
    }
    arities = {str(p.name): p.arity for p in domain.predicates}
    schemas = [_schema(action, types, domain_path) for action in domain.actions]
    for schema in schemas:
        atoms = [a for a in schema.needs if a[0] not in (EQUAL, UNEQUAL)]
        names = {*types, *schema.parameters}
        _check_atoms([*atoms, *schema.adds, *schema.deletes], arities, names, domain_path)
    start = [_atom(fact) for fact in problem.init if not isinstance(fact, Not)]
    goals = list(_literals(problem.goal))
    if not all(positive for positive, _ in goals):
        raise _unsupported(problem_path, "negative goals")
    if not goals:
        raise UsageError(f"{problem_path} has no goal atoms")
    _check_atoms([*start, *(atom for _, atom in goals)], arities, set(types), problem_path)
    return LiftedTask(
        tuple(sorted(schemas, key=lambda schema: schema.name)),
        frozenset(start),
        tuple(dict.fromkeys(atom for _, atom in goals)),
    )


def _parse(path: str, kind: str, parser: Any) -> Any:
    try:
        # PDDL is ASCII, so any other byte is in a comment or gets a syntax error.
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"cannot read --{kind}={path}: {error.strerror}") from None
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters")
    text = re.sub(r";.*", "", text).lower()
    _screen(text, path, kind)
    traceback_limit = getattr(sys, "tracebacklimit", None)
    try:
        return parser(_suit_parser(text, kind))
    except lark.UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "the end of the file")
        raise UsageError(f"{path}, line {error.line}: not valid PDDL at {str(found)!r}") from None
    except Exception as error:
        raise UsageError(f"{path} is not a valid PDDL {kind}: {describe(error)}") from None
    finally:
        sys.tracebacklimit = traceback_limit  # The parser leaves it at 0.


def _suit_parser(text: str, kind: str) -> str:
    """Lets through valid files that the parser is too strict for. Lines keep their numbers."""
    # What a file uses counts, and not what it declares: many declare too much or too little.
    text = re.sub(r"\(\s*:requirements[^()]*\)", lambda old: "\n" * old[0].count("\n"), text)
    header = "(:requirements :strips :typing :equality)"
    # The parser knows the type `object` only as a supertype, so it gets a name of its own.
    text = re.sub(r"(?<![\w?:-])object(?![\w-])", _ANY_TYPE, text)
    types = re.search(r"\(\s*:types([^()]*)", text)
    if types is None and kind == "domain":
        header += f"(:types {_ANY_TYPE})"
    elif types is not None and _ANY_TYPE not in types[1].split():
        text = f"{text[: types.end()]} {_ANY_TYPE}{text[types.end() :]}"
    return re.sub(r"\(\s*:?domain\s[^()]*\)", lambda name: name[0] + header, text, count=1)


def _screen(text: str, path: str, kind: str) -> None:
    """Names the faults that the parser would only call a syntax error."""
    if not re.match(rf"\s*\(\s*define\s*\(\s*{kind}\s", text):
        raise UsageError(f"--{kind}={path} does not begin with (define ({kind} ...)")
    depths = itertools.accumulate(1 if c == "(" else -1 for c in re.findall(r"[()]", text))
    if max(depths) > MAX_NESTING:
        raise UsageError(f"{path} nests deeper than the limit of {MAX_NESTING} parentheses")
    for feature, keywords in _UNSUPPORTED.items():
        if match := re.search(rf"\(\s*({keywords})[\s()]", text):
            line = text.count("\n", 0, match.start()) + 1
            raise _unsupported(f"{path}, line {line}", f"{feature} ({match[1]})")


def _unsupported(place: str, feature: str) -> UsageError:
    return UsageError(f"{place}: {feature} are not supported; only typed STRIPS is")


def _ancestry(kind: str | None, parents: Mapping[Any, Any], path: str) -> set[str]:
    kinds = {_ANY_TYPE}
    if kind not in (None, *parents, *parents.values()):
        raise UsageError(f"{path}: the type {kind} is not declared in the domain")
    while kind is not None:
        kinds.add(str(kind))
        kind = parents.get(kind)
    return kinds


def _schema(action: Any, types: Mapping[str, set[str]], path: str) -> Schema:
    parameters = {}
    for variable in action.parameters:
        allowed = set(map(str, variable.type_tags)) or {_ANY_TYPE}
        parameters[str(variable)] = tuple(sorted(n for n in types if types[n] & allowed))
    needs = []
    for positive, atom in _literals(action.precondition):
        if not positive and atom[0] != EQUAL:
            raise _unsupported(f"{path}, action {action.name}", "negative preconditions")
        needs.append(atom if positive else (UNEQUAL, *atom[1:]))
    effects = list(_literals(action.effect))
    adds, deletes = (tuple(a for sign, a in effects if sign is s) for s in (True, False))
    return Schema(str(action.name), parameters, tuple(needs), adds, deletes)


def _literals(formula: Any, positive: bool = True) -> Iterator[tuple[bool, Atom]]:
    if isinstance(formula, Predicate | EqualTo):
        yield positive, _atom(formula)
    elif isinstance(formula, Not):
        yield from _literals(formula.argument, not positive)
    elif positive and isinstance(formula, And | Or):  # The parser reads "()" as an empty Or.
        for operand in formula.operands:
            yield from _literals(operand)
    elif formula is not None:
        raise _unsupported(" ".join(str(formula).split()), "such formulas")


def _atom(formula: Any) -> Atom:
    if isinstance(formula, EqualTo):
        return (EQUAL, str(formula.left), str(formula.right))
    if not isinstance(formula, Predicate):
        raise _unsupported(str(formula), "action costs and numeric fluents")
    return (str(formula.name), *map(str, formula.terms))


def _check_atoms(atoms: list[Atom], arities: Mapping[str, int], names: set[str], path: str) -> None:
    for atom in sorted(atoms):
        if arities.get(atom[0]) != len(atom) - 1:
            raise UsageError(f"{path}: {show(atom)} matches no predicate of the domain")
        if unknown := set(atom[1:]) - names:
            raise UsageError(f"{path}: {min(unknown)} in {show(atom)} is not declared")
