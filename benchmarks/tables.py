"""Reading large tables as they come: with a category that appears late, and with gaps."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from command import FIT, MOST_MEGABYTES, coefficients, seconds_and_megabytes
from race import heading, race

ROWS = 2_300_000
SCRIPT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression
table = pd.read_csv(sys.argv[1], engine=sys.argv[2]).dropna()
X = pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float)
print(json.dumps({"coef": dict(zip(X, LinearRegression().fit(X, table["y"]).coef_))}))
"""


def late_category() -> pl.DataFrame:
    """Eight numbers and a town. The town that is first in order is only in the last 500 rows."""
    random = np.random.default_rng(0)
    X, codes = random.standard_normal((ROWS, 8)), random.integers(1, 8, ROWS)
    codes[-500::2] = 0
    towns = pl.Series(["Anapa", "Kazan", "Omsk", "Perm", "Sochi", "Tula", "Tver", "Ufa"])
    y = X @ random.standard_normal(8) + codes + random.standard_normal(ROWS)
    return pl.DataFrame(X, [f"x{n}" for n in range(8)]).with_columns(town=towns.gather(codes), y=y)


def main() -> None:
    frame = late_category()
    gappy = frame.with_columns(x1=pl.when(pl.col("x0") < 1.6).then("x1"))
    tables = {"whose last category comes at the end": frame, "with `NA` in 5% of them too": gappy}
    heading("Tables with text, whole process")
    with TemporaryDirectory() as folder:
        path, peaks = Path(folder, "table.csv"), []
        for told, table in tables.items():
            table.write_csv(path, float_precision=6, null_value="NA")
            peer = partial(coefficients, sys.executable, "-c", SCRIPT, path)
            peers = {f"pandas ({e}) and scikit-learn": partial(peer, e) for e in ("c", "pyarrow")}
            work = f"`slopewise fit` on a CSV of 2.3 million rows {told}"
            race(work, partial(coefficients, *FIT, path), peers, goal=3 if table is frame else 2)
            peaks.append(seconds_and_megabytes(*FIT, path)[1])
    verdict = f"{MOST_MEGABYTES} MB" + " (missed)" * int(max(peaks) > MOST_MEGABYTES)
    print(f"\nThe peak memory is {max(peaks):.0f} MB; the goal is {verdict}.")


if __name__ == "__main__":
    main()
