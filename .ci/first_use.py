"""What a new user does first, run by .ci/installs against an installed package."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import numpy as np

import slopewise as sw
from slopewise import t27

assert Path(sw.__file__).is_relative_to(sys.prefix)
assert not os.access(".", os.W_OK)
assert Path(sw.__file__).with_name("py.typed").exists()


def slopewise(*arguments, stdin=b""):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = ["slopewise", *arguments]
    return subprocess.check_output(command, input=stdin, env=ascii_only).decode("ascii")


table = "площадь;цена\r\n1,5;4\r\n2,5;6\r\n4;9\r\n".encode("cp1251")
assert "Converged" in slopewise("fit", "-", stdin=table)
assert abs(json.loads(slopewise("fit", "-", "--json", stdin=table))["coef"]["площадь"] - 2) < 1e-9
large = b"x,y\n" + b"1.25,3.5\n2.25,5.5\n" * 200_000  # Large enough for Polars.
assert abs(json.loads(slopewise("fit", "-", "--json", stdin=large))["intercept"] - 1) < 1e-9
assert "pass" in slopewise("spec", str(t27.SPECS / "mse.t27"))
assert sw.mse(np.ones(100_000), np.zeros(100_000)) == 1  # Numba, with nowhere to keep its cache.

with subprocess.Popen(["slopewise", "lab", "--no-browser"], stdout=subprocess.PIPE) as lab:
    try:
        address = re.search(r"http://[\d.:]+/", lab.stdout.readline().decode())[0]
        for page in ("en/mse/", "zh/gradient-descent/", "ru/player/", "web/lesson.js"):
            assert len(urlopen(address + page, timeout=60).read()) > 1000
    finally:
        lab.terminate()

print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}: installed and working")
