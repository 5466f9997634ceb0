"""BUILD, the direction of imports, the wheel and the docs, held against the real files."""

import ast
import graphlib
import importlib
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from common.flags.settings import settings_of
from common.run import programs
from tests import flag_tables
from tests.runs import ROOT, rows

PACKAGES = {path.parent.name for path in ROOT.glob("*/__init__.py")}
PAPERS = PACKAGES - {"common", "benchmarks", "examples", "tests"}


def imported_packages(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module)
    return {name.split(".")[0] for name in names} & PACKAGES


@pytest.fixture(scope="module")
def targets():
    found = {}

    def rule(kind):
        return lambda name, **fields: found.update({name: {"kind": kind, "deps": [], **fields}})

    def glob(patterns):
        return [str(path.relative_to(ROOT)) for p in patterns for path in ROOT.glob(p)]

    ignored = dict.fromkeys(("load", "package"), lambda *args, **fields: None)
    rules = {kind: rule(kind) for kind in ("py_library", "py_binary", "py_test")}
    exec((ROOT / "BUILD").read_text(), {"glob": glob, **ignored, **rules})
    return found


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_build_lists_each_packages_files_and_imports(targets, package):
    files = set((ROOT / package).rglob("*.py"))
    assert {ROOT / name for name in targets[package]["srcs"]} == files
    imported = set().union(*map(imported_packages, files)) - {package}
    assert set(targets[package]["deps"]) == {f":{name}" for name in imported}
    if package in PAPERS | {"common"}:
        assert imported <= {"common"}


def test_build_has_a_binary_for_each_program(targets):
    programs = {
        str(path.relative_to(ROOT))
        for package in PAPERS | {"common"}
        for path in (ROOT / package).rglob("*.py")
        if '__name__ == "__main__"' in path.read_text()
    }
    assert {t["main"] for t in targets.values() if t["kind"] == "py_binary"} == programs


def test_the_main_job_runs_from_a_wheel_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "*.egg-info"))
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", source]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert {path.name for path in site.iterdir() if not path.suffix} == PAPERS | {"common"}
    assert sorted(p.relative_to(site) for p in site.rglob("*.py")) == sorted(
        p.relative_to(ROOT) for name in PAPERS | {"common"} for p in (ROOT / name).rglob("*.py")
    )
    job = "-m hiw.main --env=BreakoutNoFrameskip-v4 --max_interactions=1"
    result = subprocess.run(
        [sys.executable, *job.split()], cwd=site, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert rows(next((site / "runs").iterdir()), "episode_return")


def test_the_docs_name_only_real_flags_and_pages():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        text = page.read_text()
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / link).exists(), (page, link)
        for program, rest in re.findall(r"python -m ([\w.]+)((?:.*\\\n)*.*)", text):
            module = importlib.import_module(program)
            if not hasattr(module, "Config"):
                continue
            known = {*settings_of(module.Config), "help"}
            if program == "common.sweep" and rest.split()[0] != "PROGRAM":
                known |= set(settings_of(programs.config_class(rest.split()[0])))
            assert set(re.findall(r" --(\w+)", rest)) <= known, (page, program)


def test_every_program_has_its_flags_in_the_manual():
    pages = [page.read_text() for page in ROOT.glob("docs/*.md")]
    assert pages == list(map(flag_tables.refreshed, pages)), "run python -m tests.flag_tables"
    listed = {match[2] for page in pages for match in flag_tables.TABLE.finditer(page)}
    assert listed >= programs.installed().names


def test_no_modules_import_each_other_in_a_circle():
    """Late imports count too. Those that only a type checker reads do not."""
    paths = [path for package in PAPERS | {"common"} for path in (ROOT / package).rglob("*.py")]
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}

    def imports(node):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)):
            for child in ast.iter_child_nodes(node):
                yield from imports(child)

    graph = {k: modules.keys() & imports(ast.parse(p.read_text())) for k, p in modules.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)
