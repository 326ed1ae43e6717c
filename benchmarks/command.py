"""`slopewise fit` as a whole process: on a small file, on a large one, and as the rows grow."""

import compileall
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from race import clock, heading, race

import slopewise

SCRIPT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression
table = pd.read_csv(sys.argv[1], engine=sys.argv[2])
model = LinearRegression().fit(table.drop(columns="y"), table["y"])
print(json.dumps({"coef": dict(zip(model.feature_names_in_, model.coef_))}))
"""
PREDICT = """
import json, sys
import pandas as pd
model, table = json.load(open(sys.argv[1])), pd.read_csv(sys.argv[2], engine="pyarrow")
predicted = table[list(model["coef"])] @ pd.Series(model["coef"]) + model["intercept"]
predicted.to_csv(sys.stdout, index=False)
"""
# A child's peak memory counts its parent's, so a small process stands between.
WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""
FIT = [sys.executable, "-m", "slopewise", "fit", "--json"]
MOST_MEGABYTES = 300


def write_table(path: Path, rows: int) -> Path:
    """Ten features and a target, to six decimals."""
    random, names = np.random.default_rng(rows), [*(f"x{n}" for n in range(10)), "y"]
    coef = random.standard_normal(10)
    with path.open("wb") as file:
        for first in range(0, rows, 500_000):
            X = random.standard_normal((min(500_000, rows - first), 10))
            frame = pl.DataFrame(np.c_[X, X @ coef + random.standard_normal(len(X))], names)
            frame.write_csv(file, include_header=not first, float_precision=6)
    return path


def coefficients(*command: object) -> list[float]:
    return list(json.loads(subprocess.check_output(list(map(str, command))))["coef"].values())


def seconds_and_megabytes(*command: object) -> np.ndarray:
    """The medians of three runs."""
    watched = [sys.executable, "-c", WATCH, *map(str, command)]
    runs = [subprocess.check_output(watched).split() for _ in range(3)]
    return np.median(np.array(runs, float), axis=0)


def against_pandas(work: str, path: Path, goal: float) -> None:
    peers = {
        f"pandas ({engine}) and scikit-learn": partial(
            coefficients, sys.executable, "-c", SCRIPT, path, engine
        )
        for engine in ("c", "pyarrow")
    }
    race(work, partial(coefficients, *FIT, path), peers, goal)


def predicting(work: str, path: Path) -> None:
    def first_and_last(*command: object) -> list[float]:
        lines = subprocess.check_output([sys.executable, *map(str, command)]).split()
        return [float(lines[1]), float(lines[-1])]

    model = path.with_suffix(".json")
    coefficients(*FIT, path, "--save", model)
    ours = partial(first_and_last, "-m", "slopewise", "predict", model, path)
    race(work, ours, {"pandas": partial(first_and_last, "-c", PREDICT, model, path)}, 2)


def growth(work: str, small: Path, large: Path, *options: str) -> None:
    before, after = (seconds_and_megabytes(*FIT, path, *options) for path in (small, large))
    time, memory = after / before
    cells = [
        f"{clock(before[0])} to {clock(after[0])}",
        f"{time:.1f}×" + " (missed)" * int(time > 12),
        f"{before[1]:.0f} to {after[1]:.0f} MB",
        f"{memory - 1:+.0%}" + " (missed)" * int(memory > 1.2),
    ]
    print("| " + " | ".join([work, *cells]) + " |", flush=True)


def main() -> None:
    compileall.compile_dir(Path(slopewise.__file__).parent, quiet=1)  # As pip did for the peers.
    with TemporaryDirectory() as folder:
        small, large, tenth, tenfold = (
            write_table(Path(folder, f"{rows}.csv"), rows)
            for rows in (300, 2_000_000, 500_000, 5_000_000)
        )
        heading("The command line, whole process")
        against_pandas("`slopewise fit` on a CSV of 300 × 11", small, goal=10)
        against_pandas("`slopewise fit` on a CSV of 2 million × 11", large, goal=3)
        predicting("`slopewise predict` on it", large)
        peak = seconds_and_megabytes(*FIT, large)[1]
        verdict = f"{MOST_MEGABYTES} MB" + " (missed)" * int(peak > MOST_MEGABYTES)
        print(f"\nThe large fit's peak memory is {peak:.0f} MB; the goal is {verdict}.")

        print("\n### From 500,000 rows to 5 million, streamed\n")
        print("| work | time | growth (goal 12×) | peak memory | growth (goal +20%) |")
        print("|---|---|---|---|---|")
        growth("CSV, squared error", tenth, tenfold)
        growth("CSV, Huber", tenth, tenfold, "--loss", "huber")
        for path in (tenth, tenfold):
            pl.scan_csv(path).sink_parquet(path.with_suffix(".parquet"))
        growth("Parquet, squared error", *(p.with_suffix(".parquet") for p in (tenth, tenfold)))


if __name__ == "__main__":
    main()
