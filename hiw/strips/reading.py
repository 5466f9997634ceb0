"""Reads a PDDL domain and problem into plain records, and refuses by name what is beyond STRIPS.

What a file uses counts, and not its `:requirements`: many files declare too much or too little.
"""

import collections
import dataclasses
import graphlib
from collections.abc import Container, Iterator, Mapping

from common.errors import UsageError
from hiw.strips.syntax import Form, read_definitions

# A predicate and its arguments, with NOT in front if it is negated. Variables begin with "?".
Atom = tuple[str, ...]
NOT, EQUAL = "not", "="

_SECTIONS = {
    "domain": (":requirements", ":types", ":constants", ":predicates", ":functions", ":action"),
    "problem": (":requirements", ":domain", ":objects", ":init", ":goal", ":metric", ":length"),
}
_UNSUPPORTED = {
    keyword: feature
    for feature, keywords in {
        "durative actions": ":durative-action",
        "derived predicates": ":derived :axiom",
        "numeric fluents": "increase decrease assign scale-up scale-down < <= > >= =",
        "conditional effects": "when",
        "universal quantifiers": "forall",
        "existential quantifiers": "exists :vars",
        "disjunctive conditions": "or imply",
        "non-deterministic effects": "oneof probabilistic",
        "uncertainty and sensing": "unknown :observe",
        "constraints and preferences": ":constraints preference",
        "processes and events": ":process :event",
        "hierarchical tasks": ":task :method :htn",
    }.items()
    for keyword in keywords.split()
}


@dataclasses.dataclass(frozen=True)
class Schema:
    """An action whose variables are not yet replaced by objects."""

    name: str
    parameters: Mapping[str, frozenset[str]]  # The objects that each variable may stand for.
    needs: tuple[Atom, ...]
    adds: tuple[Atom, ...]
    deletes: tuple[Atom, ...]


@dataclasses.dataclass(frozen=True)
class LiftedTask:
    schemas: tuple[Schema, ...]
    start: frozenset[Atom]  # Equality is an ordinary predicate: this holds (= x x) for each x.
    goals: tuple[Atom, ...]
    has_costs: bool


def show(atom: Atom) -> str:
    return f"({NOT} {show(atom[1:])})" if atom[0] == NOT and atom[1:] else f"({' '.join(atom)})"


def read_task(domain_path: str, problem_path: str) -> LiftedTask:
    domain_name, domain = _read_sections(domain_path, "domain")
    _, problem = _read_sections(problem_path, "problem")
    for section in problem[":domain"]:
        if section[1:] != [domain_name]:
            raise section.error(f"this says {section}, but {domain_path} defines {domain_name}")
    objects = _Objects(domain[":types"], domain[":constants"] + problem[":objects"])
    reader = _Reader(domain[":predicates"], objects)
    start = reader.start(problem[":init"])
    schemas = sorted(map(reader.schema, domain[":action"]), key=lambda schema: schema.name)
    formulas = (formula for section in problem[":goal"] for formula in section.forms())
    goals = dict.fromkeys(atom for formula in formulas for atom in reader.literals(formula))
    if not goals:
        raise UsageError(f"{problem_path} has no goal atoms")
    return LiftedTask(tuple(schemas), frozenset(start), tuple(goals), reader.has_costs)


def _read_sections(path: str, kind: str) -> tuple[str, dict[str, list[Form]]]:
    """The name of the domain or problem, and its sections by keyword. Their order is free."""
    definition = read_definitions(path).get(kind)
    if definition is None:
        raise UsageError(f"--{kind}={path} does not begin with (define ({kind} NAME) ...)")
    sections: dict[str, list[Form]] = {keyword: [] for keyword in _SECTIONS[kind]}
    for section in definition.forms(start=2):
        if section.head not in sections:
            raise _refusal(section, section.head, f"{section} is no section of a PDDL {kind}")
        sections[section.head].append(section)
    return definition[1][1], sections


def _refusal(form: Form, keyword: str, otherwise: str) -> UsageError:
    if keyword in _UNSUPPORTED:
        return _unsupported(form, f"{_UNSUPPORTED[keyword]} ({keyword})")
    return form.error(otherwise)


def _unsupported(form: Form, feature: str) -> UsageError:
    return form.error(f"{feature} are not supported; use a STRIPS version of this task")


def _typed_names(form: Form, start: int = 1) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The names in a list such as `a b - t c - (either t u) d`, each with its types."""
    names: list[str] = []
    items = iter(form[start:])
    for item in items:
        if isinstance(item, Form):
            raise form.error(f"expected a name, and found {item}")
        if not item.startswith("-"):
            names.append(item)
            continue
        match item[1:] or next(items, None):  # Some files leave out the space after the dash.
            case str(kind):
                kinds = [kind]
            case ["either", *kinds] if kinds and all(isinstance(kind, str) for kind in kinds):
                pass
            case _:
                raise form.error(f"a type must follow each '-' in {form}")
        yield from ((name, tuple(kinds)) for name in names)
        names = []
    yield from ((name, ("object",)) for name in names)


class _Objects:
    """The objects of each type. A type may have several parents, and an object several types."""

    def __init__(self, type_sections: list[Form], object_sections: list[Form]) -> None:
        self._subtypes: dict[str, set[str]] = {"object": set()}
        for section in type_sections:
            for kind, parents in _typed_names(section):
                self._subtypes.setdefault(kind, set())
                for parent in parents:
                    self._subtypes.setdefault(parent, set()).update({kind} - {parent})
            try:
                graphlib.TopologicalSorter(self._subtypes | {"object": set()}).prepare()
            except graphlib.CycleError as cycle:
                raise section.error(f"the type {min(cycle.args[1])} is its own ancestor") from None
        self._declared = collections.defaultdict(set)
        for section in object_sections:
            for name, kinds in _typed_names(section):
                if name.startswith(("?", ":")):
                    raise section.error(f"{name} cannot be the name of an object")
                self._check(kinds, section)
                for kind in kinds:
                    self._declared[kind].add(name)
        self.all = frozenset[str]().union(*self._declared.values())
        self._known: dict[tuple[str, ...], frozenset[str]] = {}

    def of_types(self, kinds: tuple[str, ...], place: Form) -> frozenset[str]:
        self._check(kinds, place)
        if "object" in kinds:
            return self.all
        if kinds not in self._known:
            below, newest = set(kinds), set(kinds)
            while newest := {sub for kind in newest - {"object"} for sub in self._subtypes[kind]}:
                newest -= below
                below |= newest
            self._known[kinds] = frozenset().union(*(self._declared[kind] for kind in below))
        return self._known[kinds]

    def _check(self, kinds: tuple[str, ...], place: Form) -> None:
        for kind in kinds:
            if kind not in self._subtypes:
                raise place.error(f"the type {kind} is not declared in the domain")


class _Reader:
    """Turns formulas into atoms, and checks them against what the files declare."""

    def __init__(self, predicate_sections: list[Form], objects: _Objects) -> None:
        self.has_costs = False
        self._objects = objects
        self._valued_functions: set[str] = set()
        self._arities = {(EQUAL, 2)} | {
            (predicate.head, len(list(_typed_names(predicate))))
            for section in predicate_sections
            for predicate in section.forms()
            if predicate.head not in ("", NOT)
        }

    def start(self, sections: list[Form]) -> set[Atom]:
        atoms: set[Atom] = {(EQUAL, name, name) for name in self._objects.all}
        for fact in (fact for section in sections for fact in section.forms()):
            if fact.head == EQUAL and len(fact) == 3 and isinstance(term := fact[1], Form):
                self._valued_functions.add(term.head)
                atoms.add(_has_value(term))
            elif fact.head == "at" and isinstance(fact[-1], Form):
                raise _unsupported(fact, "timed initial literals (at)")
            else:
                atoms.update(atom for atom in self.literals(fact) if atom[0] != NOT)
        return atoms

    def schema(self, action: Form) -> Schema:
        if len(action) % 2 or not isinstance(name := action[1], str):
            raise action.error("an action needs a name, and one form after each of its keywords")
        parts = dict.fromkeys((":parameters", ":precondition", ":effect"), Form(action.path, 0))
        for keyword, part in zip(map(str, action[2::2]), action[3::2], strict=True):
            if keyword not in parts or parts[keyword].line or isinstance(part, str):
                raise _refusal(action, keyword, f"unexpected {keyword} {part} in the action {name}")
            parts[keyword] = part
        declared, precondition, effect = parts.values()
        parameters = {}
        for variable, kinds in _typed_names(declared, start=0):
            if variable in parameters or not variable.startswith("?"):
                raise declared.error(f"the parameter {variable} is repeated, or lacks its '?'")
            parameters[variable] = self._objects.of_types(kinds, declared)
        needs = list(self.literals(precondition, parameters))
        effects: list[Atom] = []
        for form in _conjuncts(effect):
            match form:
                case ["increase", ["total-cost"] | "total-cost", cost]:
                    self.has_costs = True
                    # PDDL forbids an action whose cost the problem's table of costs leaves out.
                    if isinstance(cost, Form) and cost.head in self._valued_functions:
                        self._check_arguments(cost, parameters)
                        needs.append(_has_value(cost))
                case ["=", *_] | ["not", ["=", *_]]:
                    raise form.error(f"an effect cannot change equality, as {form} does")
                case _:
                    effects += self.literals(form, parameters)
        adds = tuple(atom for atom in effects if atom[0] != NOT)
        deletes = tuple(atom[1:] for atom in effects if atom[0] == NOT)
        return Schema(name, parameters, tuple(needs), adds, deletes)

    def literals(self, formula: Form, variables: Container[str] = ()) -> Iterator[Atom]:
        """The atoms and negated atoms of a conjunction."""
        for form in _conjuncts(formula):
            if form.head == NOT and len(form) == 2:
                match list(self.literals(form.forms()[0], variables)):
                    case [atom]:
                        yield atom[1:] if atom[0] == NOT else (NOT, *atom)
                    case _:
                        raise _unsupported(form, "disjunctive conditions (not around and)")
            elif (form.head, len(form) - 1) in self._arities and Form not in map(type, form):
                self._check_arguments(form, variables)
                yield tuple(form)
            else:
                raise _refusal(form, form.head, f"{form} matches no predicate of the domain")

    def _check_arguments(self, form: Form, variables: Container[str]) -> None:
        for term in map(str, form[1:]):
            if term not in self._objects.all and term not in variables:
                raise form.error(f"{term} in {form} is not declared")


def _conjuncts(formula: Form) -> Iterator[Form]:
    if formula.head == "and":
        for operand in formula.forms():
            yield from _conjuncts(operand)
    elif formula:  # Some files write an empty condition as "()".
        yield formula


def _has_value(term: Form) -> Atom:
    """The fact that the problem gives this function term a value. No predicate has such a name."""
    return (f"value of {term.head}/{len(term) - 1}", *map(str, term[1:]))
