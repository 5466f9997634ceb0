import csv
import itertools
import json
import random
import re
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import blocks_table, pddl_table
from common.errors import UsageError
from hiw.classical import Config, main
from hiw.games.blocks import COMPETITION
from hiw.games.key_door import FLOOR
from hiw.planning.incremental import IncrementalHIW
from hiw.planning.tree import Node, Tree
from hiw.planning.two_level import Search
from hiw.strips.grounding import ground
from hiw.strips.reading import read_task, show
from tests import runs
from tests.hiw.planning import GridDomain, make_search

BLOCKS = blocks_table.DOMAIN.read_text()
PROBLEM = blocks_table.DOMAIN.with_name("blocks-6-0.pddl").read_text()
DELIVERY = """(define (domain delivery)
  (:types van bike - vehicle vehicle parcel - thing thing place - object)
  (:constants depot - place)
  (:predicates (at ?t - thing ?p - place) (in ?p - parcel ?v - vehicle) (road ?a ?b - place) (rang))
  (:action ring :parameters () :precondition () :effect (rang))
  (:action go :parameters (?v - (either van bike) ?a ?b - place)
    :precondition (and (at ?v ?a) (road ?a ?b) (not (= ?a ?b)))
    :effect (and (not (at ?v ?a)) (at ?v ?b)))
  (:action load :parameters (?p - parcel ?v - van ?x - object)
    :precondition (and (at ?p depot) (at ?v depot) (= ?x depot))
    :effect (and (not (at ?p depot)) (in ?p ?v))))"""


def delivery_problem(roads, goal="(in box v)"):
    return f"""(define (problem p) (:domain delivery)
      (:objects v - van b - bike box - parcel x y - place)
      (:init (at v x) (at b x) (at box depot) {" ".join(f"(road {a} {b})" for a, b in roads)})
      (:goal {goal}))"""


def write(folder, domain, problem, encoding="utf-8"):
    paths = folder / "domain.pddl", folder / "=problem.pddl"
    for path, text in zip(paths, (domain, problem), strict=True):
        path.write_bytes(text.encode(encoding))
    return tuple(map(str, paths))


def solve(folder, domain=BLOCKS, problem=PROBLEM, encoding="utf-8", **flags):
    domain, problem = write(folder, domain, problem, encoding)
    path = main(Config(domain=domain, problem=problem, run_dir=folder / "run", **flags))
    with (path / "goals.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def outcomes(rows):
    return [(row["goal"], row["planner"], row["nodes"], row["plan_length"]) for row in rows]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    return folder, blocks_table.solve_all(folder, seed=0)


@pytest.mark.parametrize(
    ("planner", "blocks", "solved", "nodes"),
    [
        ("iw1", 6, (19, 23), None),
        ("iw2", 6, (36, 36), (103, 122)),
        ("hiw", 6, (36, 36), (69, 77)),
        ("iw1", 8, (36, 43), None),
        ("iw2", 8, (75, 75), (394, 413)),
        ("hiw", 8, (73, 74), (126, 165)),
    ],
)
def test_the_blocks_table_is_near_the_authors(table, planner, blocks, solved, nodes):
    """Their ranges are of three action orders, and a fourth may well fall just outside."""
    our_solved, our_nodes = blocks_table.score(table[1], planner, blocks)
    slack = 0 if planner == "iw2" else 3
    assert solved[0] - slack <= our_solved <= solved[1] + slack
    assert nodes is None or 0.8 * nodes[0] <= our_nodes <= 1.2 * nodes[1]


def test_every_plan_reaches_its_goal_in_a_separate_blocks_world(table):
    folder, rows = table
    for row in (row for row in rows if row["solved"] == "True"):
        name = row["instance_file"].removesuffix(".pddl")
        under = {}  # What each block stands on; a held block is absent.
        for tower in COMPETITION[name][0].split():
            under |= dict(zip(tower, ["table", *tower], strict=False))
        held, plan = None, (folder / name / row["plan_file"]).read_text().splitlines()
        for action, block, base, *_ in ([*line.strip("()").split(), "table"] for line in plan):
            assert (base == "table") == (action in ("pick-up", "put-down"))
            if action in ("pick-up", "unstack"):
                assert held is None and block not in under.values() and under.pop(block) == base
                held = block
            else:
                assert held == block
                assert base == "table" or (base in under and base not in under.values())
                under[block], held = base, None
        _, above, below = row["goal"].strip("()").split()
        assert under[above] == below and len(plan) == int(row["plan_length"])


def test_the_first_round_of_hiw_is_iw1(table):
    by_planner = {p: [r for r in table[1] if r["planner"] == p] for p in ("iw1", "hiw")}
    for flat, two in zip(*by_planner.values(), strict=True):
        assert int(two["nodes"]) >= int(flat["nodes"])
        assert flat["solved"] == "False" or two["nodes"] == flat["nodes"]


def test_the_corridors_only_candidate_is_the_empty_key_cell():
    hiw = IncrementalHIW(np.random.default_rng(0))

    class Corridor(GridDomain):
        def _node(self, *args):
            node = super()._node(*args)
            node.abstract = hiw.high_level(node.features)
            return node

    empty_key_cell = 1 << (FLOOR * 100 + 4 * 10 + 8)
    search = make_search(Corridor("GE_PathKeyDoor-v0"), "IW", "IW")
    search.plan()
    candidates = IncrementalHIW(np.random.default_rng(0)).candidate_sets(search)
    assert set(filter(None, candidates)) == {empty_key_cell}
    tree = hiw.solve(make_search(Corridor("GE_PathKeyDoor-v0"), "IW").tree).tree
    assert hiw.high_level_atoms & empty_key_cell
    assert min(node.depth for node in tree.nodes if node.reward) == 13


def test_a_search_stops_at_its_budget(tmp_path):
    rows = solve(tmp_path, max_nodes=40)
    assert max(int(row["nodes"]) for row in rows) == 40


def test_types_constants_equality_and_goals_that_need_no_search(tmp_path):
    goal = "(and (in box v) (rang) (at b x) (road x y) (road y x))"
    problem = delivery_problem([("x", "y"), ("y", "depot")], goal)
    rows = solve(tmp_path, DELIVERY, problem, planner="iw2")
    assert [row["plan_length"] for row in rows] == ["3", "1", "0", "0", ""]
    plan = (tmp_path / "run" / rows[0]["plan_file"]).read_text()
    assert plan == "(go v x y)\n(go v y depot)\n(load box v depot)\n"
    assert rows[0]["instance_file"] == "'=problem.pddl"


OBJECTS = {"k": "cup", "a": "cup", "b": "toy", "c": "box"}  # k is a constant of the domain.
OF_TYPE = {"cup": "ak", "toy": "abk", "box": "ack", "(either toy box)": "abck", "object": "abck"}
ARITIES = {"p": 0, "q": 1, "r": 2, "fixed": 2}


def random_task(rng):
    """Actions (parameters, conditions, effects), a start and goals. A literal is (sign, atom)."""

    def literals(count, arities, terms, positive):
        return [
            (rng.random() < positive, (name, *rng.choices(terms, k=arities[name])))
            for name in rng.choices(list(arities), k=count)
        ]

    actions = {}
    for name in ("one", "two", "three"):
        parameters = {f"?{v}": rng.choice(list(OF_TYPE)) for v in "xyz"[: rng.randint(0, 3)]}
        terms = ["k", *parameters, *parameters]
        actions[name] = (
            parameters,
            literals(rng.randint(0, 3), ARITIES | {"=": 2}, terms, 0.7),
            literals(rng.randint(1, 3), {"p": 0, "q": 1, "r": 2}, terms, 0.6),
        )
    start = {atom for _, atom in literals(10, ARITIES, "abck", 1)}
    return actions, start, literals(3, ARITIES | {"=": 2}, "abck", 0.5)


def as_pddl(actions, start, goals):
    def conjunction(literals):
        texts = (("({})" if sign else "(not ({}))").format(" ".join(a)) for sign, a in literals)
        return f"(and {' '.join(texts)})"

    def typed(names):
        return " ".join(f"{name} - {kind}" for name, kind in names.items())

    body = "".join(
        f"(:action {name} :parameters ({typed(parameters)}) :precondition {conjunction(needs)}"
        f" :effect {conjunction(effects)})"
        for name, (parameters, needs, effects) in actions.items()
    )
    return (
        "(define (domain d) (:types cup - toy cup - box) (:constants k - cup)"
        f"(:predicates (p) (q ?x) (r ?x ?y) (fixed ?x ?y)) {body})",
        f"(define (problem t) (:domain d) (:objects {typed(OBJECTS)})"
        f"(:init {' '.join(map(show, start))}) (:goal {conjunction(goals)}))",
    )


def holds(sign, atom, state):
    return sign == (atom[1] == atom[2] if atom[0] == "=" else atom in state)


def successors(actions, state):
    """By trying every tuple of objects in every action."""
    for name, (parameters, needs, effects) in actions.items():
        for objects in itertools.product(*(OF_TYPE[kind] for kind in parameters.values())):
            value = dict(zip(parameters, objects, strict=True)).get
            tests, changes = (
                [(s, tuple(map(value, a, a, strict=True))) for s, a in x] for x in (needs, effects)
            )
            if all(holds(*test, state) for test in tests):
                kept = state - {atom for sign, atom in changes if not sign}
                yield (name, *objects), kept | {atom for sign, atom in changes if sign}


def test_random_tasks_move_as_brute_force_says(tmp_path):
    rng, steps = random.Random(0), 0
    for _ in range(150):
        actions, atoms, goals = random_task(rng)
        task = ground(read_task(*write(tmp_path, *as_pddl(actions, atoms, goals))))
        state = task.start
        for _ in range(12):
            for sign, atom in goals:
                number = task.goals[atom if sign else ("not", *atom)]
                assert state >> number & 1 == holds(sign, atom, atoms)
            expected = dict(successors(actions, atoms))
            ours = {task.operators[index].name: index for index in task.applicable(state)}
            assert list(ours) == sorted(expected)
            if ours:
                name, steps = rng.choice(list(ours)), steps + 1
                state, atoms = task.apply(state, ours[name]), expected[name]
    assert steps > 1000


def test_operators_that_can_never_apply_are_not_built(tmp_path):
    problem = delivery_problem([("x", "y"), ("depot", "x")])
    names = [op.name for op in ground(read_task(*write(tmp_path, DELIVERY, problem))).operators]
    assert names == [("go", "b", "x", "y"), ("go", "v", "x", "y"), ("ring",)]


def test_a_step_that_only_deletes_is_novel_if_the_absence_matters(tmp_path):
    domain = """(define (domain door) (:predicates (locked) (outside) (wet))
      (:action unlock :effect (not (locked)))
      (:action leave :precondition (not (locked)) :effect (outside))
      (:action dry :precondition (outside) :effect (not (wet))))"""
    problem = """(define (problem p) (:domain door) (:init (locked) (wet) (not (outside)))
      (:goal (and (outside) (not (wet)) (not (outside)))))"""
    rows = solve(tmp_path, domain, problem, planner="iw1")
    assert [(row["goal"], row["plan_length"]) for row in rows] == [
        ("(outside)", "2"),
        ("(not (wet))", "3"),
        ("(not (outside))", "0"),
    ]


def test_costs_are_left_out_of_the_search_and_the_summary_says_so(tmp_path, capsys):
    domain = """(define (domain trip) (:predicates (at ?x))
      (:functions (total-cost) (fare ?from ?to) - number)
      (:action fly :parameters (?from ?to) :precondition (at ?from)
        :effect (and (not (at ?from)) (at ?to) (increase (total-cost) (fare ?from ?to)))))"""
    problem = """(define (problem p) (:domain trip) (:objects a b c d)
      (:init (at a) (= (total-cost) 0) (= (fare a b) 1) (= (fare b c) 1.5) (= (fare a c) 900)
        (= (fare c d) 2))
      (:goal (and (at c) (at d))) (:metric minimize (total-cost)))"""
    rows = solve(tmp_path, domain, problem, planner="iw1")
    # The dear flight is taken, and a flight without a fare does not exist.
    assert [row["plan_length"] for row in rows] == ["1", "2"]
    assert "costs are left out" in capsys.readouterr().out
    solve(tmp_path, planner="iw1")
    assert "costs are left out" not in capsys.readouterr().out


def test_new_high_level_nodes_follow_their_sources_order_and_then_breadth_first():
    old, new = 1, 2
    # A node's name is its parent's and one more letter. They are generated in this order.
    features = {"r": 0, "ra": old, "raa": old | new, "rb": 0, "rba": new, "rbaa": 0, "rc": new}
    hiw = IncrementalHIW(np.random.default_rng(0))
    hiw.high_level_atoms = old

    class Domain:
        def successor(self, parent, name, index):
            node = Node(name)
            node.features, node.abstract = features[name], hiw.high_level(features[name])
            return node

    tree = Tree(Domain(), Domain().successor(None, "r", 0))
    for name in list(features)[1:]:
        tree.expand(next(node for node in tree.nodes if node.state == name[:-1]), name)
    search = Search(tree, None, None, None)
    hiw._restructure(search, atom=1)
    order = [(region.nodes[0].state, region.depth) for region in search.nodes]
    assert order == [("r", 0), ("ra", 1), ("rc", 1), ("rba", 1), ("raa", 2), ("rbaa", 2)]


@pytest.mark.parametrize(
    ("edit", "encoding"),
    [
        (lambda text: text.upper().replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (lambda text: f"; Jos\xe9's (when or forall\n{text}; the end", "latin-1"),
        (lambda text: text.replace(":strips :typing", ":adl :action-costs"), "utf-8"),
        (lambda text: re.sub(r" - block|\(:types block\)", "", text), "utf-8"),
        (lambda text: text.replace("(:types block)", "(:types object block - object)"), "utf-8"),
        (lambda text: text.replace("s block)", "s block - toy block - wood toy)"), "utf-8"),
        (lambda text: text.replace(" ?", "?").replace("- block", "-block"), "utf-8"),
        (lambda text: f'(in-package "PDDL")\r{text}\x1a'.replace("\n", "\r"), "utf-8"),
        (lambda text: re.sub(r"(?s)(\(:types block\))(.*)\)", r"\2\1)", text), "utf-8"),
        (lambda text: BLOCKS + PROBLEM, "utf-8"),
    ],
    ids=[
        *("windows", "comments", "requirements", "untyped", "object-object", "two-parents"),
        *("no-spaces", "of-1998", "types-last", "one-file"),
    ],
)
def test_a_file_as_users_save_it_works_like_a_clean_one(tmp_path, edit, encoding):
    clean = outcomes(solve(tmp_path))
    assert outcomes(solve(tmp_path, edit(BLOCKS), edit(PROBLEM), encoding)) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":precondition (holding ?x)", ":precondition (> (fuel) 1)", r"numeric fluents \(>"),
        (":precondition (holding ?x)", ":precondition (= (fuel) 1)", r"numeric fluents \(="),
        ("(holding ?x) (clear ?y)", "(not (and (holding ?x) (clear ?y)))", "disjunctive"),
        (":precondition (holding ?x)", ":precondtion (holding ?x)", "unexpected :precondtion"),
        ("(:types block)", "(:types block - toy toy - block)", "block is its own ancestor"),
        ("(:types block)", "(:types block) (:derived (a) (b))", "derived predicates"),
        ("(:types block)", "(:types block", "line 2: a '\\)' is missing"),
        ("(:types block)", "(:types block))", "too many"),
        ("(:init", "(:init (at 10 (clear a))", "timed initial literals"),
        (":precondition (holding ?x)", ":precondition (or (holding ?x))", "line 15: disjunctive"),
        ("(not (holding ?x))", "(when (handempty) (clear ?x))", "conditional effects"),
        ("(not (holding ?x))", "(forall (?z - block) (clear ?z))", "universal quantifiers"),
        ("(not (holding ?x))", "(increase (fuel) 1)", "numeric fluents"),
        (":action stack", ":durative-action stack", "durative actions"),
        (":action stack", ":actoin stack", "line 18: .:actoin .* is no section"),
        ("(holding ?x) (clear ?y)", "(holding ?z) (clear ?y)", r"\?z"),
        ("(on c b)", "(on c z)", "z in .* is not declared"),
        ("(on c b)", "(on c)", "matches no predicate"),
        ("e f - block", "e f \N{EN DASH} block", "line 4: PDDL has no character"),
        ("e f - block", "e f - brick", "the type brick"),
        ("(:domain blocks)", "(:domain gripper)", "domain gripper"),
        ("(on c b)", "(and " * 999 + ")" * 999, "nests deeper"),
        ("(define (domain", "(define (problem", r"does not begin with \(define \(domain"),
    ],
    ids=lambda value: value[:16],
)
def test_what_cannot_be_planned_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        solve(tmp_path, BLOCKS.replace(old, new), PROBLEM.replace(old, new))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("objects", "variables", "effect", "things"),
    [
        (80, "?a ?b ?c", "?a ?a", "operators"),
        (450, "?a ?b", "?a ?b", "atoms"),
        (9000, "?a ?b ?c ?d ?e ?f", "?a ?f", "partial matches"),
    ],
)
def test_a_task_past_a_limit_is_refused(tmp_path, objects, variables, effect, things):
    domain = f"""(define (domain d) (:predicates (p ?x ?y))
      (:action wide :parameters ({variables}) :effect (p {effect})))"""
    problem = f"""(define (problem t) (:domain d) (:goal (p o0 o0))
      (:objects {" ".join(f"o{i}" for i in range(objects))}))"""
    with pytest.raises(UsageError, match=f"{things} at the action wide, over the limit"):
        solve(tmp_path, domain, problem)


@settings(max_examples=60)
@given(st.data())
def test_a_mangled_file_is_read_or_refused_in_one_line(tmp_path_factory, data):
    start = data.draw(st.integers(0, len(DELIVERY)))
    text = DELIVERY[:start] + DELIVERY[start + data.draw(st.integers(1, 12)) :]
    try:
        task = ground(read_task(*write(tmp_path_factory.getbasetemp(), text, delivery_problem([]))))
    except UsageError as error:
        assert "\n" not in str(error)
    else:
        assert list(task.goals) == [("in", "box", "v")]


def test_the_command_line_gives_the_same_rows_whatever_the_hash_seed(tmp_path, monkeypatch):
    expected = outcomes(solve(tmp_path, planner="iw1,hiw"))
    domain, problem = write(tmp_path, BLOCKS, PROBLEM)
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        folder = tmp_path / hash_seed
        result = runs.execute(
            "hiw.classical", domain=domain, problem=problem, run_dir=folder, planner="iw1,hiw"
        )
        assert (result.returncode, result.stderr) == (0, "")
        assert outcomes(csv.DictReader((folder / "goals.csv").read_text().splitlines())) == expected


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, None], ids=str)
def test_a_signal_or_a_closed_stdout_ends_a_long_search_in_one_line(tmp_path, number):
    blocks = [f"b{i}" for i in range(40)]
    problem = f"""(define (problem p) (:domain blocks) (:objects {" ".join(blocks)} - block)
      (:init (handempty) {" ".join(f"(ontable {b}) (clear {b})" for b in blocks)})
      (:goal (and (handempty) (on b0 b0))))"""
    domain, problem = write(tmp_path, BLOCKS, problem)
    flags = {"planner": "iw2", "max_nodes": 10**6, "run_dir": tmp_path / "run"}
    table = tmp_path / "run/goals.csv"
    with runs.launch("hiw.classical", domain=domain, problem=problem, **flags) as process:
        runs.wait_until(lambda: table.exists() and "handempty" in table.read_text(), process)
        if number is None:
            process.stdout.close()
        else:
            process.send_signal(number)
        (line,) = process.stderr.read().splitlines()
    assert process.returncode > 128 and "Traceback" not in line
    assert not json.loads((tmp_path / "run/config.json").read_text())["finished"]


def test_the_table_pairs_each_problem_with_its_domain_in_any_folder(tmp_path, capsys):
    def switch(effect):
        return f"(define (domain s) (:predicates (on) (off)) (:action flip :effect ({effect})))"

    wish = "(define (problem p) (:domain s) (:goal (on)))"
    files = {
        "own/p1-domain.pddl": switch("on"),
        "own/p1.pddl": wish,
        "own/domain_p11.pddl": switch("off"),
        "own/p11.pddl": wish,
        "year/shared/domain.PDDL": switch("on"),
        "year/shared/instances/1.pddl": wish,
        "year/shared/instances/2.pddl": wish.replace("(on)", "(or (on) (off))"),
        "stray.pddl": PROBLEM,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    pddl_table.main(pddl_table.Config(folder=str(tmp_path), seeds=2, csv=str(tmp_path / "t.csv")))
    out, err = capsys.readouterr()
    assert out.splitlines()[2:] == [
        "| own | 2 | 50% (2) | 50% (2) | 50% (2) |",
        "| year/shared | 1 | 100% (2) | 100% (2) | 100% (2) |",
        "| All | 3 | 67% (2) | 67% (2) | 67% (2) |",
    ]
    assert "disjunctive" in err and "stray.pddl" in err
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 1 + 3 * 3 * 2
