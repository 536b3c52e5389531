"""The example notebook is stored without outputs, and finds its sources."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[3] / "examples/fit_sky.ipynb"


def test_the_notebook_fits_its_sky(monkeypatch):
    pytest.importorskip("jax")
    pytest.importorskip("matplotlib")
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = [cell for cell in json.loads(NOTEBOOK.read_text())["cells"] if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] for cell in cells)
    code = ["".join(cell["source"]) for cell in cells]
    code.append("print(errors['flux_jy'], errors['index'], errors['lm_arcsec'], losses[-1] / loss(truth))")
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(code)], cwd=NOTEBOOK.parent, text=True)
    flux_jy, index, arcsec, loss_over_truths = map(float, printed.splitlines()[-1].split())
    # The noise leaves errors of a few tenths of these.
    assert flux_jy < 0.003
    assert index < 0.04
    assert arcsec < 0.05
    assert 0.999 < loss_over_truths <= 1
