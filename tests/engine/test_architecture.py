"""What docs/architecture.md promises about the engine's shape."""

import re
import sys
from pathlib import Path

import numpy as np

import slopewise as sw


def test_the_loop_in_the_manual_is_the_engines(table):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], manual := {})
    X, y = table()
    for steps in (1, 20, 500):  # The last goes by the summary and matrix powers.
        path, losses = manual["descend"](X, y, 0.05, steps)
        run = sw.fit(X, y, lr=0.05, steps=steps)
        np.testing.assert_allclose(run.path, path, atol=1e-12)
        np.testing.assert_allclose(run.losses, losses, rtol=1e-12)


def test_the_lessons_first_step_enters_few_files_and_factorises_nothing():
    files = set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        sw.fit([0, 1], [1, 3], lr=0.1, steps=1)
    finally:
        sys.setprofile(None)
    assert len([file for file in files if Path(sw.__file__).parent in file.parents]) <= 16
    assert not [file for file in files if "linalg" in str(file)]
