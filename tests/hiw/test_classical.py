import csv
import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import blocks_table
from common.errors import UsageError
from hiw.classical import Config, main
from hiw.games.blocks import COMPETITION
from hiw.games.key_door import FLOOR
from hiw.planning.incremental import IncrementalHIW
from hiw.strips.grounding import ground
from hiw.strips.reading import read_task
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


@settings(max_examples=15)
@given(roads=st.sets(st.tuples(*[st.sampled_from(["x", "y", "depot"])] * 2)))
def test_grounding_equals_brute_force(tmp_path_factory, roads):
    paths = write(tmp_path_factory.getbasetemp(), DELIVERY, delivery_problem(roads))
    names = [operator.name for operator in ground(read_task(*paths)).operators]
    moves = [("go", v, a, b) for v, (a, b) in itertools.product("vb", roads) if a != b]
    assert sorted(names) == sorted([("ring",), ("load", "box", "v", "depot"), *moves])


@pytest.mark.parametrize(
    ("edit", "encoding"),
    [
        (lambda text: text.upper().replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (lambda text: f"; Jos\xe9's (when or forall\n{text}; the end", "latin-1"),
        (lambda text: text.replace(":strips :typing", ":adl :action-costs"), "utf-8"),
        (lambda text: re.sub(r" - block|\(:types block\)", "", text), "utf-8"),
    ],
    ids=["windows", "comments", "requirements", "untyped"],
)
def test_a_file_as_users_save_it_works_like_a_clean_one(tmp_path, edit, encoding):
    clean = outcomes(solve(tmp_path))
    assert outcomes(solve(tmp_path, edit(BLOCKS), edit(PROBLEM), encoding)) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":precondition (holding ?x)", ":precondition (not (holding ?x))", "negative precond"),
        (":precondition (holding ?x)", ":precondition (or (holding ?x))", "line 15: disjunctive"),
        ("(not (holding ?x))", "(when (handempty) (clear ?x))", "conditional effects"),
        ("(not (holding ?x))", "(forall (?z - block) (clear ?z))", "universal quantifiers"),
        ("(not (holding ?x))", "(increase (total-cost) 1)", "action costs"),
        (":action stack", ":durative-action stack", "durative actions"),
        (":action stack", ":actoin stack", "line 18: not valid PDDL"),
        ("(holding ?x) (clear ?y)", "(holding ?z) (clear ?y)", r"\?z"),
        ("(on c b)", "(not (on c b))", "negative goals"),
        ("(on c b)", "(on c z)", "z in .* is not declared"),
        ("(on c b)", "(on c)", "matches no predicate"),
        ("e f - block", "e f - brick", "the type brick"),
        ("(:domain blocks)", "(:domain gripper)", "domain gripper"),
        ("(on c b)", "(and " * 999 + ")" * 999, "nests deeper"),
        ("(define (domain", "(define (problem", r"does not begin with \(define \(domain"),
        ("e f - block", " ".join(f"b{i}" for i in range(2000)) + " e f - block", "over the limit"),
    ],
    ids=lambda value: value[:16],
)
def test_what_cannot_be_planned_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        solve(tmp_path, BLOCKS.replace(old, new), PROBLEM.replace(old, new))
    assert not (tmp_path / "run").exists()


@settings(max_examples=30)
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
