import numpy as np
import pytest

from benchmarks.temporl_areas import area, table
from tests import runs
from tests.programs import PROGRAMS


def test_an_area_is_on_the_papers_scale():
    steps = np.array([0, 100, 400])
    assert area("pendulum", steps, np.array([-1800, -145, -145])) == pytest.approx(2 / 3)
    assert area("mountain", steps, np.array([-200, -90, -90])) == pytest.approx(1 / 8 + 3 / 4)


def test_the_table_reads_a_runs_evaluations(tmp_path):
    folder = PROGRAMS["temporl"].train(tmp_path / "run")
    expected = (np.mean(runs.column(folder, "eval_return")) + 1800) / 1655
    assert f"| {expected:.3f} " in table("pendulum", [str(tmp_path)]).splitlines()[2]
