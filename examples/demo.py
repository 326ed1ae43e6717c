"""Both lessons' numbers, and then a table fitted twice: at a guessed rate, and without one."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def show(title, *arguments, status=0):
    print(f"\n━━ {title}\n$ slopewise {' '.join(arguments)}\n", flush=True)
    ended = subprocess.run([sys.executable, "-m", "slopewise", *arguments], cwd=HERE.parent)
    if ended.returncode != status:
        sys.exit(f"Expected status {status}, but the command ended with {ended.returncode}.")


show("Three misses become one number", "loss", "--predictions", "1.5,2,2", "--targets", "1,2,3")
show("One step on two points", "fit", "examples/two-points.csv", "--lr", "0.1", "--steps", "1")
show("A rate that sounds small", "fit", "examples/flats.csv", "--lr", "0.01", status=1)
show("The same table, with the rate left to Slopewise", "fit", "examples/flats.csv")
