import math
import os
import pkgutil
import sys
from collections import namedtuple
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import slopewise
from slopewise import cli
from slopewise.engine.fast import compiling

Result = namedtuple("Result", "status out err")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("hypothesis"):
        import_every_module()


@cache
def import_every_module():
    """Hypothesis draws the literals of imported modules. They must not vary with test order."""
    for module in pkgutil.walk_packages(slopewise.__path__, "slopewise."):
        if not module.name.endswith("__main__"):
            with suppress(ImportError):  # It needs an extra that is not installed.
                import_module(module.name)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


def pytest_sessionfinish(session):
    """CI installs everything, so there a skip means that a test has gone missing."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SLOPEWISE_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.fixture
def table():
    """Make a seeded regression table, or with `classes` one whose classes overlap."""

    def make(seed=0, rows=60, columns=3, classes=False):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, columns)) * random.uniform(0.5, 2, columns) + 0.5
        signal = (X - 0.5) @ random.normal(size=columns) / np.sqrt(columns)
        y = signal + 2 * random.logistic(size=rows)
        return X, (y > 0) * 1.0 if classes else y + 1

    return make


@pytest.fixture(params=["numpy", "numba"])
def driver(request, monkeypatch):
    """Run a test on each driver, whatever the size of its data."""
    use_driver(monkeypatch, request.param)


@pytest.fixture
def on_both_drivers(monkeypatch):
    """Call a function on each driver, and return both results."""

    def call(function):
        return [use_driver(monkeypatch, name) or function() for name in ("numpy", "numba")]

    return call


def use_driver(monkeypatch, name):
    for constant in "NEGLIGIBLE", "FIRST_LOOP", "FURTHER_LOOP":
        monkeypatch.setattr(compiling, constant, -1 if name == "numba" else math.inf)
    monkeypatch.setattr("slopewise.engine.models.risk.FEW", 0)


@pytest.fixture
def run_cli(capsys, monkeypatch):
    """Run the `slopewise` command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["slopewise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Result(ended.value.code, *capsys.readouterr())

    return run
