"""What a new user does first, run by .ci/installs against an installed package."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from websockets.sync.client import connect

import slopewise as sw
from slopewise import t27

assert Path(sw.__file__).is_relative_to(sys.prefix)
assert not os.access(".", os.W_OK)
assert Path(sw.__file__).with_name("py.typed").exists()


def slopewise(*arguments, stdin=b""):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = ["slopewise", *arguments]
    return subprocess.check_output(command, input=stdin, env=ascii_only).decode()


table = "площадь;цена\r\n1,5;4\r\n2,5;6\r\n4;9\r\n".encode("cp1251")
assert "Converged" in slopewise("fit", "-", stdin=table)
assert abs(json.loads(slopewise("fit", "-", "--json", stdin=table))["coef"]["площадь"] - 2) < 1e-9
large = b"x,y\n" + b"1.25,3.5\n2.25,5.5\n" * 200_000  # Large enough for Polars.
assert abs(json.loads(slopewise("fit", "-", "--json", stdin=large))["intercept"] - 1) < 1e-9
assert "pass" in slopewise("spec", str(t27.SPECS / "mse.t27"))
curve = b"t,y\n" + "".join(f"{t},{5 * 0.5**t}\n" for t in range(9)).encode()
fitted = json.loads(slopewise("fit", "-", "--formula", "y = a*r^t", "--json", stdin=curve))
assert abs(fitted["coef"]["r"] - 0.5) < 1e-9
examples = Path(__file__).parents[1] / "examples"
assert slopewise("diagnose", str(examples / "log.csv"))
with tempfile.TemporaryDirectory() as folder:
    flats, model, scored = str(examples / "flats.csv"), f"{folder}/m.json", f"{folder}/out.xlsx"
    slopewise("fit", flats, "--save", model)
    slopewise("predict", model, flats, "--out", scored, "--interval", "0.95")
    assert "predicted" in slopewise("analyze", scored, "--target", "price", "--json")
refused = subprocess.run(["slopewise", "watch", examples / "train.py"], capture_output=True)
assert (refused.returncode, b"[torch]" in refused.stderr) == (2, True)
for _ in range(30):  # Enough work for Numba, which has nowhere to keep its cache.
    assert sw.mse(np.ones(10**7, "f4"), np.zeros(10**7, "f4")) == 1

with subprocess.Popen(["slopewise", "lab", "--no-browser"], stdout=subprocess.PIPE) as lab:
    try:
        address = re.search(r"http://[\d.:]+/", lab.stdout.readline().decode())[0]
        for page in ("en/mse/", "zh/gradient-descent/", "ru/player/", "web/lesson.js"):
            assert len(urlopen(address + page, timeout=60).read()) > 1000
        with connect(address.replace("http", "ws") + "call/en", proxy=None) as socket:
            socket.send("mse {}")
            assert "scene" in json.loads(socket.recv(60))
    finally:
        lab.terminate()

print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}: installed and working")
